"""Finding a model's folder, here or on the Hugging Face Hub, and pushing one there."""

import atexit
import os
import shlex
import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path
from typing import Any

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, snapshot_download
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, LocalTokenNotFoundError
from huggingface_hub.utils import httpx, validate_repo_id

from ..base.errors import UserError, caution
from ..prior.records import read_prior
from . import bundled

REQUIRED_FILES = ("config.json", "model.safetensors")
PRIOR_FILE = "prior.safetensors"
PLOT_FILES = ("traversal.png", "information.png", "plane.png", "weights.png", "confusion.png", "spectrum.png")
# Nothing else ever travels: a run's folder also holds resumable state, logs and whatever its owner put there.
MODEL_FILES = (*REQUIRED_FILES, PRIOR_FILE, "metrics.json", "README.md", *PLOT_FILES)
FIRST = "icp"  # of the models in a download
MOST_UNZIPPED = 2**32  # bytes

LOG_IN = "Run `hf auth login`, or set HF_TOKEN, with a write token from https://huggingface.co/settings/tokens."


def locate(name: str | os.PathLike[str]) -> Path:
    """The folder of a model: a bundled one's, `name` itself if that is a folder, or the Hub cache's of USER/NAME.

    The Teach tab's zip, or the folder that it unpacks to, stands for the ICP model in it.
    A Hub model's files all come from one revision. Once cached, it is found without the network.
    """
    path = Path(os.path.expanduser(name))
    if name and os.path.isdir(path):
        return path / FIRST if _missing(path) and not _missing(path / FIRST) else path
    if path.suffix.lower() == ".zip" and os.path.isfile(path):
        return _unzipped(path)
    if str(name).startswith(bundled.PREFIX):
        return bundled.locate(str(name))
    if os.path.isfile(path):
        raise UserError(f"{name} is a file. Give the model's folder, which holds config.json.")
    if not isinstance(name, str) or not is_repo_id(name) or os.path.isdir(path.parts[0]):
        raise UserError(
            f"{name}: no such folder.{bundled.hint(str(name))} "
            "Give a model's folder, or a Hub id of the form USER/NAME, or a name that `icp models` lists."
        )
    try:
        folder = Path(snapshot_download(name, allow_patterns=list(MODEL_FILES)))
    except (OSError, httpx.HTTPError) as error:
        if http_status(error) in (401, 403, 404):
            raise UserError(
                f"{name} is neither a folder nor a Hub model that you can read.{bundled.hint(name)} "
                "Check the spelling; for a private or gated model, run `hf auth login` or set HF_TOKEN."
            ) from error
        raise UserError(
            f"{name} is not a folder, is not cached, and could not be downloaded from the Hub: {reason_of(error)}. "
            "Check the spelling and the network, and that HF_HUB_OFFLINE is not set."
        ) from error
    if missing := _missing(folder):
        raise UserError(f"{name} on the Hub is not an ICP model: it has no {missing}. Check the id.")
    return folder


def _unzipped(path: Path) -> Path:
    """A folder, which lasts as long as the process, with only the `MODEL_FILES` of the zip's model."""
    folder = Path(tempfile.mkdtemp(prefix="icp-model-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    try:
        with zipfile.ZipFile(path) as zipped:
            members = {Path(each.filename): each for each in zipped.infolist()}
            places = [each.parent for each in members if each.name == REQUIRED_FILES[1]]
            places = [each for each in places if each.name == FIRST] or places
            if len(places) != 1:
                raise UserError(f"{path} holds {len(places) or 'no'} models. Give one model's folder, or a zip of it.")
            files = {name: members[places[0] / name] for name in MODEL_FILES if places[0] / name in members}
            if sum(each.file_size for each in files.values()) > MOST_UNZIPPED:
                raise UserError(f"The model in {path} is very large. Unzip it, and give its folder.")
            for name, member in files.items():
                with zipped.open(member) as source, (folder / name).open("wb") as target:
                    shutil.copyfileobj(source, target)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise UserError(f"{path} is damaged or locked ({error}). Download it again.") from error
    return folder


def check_access(repo_id: str) -> None:
    """Raise `UserError` unless the user's token may push to `repo_id`. Creates nothing."""
    _check_id(repo_id)
    try:
        account = HfApi().whoami()
    except LocalTokenNotFoundError as error:
        raise UserError(f"Pushing to {repo_id} needs a Hugging Face token, and there is none. {LOG_IN}") from error
    except (OSError, httpx.HTTPError) as error:
        if http_status(error) in (401, 403):
            raise UserError(f"The Hub did not accept your token. {LOG_IN}") from error
        raise UserError(
            f"Could not reach the Hub to check your token: {reason_of(error)}. "
            "Check the network and HF_HUB_OFFLINE, or train without pushing and run `icp push` later."
        ) from error

    token = account.get("auth", {}).get("accessToken", {})
    namespace, name = repo_id.split("/")
    if token.get("role") == "read":
        raise UserError(f"Your Hugging Face token is read-only. {LOG_IN}")
    owners = [account["name"], *(org["name"] for org in account.get("orgs", []) if org.get("roleInOrg") != "read")]
    if namespace.lower() not in map(str.lower, owners):
        raise UserError(
            f"You are logged in as {account['name']}, who may not write to {namespace}. "
            f"Push to {account['name']}/{name}, or log in as someone who may."
        )
    if token.get("role") == "fineGrained" and not _granted(token, repo_id):
        raise UserError(f"Your fine-grained token has no permission to write to {repo_id}. {LOG_IN}")


def push(folder: str | os.PathLike[str], repo_id: str, *, private: bool = True) -> str:
    """Upload the `MODEL_FILES` of `folder` in one commit, creating the repository if need be. Returns its URL."""
    _check_id(repo_id)
    folder = Path(folder)
    if missing := _missing(folder):
        raise UserError(f"{folder} is not a model's folder: it has no {missing}. Give a folder like OUT/METHOD/seed-N.")
    names = [name for name in MODEL_FILES if (folder / name).is_file()]
    if PRIOR_FILE in names and read_prior(folder / PRIOR_FILE).private:
        names.remove(PRIOR_FILE)
        caution(f"{PRIOR_FILE} is left out, since its samples may be copies of training pictures.")
    api = HfApi()
    try:
        url = api.create_repo(repo_id, private=private, exist_ok=True)
        repo = api.model_info(repo_id)
        if private and not repo.private:
            raise UserError(f"{repo_id} exists and is public. Make it private on the Hub, or choose another name")
        # An earlier model's figures would pass for this one's. A card may be the owner's own writing, so it stays.
        stale = {file.rfilename for file in repo.siblings or []} & set(MODEL_FILES) - {*names, "README.md"}
        additions = [CommitOperationAdd(name, folder / name) for name in names]
        deletions = [CommitOperationDelete(name) for name in sorted(stale)]
        api.create_commit(repo_id, [*additions, *deletions], commit_message="Upload an ICP model")
    except (OSError, ValueError, RuntimeError, httpx.HTTPError) as error:  # a failed large upload is a RuntimeError
        retry = shlex.join(["icp", "push", str(folder), repo_id, *(["--private"] if private else [])])
        remedy = f" {LOG_IN}" if http_status(error) in (401, 403) else ""
        raise UserError(
            f"Could not push to {repo_id}: {reason_of(error)}.{remedy}\n"
            f"The local model is untouched. To try again: {retry}"
        ) from error
    return str(url)


def is_repo_id(name: str) -> bool:
    try:
        validate_repo_id(name)
    except HFValidationError:
        return False
    return "/" in name


def _check_id(repo_id: str) -> None:
    if not is_repo_id(repo_id):
        raise UserError(f"{repo_id!r} is not a Hub id. Write USER/NAME, in letters, digits, '-', '_' and '.'.")


def _missing(folder: Path) -> str:
    return " or ".join(name for name in REQUIRED_FILES if not (folder / name).is_file())


def _granted(token: dict[str, Any], repo_id: str) -> bool:
    """Whether a fine-grained token may write to the repository, or to all of its namespace."""
    targets = (repo_id.lower(), repo_id.lower().split("/")[0])
    return any(
        "repo.write" in scope.get("permissions", []) and scope.get("entity", {}).get("name", "").lower() in targets
        for scope in token.get("fineGrained", {}).get("scoped", [])
    )


def http_status(error: Exception) -> int | None:
    return error.response.status_code if isinstance(error, HfHubHTTPError) else None


def reason_of(error: Exception) -> str:
    """The cause on one line, without the client's request ids."""
    if isinstance(error, HfHubHTTPError):
        return f"HTTP {error.response.status_code}, {error.server_message or error.response.reason_phrase}".rstrip(".")
    return " ".join(str(error).split()).rstrip(".") or type(error).__name__

"""A model's repository on the Hugging Face Hub: who may write to it, what it holds, and uploading to it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from huggingface_hub import HfApi
from huggingface_hub.errors import LocalTokenNotFoundError, RepositoryNotFoundError
from huggingface_hub.repocard import REGEX_YAML_BLOCK
from huggingface_hub.utils import httpx

from ..base.errors import UserError
from ..model.hub import MODEL_FILES, http_status, is_repo_id, reason_of

CARD = "README.md"
NEW_REPOSITORY = {".gitattributes", CARD, "LICENSE"}  # what one may hold before it has a model
LOG_IN = "Run `hf auth login`, or set HF_TOKEN, with a write token from https://huggingface.co/settings/tokens."


@dataclass(frozen=True)
class Repository:
    """Where a model is to go. If it does not exist, `private` says how it will be created."""

    id: str
    private: bool
    exists: bool = False
    files: frozenset[str] = frozenset()


def check_access(repo_id: str) -> None:
    """Raise `UserError` unless the user's token may push to `repo_id`. Creates nothing."""
    if not is_repo_id(repo_id):
        raise UserError(f"{repo_id!r} is not a Hub id. Write USER/NAME, in letters, digits, '-', '_' and '.'.")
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


def look_up(repo_id: str, public: bool) -> Repository:
    """One that exists has its own visibility, whatever `public` asks."""
    with _reporting(repo_id):
        try:
            info = HfApi().model_info(repo_id)
        except RepositoryNotFoundError:
            return Repository(repo_id, private=not public)
    files = frozenset(file.rfilename for file in info.siblings or [])
    return Repository(repo_id, bool(info.private), exists=True, files=files)


def check_replaceable(repository: Repository) -> None:
    """Raise `UserError` unless it is empty or holds an ICP model."""
    others = sorted(repository.files - NEW_REPOSITORY)
    if not others:
        return
    try:
        config = json.loads(_text(repository, "config.json"))
    except ValueError:
        config = None
    if not isinstance(config, dict) or not {"format_version", "data", "training", "run"} <= config.keys():
        raise UserError(
            f"{repository.id} holds files that are not an ICP model, such as {others[0]}. Choose another name."
        )


def has_foreign_card(repository: Repository) -> bool:
    """Whether its README.md is its owner's own writing, and not an ICP model's card or the Hub's bare front matter."""
    text = _text(repository, CARD)
    return bool(REGEX_YAML_BLOCK.sub("", text).strip()) and "library_name: icp" not in text


def upload(folder: Path, repository: Repository) -> str:
    """Create it if need be, and replace its model with the files of `folder`. Returns its URL."""
    api = HfApi()
    with _reporting(repository.id):
        if not repository.exists:  # this fails if one has been made since, whose visibility is not known
            api.create_repo(repository.id, private=repository.private)
        api.upload_folder(
            repo_id=repository.id,
            folder_path=folder,
            delete_patterns=[name for name in MODEL_FILES if name != CARD],  # or they would pass for this model's
            commit_message="Upload an ICP model",
        )
    return f"{api.endpoint}/{repository.id}"


def _text(repository: Repository, name: str) -> str:
    """Empty if it has no such file."""
    if name not in repository.files:
        return ""
    with _reporting(repository.id), TemporaryDirectory() as scratch:
        path = HfApi().hf_hub_download(repository.id, name, local_dir=scratch)
        return Path(path).read_text(encoding="utf-8", errors="replace")


@contextmanager
def _reporting(repo_id: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, RuntimeError, httpx.HTTPError) as error:  # a failed large upload is a RuntimeError
        remedy = f" {LOG_IN}" if http_status(error) in (401, 403) else ""
        raise UserError(f"Could not push to {repo_id}: {reason_of(error)}.{remedy}") from error


def _granted(token: dict[str, Any], repo_id: str) -> bool:
    """Whether a fine-grained token may write to the repository, or to all of its namespace."""
    targets = (repo_id.lower(), repo_id.lower().split("/")[0])
    return any(
        "repo.write" in scope.get("permissions", []) and scope.get("entity", {}).get("name", "").lower() in targets
        for scope in token.get("fineGrained", {}).get("scoped", [])
    )

"""Finding a model's folder, here or on the Hugging Face Hub."""

import atexit
import os
import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path

from huggingface_hub import snapshot_download
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from huggingface_hub.utils import httpx, validate_repo_id

from ..base.errors import UserError
from . import bundled

REQUIRED_FILES = ("config.json", "model.safetensors")
PRIOR_FILE = "prior.safetensors"
PLOT_FILES = ("traversal.png", "information.png", "plane.png", "weights.png", "confusion.png", "spectrum.png")
# Nothing else is downloaded or unzipped: a run's folder also holds its state, its logs and its owner's files.
MODEL_FILES = (*REQUIRED_FILES, PRIOR_FILE, "metrics.json", "README.md", *PLOT_FILES)
FIRST = "icp"  # of the models in a download
MOST_UNZIPPED = 2**32  # bytes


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


def is_repo_id(name: str) -> bool:
    try:
        validate_repo_id(name)
    except HFValidationError:
        return False
    return "/" in name


def _missing(folder: Path) -> str:
    return " or ".join(name for name in REQUIRED_FILES if not (folder / name).is_file())


def http_status(error: Exception) -> int | None:
    return error.response.status_code if isinstance(error, HfHubHTTPError) else None


def reason_of(error: Exception) -> str:
    """The cause on one line, without the client's request ids."""
    if isinstance(error, HfHubHTTPError):
        return f"HTTP {error.response.status_code}, {error.server_message or error.response.reason_phrase}".rstrip(".")
    return " ".join(str(error).split()).rstrip(".") or type(error).__name__

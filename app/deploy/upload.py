"""A Space on the Hugging Face Hub: what it holds, and uploading to it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import HfApi, SpaceHardware
from huggingface_hub.errors import HfHubHTTPError, RepositoryNotFoundError
from huggingface_hub.utils import httpx

import icp

LOG_IN = "Run `hf auth login`, or set HF_TOKEN, with a write token from https://huggingface.co/settings/tokens."
PAYMENT = (
    "Gradio and Docker Spaces on ordinary hardware need a paid plan. A free account can have two Gradio Spaces on "
    "ZeroGPU, once its email is verified and it is 30 days old. Run this with --zero-gpu, and delete one first if you "
    "have two."
)
NEW_SPACE = {".gitattributes", "README.md"}  # what the Hub itself puts in one
OUR_MARK = "icp_app/cli.py"
REPLACED = ["Dockerfile", "icp/*", "icp_app/*", "models/*"]  # what an earlier upload left there is removed


@dataclass(frozen=True)
class Destination:
    """If the Space does not exist, `private` says how it will be created."""

    name: str
    private: bool
    exists: bool


def look_up(name: str, private: bool) -> Destination:
    """A Space that exists has its own visibility, whatever `private` asks. One that holds another app is refused."""
    with _reporting(name):
        try:
            info = HfApi().space_info(name)
        except RepositoryNotFoundError:
            return Destination(name, private, exists=False)
    files = {file.rfilename for file in info.siblings or []}
    if files - NEW_SPACE and OUR_MARK not in files:
        raise icp.UserError(f"{name} holds files that icp-deploy did not write. Choose another name.")
    return Destination(name, bool(info.private), exists=True)


def is_private_model(repo_id: str) -> bool:
    with _reporting(repo_id):
        return bool(HfApi().model_info(repo_id).private)


def upload(folder: Path, space: Destination, sdk: str, zero_gpu: bool) -> str:
    """Create the Space if need be, and return its URL."""
    api = HfApi()
    hardware = SpaceHardware.ZERO_A10G if zero_gpu else None
    with _reporting(space.name):
        if not space.exists:  # this fails if one has been made since, whose visibility is not known
            api.create_repo(
                space.name, repo_type="space", space_sdk=sdk, space_hardware=hardware, private=space.private
            )
        api.upload_folder(
            repo_id=space.name,
            repo_type="space",
            folder_path=folder,
            delete_patterns=REPLACED,
            commit_message="Deploy ICP",
        )
    return f"{api.endpoint}/spaces/{space.name}"


@contextmanager
def _reporting(name: str) -> Iterator[None]:
    try:
        yield
    except HfHubHTTPError as error:
        status = error.response.status_code
        remedy = {401: LOG_IN, 402: PAYMENT, 403: f"Use your own name as USER. {LOG_IN}"}.get(status, "Try again.")
        cause = (error.server_message or error.response.reason_phrase).rstrip(".")
        raise icp.UserError(f"The Hub refused {name}: HTTP {status}, {cause}. {remedy}") from error
    except (OSError, RuntimeError, httpx.HTTPError) as error:  # a failed large upload is a RuntimeError
        raise icp.UserError(f"Could not upload {name}: {error}. Check the network, and try again.") from error

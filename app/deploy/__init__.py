"""The `icp-deploy` command."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import tyro
from huggingface_hub import HfApi, SpaceHardware, get_token
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from huggingface_hub.utils import httpx, validate_repo_id

import icp

from ..cli import run

__all__ = ["main"]

LOG_IN = "Run `hf auth login`, or set HF_TOKEN, with a write token from https://huggingface.co/settings/tokens."
NEW_SPACE = {".gitattributes", "README.md"}  # what the Hub itself puts in one
OUR_MARK = "icp_app/cli.py"
PAYMENT = (
    "Gradio and Docker Spaces on ordinary hardware need a paid plan. A free account can have two Gradio Spaces on "
    "ZeroGPU, once its email is verified and it is 30 days old. Run this with --zero-gpu, and delete one first if you "
    "have two."
)


def deploy(
    name: tyro.conf.Positional[str],
    models: tuple[str, ...] = (),
    sdk: Literal["gradio", "docker"] = "gradio",
    zero_gpu: bool = False,
    private: bool = False,
    out: Path | None = None,
) -> None:
    """Put the app in a Hugging Face Space. Running it again updates the Space.

    Args:
        name: The Space, as USER/SPACE.
        models: As for icp-app. Local models are uploaded with the Space, and Hub ids are fetched when it starts.
        sdk: The kind of Space.
        zero_gpu: Create it on ZeroGPU hardware, which a free account can use.
        private: Create it as a private Space.
        out: Write the Space to this new or empty folder, and upload nothing.
    """
    _check_name(name)
    if zero_gpu and sdk == "docker":
        raise icp.UserError("ZeroGPU runs only Gradio Spaces. Leave out --sdk docker or --zero-gpu.")
    if out is None and get_token() is None:
        raise icp.UserError(f"Creating {name} needs a Hugging Face token, and there is none. {LOG_IN}")
    if out and out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise icp.UserError(f"{out} already exists and is not empty. Choose another --out.")

    from .. import registry  # they import torch, which the checks above need not wait for
    from . import space

    entries = [entry for entry in registry.ModelRegistry(models).entries() if not entry.bundled]
    try:
        if out:
            space.write(out, sdk, entries)
            print(f"Wrote {out}. To try it: python {out / 'app.py'}")
            return
        with tempfile.TemporaryDirectory() as folder:
            space.write(Path(folder), sdk, entries)
            owned = ["Dockerfile", *(f"{each}/*" for each in space.FOLDERS)]
            url = _upload(folder, name, sdk, zero_gpu, private, owned)
    except OSError as error:
        raise icp.UserError(f"Could not write the Space: {error}. Check the path and the free space.") from error
    print(f"Uploaded to {url}. The Hub now builds it, which takes some minutes.")


def _check_name(name: str) -> None:
    try:
        validate_repo_id(name if "/" in name else "")
    except HFValidationError as error:
        advice = "Write USER/SPACE, in letters, digits, '-', '_' and '.'."
        raise icp.UserError(f"{name!r} is not a Space's id. {advice}") from error


def _upload(folder: str, name: str, sdk: str, zero_gpu: bool, private: bool, owned: list[str]) -> str:
    """One commit, which also removes what an earlier one left in the `owned` paths."""
    api = HfApi()
    hardware = SpaceHardware.ZERO_A10G if zero_gpu else None
    try:
        url = api.create_repo(
            name, repo_type="space", space_sdk=sdk, space_hardware=hardware, private=private, exist_ok=True
        )
        found = api.space_info(name)
        if private and not found.private:
            raise icp.UserError(f"{name} exists and is public. Make it private on the Hub, or choose another name.")
        files = {file.rfilename for file in found.siblings or []}
        if files - NEW_SPACE and OUR_MARK not in files:
            raise icp.UserError(f"{name} holds files that icp-deploy did not write. Choose another name.")
        api.upload_folder(
            repo_id=name, repo_type="space", folder_path=folder, delete_patterns=owned, commit_message="Deploy ICP"
        )
    except HfHubHTTPError as error:
        status = error.response.status_code
        remedy = {401: LOG_IN, 402: PAYMENT, 403: f"Use your own name as USER. {LOG_IN}"}.get(status, "Try again.")
        cause = (error.server_message or error.response.reason_phrase).rstrip(".")
        raise icp.UserError(f"The Hub refused {name}: HTTP {status}, {cause}. {remedy}") from error
    except (OSError, RuntimeError, httpx.HTTPError) as error:  # a failed large upload is a RuntimeError
        raise icp.UserError(f"Could not upload {name}: {error}. Check the network, and try again.") from error
    return str(url)


def main(arguments: Sequence[str] | None = None) -> None:
    run(deploy, "icp-deploy", arguments)

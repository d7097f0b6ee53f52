"""The `icp-deploy` command."""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import tyro
from huggingface_hub import get_token
from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils import validate_repo_id

import icp

from ..cli import run
from . import upload

__all__ = ["main"]


def deploy(
    name: tyro.conf.Positional[str],
    models: tuple[str, ...] = (),
    sdk: Literal["gradio", "docker"] = "gradio",
    zero_gpu: bool = False,
    public: bool = False,
    private: bool = False,
    out: Path | None = None,
) -> None:
    """Put the app in a Hugging Face Space. Running it again updates the Space, which keeps its visibility.

    Args:
        name: The Space, as USER/SPACE. A new one is private if it has local or private models, and otherwise public.
        models: As for icp-app. Local models are uploaded with the Space, and Hub ids are fetched when it starts.
        sdk: The kind of Space.
        zero_gpu: Create it on ZeroGPU hardware, which a free account can use.
        public: Create it as a public Space.
        private: Create it as a private Space, and refuse if it exists and is public.
        out: Write the Space to this new or empty folder, and upload nothing.
    """
    _check_name(name)
    if zero_gpu and sdk == "docker":
        raise icp.UserError("ZeroGPU runs only Gradio Spaces. Leave out --sdk docker or --zero-gpu.")
    if public and private:
        raise icp.UserError("Give --public or --private, and not both.")
    if out is None and get_token() is None:
        raise icp.UserError(f"Creating {name} needs a Hugging Face token, and there is none. {upload.LOG_IN}")
    if out and out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise icp.UserError(f"{out} already exists and is not empty. Choose another --out.")

    from . import space  # it imports torch, which the checks above need not wait for

    entries = space.open_models(models)
    if out:
        revealed = space.write(out, sdk, entries)
        _list(f"Of your data, whoever gets {out} will be able to see:", revealed)
        print(f"Wrote {out}. To try it: python {out / 'app.py'}")
        return

    private_models = list(filter(upload.is_private_model, space.hub_ids(entries)))
    personal = bool(private_models) or any(map(space.is_local, entries))
    destination = upload.look_up(name, private=private or (personal and not public))
    if private and not destination.private:
        raise icp.UserError(f"{name} exists and is public. Make it private on the Hub, or choose another name.")
    with tempfile.TemporaryDirectory() as folder:
        revealed = space.write(Path(folder), sdk, entries)
        if not destination.private:
            _list(f"{name} is public. Of your data, anyone will be able to see:", revealed)
        url = upload.upload(Path(folder), destination, sdk, zero_gpu)
    _report(destination, url, private_models)


def _check_name(name: str) -> None:
    try:
        validate_repo_id(name if "/" in name else "")
    except HFValidationError as error:
        advice = "Write USER/SPACE, in letters, digits, '-', '_' and '.'."
        raise icp.UserError(f"{name!r} is not a Space's id. {advice}") from error


def _list(heading: str, lines: list[str]) -> None:
    if lines:
        print(heading, *lines, sep="\n", file=sys.stderr, flush=True)


def _report(space: upload.Destination, url: str, private_models: list[str]) -> None:
    visibility = "private" if space.private else "public"
    if space.exists:
        print(f"{space.name} was already there, and stays {visibility}.")
    else:
        print(f"Created {space.name} as a {visibility} Space.")
    if space.private:
        print(f"To open it to everyone, change its visibility at {url}/settings")
    print(f"Uploaded to {url}. The Hub now builds it, which takes some minutes.")
    if private_models:
        print(
            f"It starts only once it can read the private {', '.join(private_models)}. "
            f"Add a read token as the secret HF_TOKEN at {url}/settings"
        )


def main(arguments: Sequence[str] | None = None) -> None:
    run(deploy, "icp-deploy", arguments)

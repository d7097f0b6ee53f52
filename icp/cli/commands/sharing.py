"""The commands that list, export and upload models."""

import sys
from pathlib import Path
from typing import Annotated

import tyro

from ...base.errors import UserError
from .arguments import ModelName, load_on


def models() -> None:
    """List the bundled models, whose names work wherever a model is taken."""
    from ...model import bundled

    names = bundled.folders()
    for name, folder in names.items():
        print(f"{name:{max(map(len, names))}}  {bundled.summary(name, folder)}")
    if not names:
        raise UserError("This copy has no bundled models. Install the whole package, with its app.")


def export(model: ModelName, /, out: Path) -> None:
    """Write a model as ONNX files.

    Args:
        out: The folder for encoder.onnx, and any decoder.onnx or classifier.onnx. No file is replaced.
    """
    from ...publishing import onnx_files, preparation

    loaded = load_on("cpu", model)
    print(f"Wrote {' and '.join(map(str, onnx_files.export(loaded, out)))}", file=sys.stderr)
    print(preparation.in_words(loaded.view), file=sys.stderr)


def push(model: ModelName, repo: Annotated[str, tyro.conf.arg(metavar="USER/NAME")], /, private: bool = False) -> None:
    """Upload a model and its card to the Hugging Face Hub.

    Args:
        repo: The repository, which is created if need be.
        private: Create it as a private one.
    """
    from tempfile import TemporaryDirectory

    from ...model import hub
    from ...model.loading import load

    folder = hub.locate(model)
    loaded = load(folder)
    hub.check_access(repo)
    with TemporaryDirectory() as scratch:
        if not (folder / "README.md").exists():  # an unfinished run has no card yet
            loaded.save(folder := Path(scratch))
        print(hub.push(folder, repo, private=private))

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


def push(
    model: ModelName,
    repo: Annotated[str, tyro.conf.arg(metavar="USER/NAME")],
    /,
    public: bool = False,
    private: bool = False,
) -> None:
    """Upload a model and its card to the Hugging Face Hub.

    Args:
        repo: The repository. A new one is private, and one that exists keeps its visibility.
        public: Create it as a public one.
        private: Refuse to push if it exists and is public.
    """
    from ...publishing import pushing

    print(pushing.push(model, repo, public=public, private=private))

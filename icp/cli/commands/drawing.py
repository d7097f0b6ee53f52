"""The commands that draw pictures."""

import sys
from pathlib import Path
from typing import Annotated

import tyro

from .arguments import Amounts, Files, ModelName, Where, load_on


def traverse(model: ModelName, /, out: Path, image: Path | None = None, part: str | None = None) -> None:
    """Draw what the strongest dimensions do.

    Args:
        out: A new .png (a grid) or .gif (a moving picture).
        image: The image to start from. The default is one of the model's examples.
        part: Use this part's own decoder, and only its dimensions, or `joint`. The default is the joint decoder, or
            z's on data with known factors.
    """
    from ...analysis.traversal import save_traversal
    from ...model.loading import load

    loaded = load(model)
    code = None if image is None else loaded.encode([image])
    save_traversal(loaded, out, code, part=part or loaded.slider_part)
    print(f"Wrote {out}", file=sys.stderr)


def reconstruct(
    model: ModelName,
    files: Files,
    /,
    out: Path,
    edit: tuple[str, ...] = (),
    part: str | None = None,
    device: Where = "auto",
) -> None:
    """Draw each image again from its code, with any edits.

    Args:
        out: The folder for the PNGs, which keep their images' names. No file is replaced.
        edit: NAME=AMOUNT, such as smiling=1 for an attribute, or z3=-2 for a dimension, in standard deviations.
        part: Draw from this part alone.
    """
    from .. import batch

    batch.reconstruct(load_on(device, model), files, out, part, edit)


def edit(
    model: ModelName,
    files: Files,
    /,
    out: Path,
    set: Amounts = (),
    face: Annotated[str | None, tyro.conf.arg(metavar="{N,all}")] = None,
    variation: int = 0,
    device: Where = "auto",
) -> None:
    """Edit photos by the names of attributes. Each comes back at its own size, unchanged outside the edit.

    Args:
        out: The folder for the results, which keep their names. A JPEG stays one, and any other becomes a PNG. No file
            is replaced.
        set: Such as smiling=1 to give an attribute, or eyeglasses=-1 to take it away. Leave it out to see the names.
        face: Which face of a group, counted from the largest as 0, or all. The default is the largest.
        variation: 1, 2 and so on give other glasses, or other hair.
    """
    from .. import pictures

    pictures.edit(load_on(device, model), files, out, set, face, variation)


def sample(
    model: ModelName, /, out: Path, count: int = 16, set: Amounts = (), seed: int = 0, device: Where = "auto"
) -> None:
    """Draw new pictures.

    Args:
        out: The folder for the PNGs. No file is replaced.
        count: How many.
        set: Such as bangs=1 for an attribute that all should have, or smiling=-1 for one that none should.
        seed: Another seed gives other pictures.
    """
    from .. import pictures

    pictures.sample(load_on(device, model), out, count, set, seed)

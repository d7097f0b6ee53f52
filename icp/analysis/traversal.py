"""Traversals: move one dimension at a time, and watch the image."""

import os
from collections.abc import Sequence, Sized
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFont
from torch import Tensor

from ..base.errors import UserError, check_number
from ..base.files import atomic, refuse_existing
from ..base.inputs import code_rows, to_picture
from ..base.memory import check_fits
from ..model.core import Model

SMALLEST, LARGEST = 96, 128  # pixels, for one picture
CAPTION = 18
FRAMES = {".png": 9, ".gif": 16}


def strongest(model: Model, count: int = 8, part: str | None = None) -> list[int]:
    """The visible dimensions with the most effect."""
    candidates = [each for each in model.dimensions[: model.detail.start] if part in (None, "joint", each.part)]
    if not candidates and part in [each.name for each in model.parts]:
        raise UserError(f"{part} is a map of fine detail, and no one number of it is worth a slider. Use another part.")
    if not candidates:
        model.span(str(part))
    ranked = sorted(candidates, key=lambda dimension: -dimension.effect)[:count]
    return [dimension.index for dimension in [d for d in ranked if d.visible] or ranked]


def traversal_codes(model: Model, code: Tensor, dimensions: Sequence[int], frames: int) -> Tensor:
    """K×frames×D: `code`, with one dimension in each row run from one end of its range to the other."""
    check_number("frames", frames, 2, whole=True)
    if code.numel() != model.width or not isinstance(dimensions, Sized) or not len(dimensions):
        raise UserError(f"A traversal needs one code of {model.width} numbers, and a list of dimensions.")
    picture = 4 * model.preprocessing.channels * model.preprocessing.size**2
    check_fits(2 * len(dimensions) * frames * picture, "This traversal", "Ask for fewer frames or dimensions.")
    codes = code.reshape(1, 1, -1).repeat(len(dimensions), frames, 1)
    for row, index in enumerate(dimensions):
        if index not in range(model.width) or isinstance(index, float):
            raise UserError(f"There is no dimension {index}. This model has 0 to {model.width - 1}.")
        codes[row, :, index] = torch.linspace(*model.dimensions[index].ends, frames)
    return codes


def traverse(
    model: Model,
    code: Tensor | np.ndarray | None = None,
    dimensions: Sequence[int] | None = None,
    *,
    frames: int = 9,
    part: str | None = None,
) -> Tensor:
    """K×frames×C×H×W in [0, 1]. By default: the first example, the eight strongest dimensions, the joint decoder."""
    if not model.draws:
        raise UserError("This model is a classifier, so it has no images to traverse. Use a model that reconstructs.")
    base = model.examples[0] if code is None else code_rows(code)
    codes = traversal_codes(model, base, strongest(model, part=part) if dimensions is None else dimensions, frames)
    rows, start = codes.flatten(0, 1), base.flatten()
    edited = part in (None, "joint")
    return (model.edit(start, rows - start) if edited else model.decode(rows, part)).unflatten(0, codes.shape[:2])


def save_traversal(
    model: Model,
    path: str | os.PathLike[str],
    code: Tensor | np.ndarray | None = None,
    dimensions: Sequence[int] | None = None,
    *,
    part: str | None = None,
) -> None:
    """Write `traverse` with captions, as a .png grid or a .gif that sweeps back and forth. Replaces no file."""
    path = Path(path)
    if (suffix := path.suffix.lower()) not in FRAMES:
        raise UserError(f"{path} must end in .png (a grid) or .gif (a moving picture).")
    refuse_existing(path)
    dimensions = strongest(model, part=part) if dimensions is None else dimensions
    images = traverse(model, code, dimensions, frames=FRAMES[suffix], part=part)
    titles = [model.dimensions[index].title for index in dimensions]
    with atomic(path, new=True) as scratch:
        if suffix == ".png":
            grid(images, titles).save(scratch)
        else:
            first, *rest = film(images, titles)
            first.save(scratch, save_all=True, append_images=rest, duration=80, loop=0, optimize=False)


def grid(images: Tensor, titles: Sequence[str]) -> Image.Image:
    """K×frames×C×H×W -> a captioned row for each dimension."""
    return _sheet(
        [
            [(image, "" if k else title) for k, image in enumerate(row)]
            for row, title in zip(images, titles, strict=True)
        ]
    )


def film(images: Tensor, titles: Sequence[str]) -> list[Image.Image]:
    """K×frames×C×H×W -> pictures of all the dimensions side by side, there and back."""
    pictures = []
    for frame in images.unbind(1):
        cells = list(zip(frame, titles, strict=True))
        sheet = _sheet([cells[start : start + 8] for start in range(0, len(cells), 8)])
        pictures.append(sheet.convert("L") if images.shape[2] == 1 else sheet)
    if images.shape[2] > 1:  # choosing a palette is what takes the time, so one serves all
        sample = np.concatenate([np.asarray(picture)[::4, ::9] for picture in pictures[::5]])
        palette = Image.fromarray(sample).quantize()
        pictures = [picture.quantize(palette=palette) for picture in pictures]
    return pictures + pictures[-2:0:-1]


def _sheet(rows: list[list[tuple[Tensor, str]]]) -> Image.Image:
    side = min(max(SMALLEST, rows[0][0][0].shape[-1]), LARGEST)
    sheet = Image.new("RGB", (len(rows[0]) * (side + 2) - 2, len(rows) * (side + CAPTION)), "white")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(12)
    for down, row in enumerate(rows):
        for across, (image, title) in enumerate(row):
            left, top = across * (side + 2), down * (side + CAPTION)
            draw.text((left + 2, top + 2), title, "black", font)
            sheet.paste(to_picture(image).resize((side, side), Image.Resampling.BICUBIC), (left, top + CAPTION))
    return sheet

"""`icp neighbours`: the pictures whose codes lie nearest to one picture's."""

import math
import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from json import dumps
from pathlib import Path

import torch
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont, ImageOps
from torch import Tensor

from ..analysis import similarity
from ..base.errors import UserError, check_number
from ..base.files import atomic, refuse_existing
from ..base.images import ImageSource, UnreadableImage
from ..data.progress import notify
from ..model.core import Model
from .batch import File, batches, finish, listed

MOST_SHOWN = 500  # neighbours on a sheet
COLUMNS = 5
SIDE = 160  # pixels, as are the next
CAPTION = 40
MARGIN = 10


def neighbours(
    model: Model,
    image: Path,
    paths: Sequence[Path],
    part: str | None,
    count: int,
    distance: str,
    sheet: Path | None,
    json: bool,
) -> None:
    check_number("--count", count, 1, whole=True)
    parts = similarity.part_names(model, part)
    if sheet:
        _check_sheet(sheet, count)
    codes = [model.encode([image])]
    readable: list[File] = []
    errors: dict[File, UnreadableImage] = {}
    with ExitStack() as stack:
        files = [file for file in listed(paths, stack) if not _is_same(file.name, image)]
        if not files:
            raise UserError(f"There is no picture but {image} itself. Give other images, or a folder that holds some.")
        for read, images in batches(model, files, errors):
            readable += read
            codes.append(model.encode(images))
        table = torch.cat(codes)
        distances = _from_first([table[:, model.span(name)] for name in parts], distance)
        nearest = {readable[row]: float(distances[row]) for row in distances.argsort(stable=True)[:count]}
        if nearest:
            _print(nearest, json)
        if nearest and sheet:
            _write_sheet(model, image, nearest, sheet)
    finish(files, errors)


def _is_same(name: str, image: Path) -> bool:
    with suppress(OSError):  # a member of a zip has no path
        return os.path.samefile(name, image)
    return False


def _from_first(parts: Sequence[Tensor], distance: str) -> Tensor:
    """Each part's N×width codes -> the N − 1 distances from the first picture to the others."""
    if distance == "euclidean":
        codes = torch.cat(list(parts), 1)
        return (codes[1:] - codes[0]).norm(dim=1)
    points = similarity.on_sphere([similarity.whiten(each) for each in parts])
    return similarity.cosine_distances(points, 0)[1:]


def _print(nearest: dict[File, float], json: bool) -> None:
    if json:
        print(dumps({file.name: distance for file, distance in nearest.items()}))
        return
    for file, distance in nearest.items():
        print(f"{file.name}: {distance:.3f}")


def _check_sheet(path: Path, count: int) -> None:
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise UserError(f"{path} must end in .png or .jpg.")
    if count > MOST_SHOWN:
        raise UserError(f"A sheet holds at most {MOST_SHOWN} neighbours. Lower --count.")
    refuse_existing(path)


def _write_sheet(model: Model, image: Path, nearest: dict[File, float], path: Path) -> None:
    """The whole of each picture, above its distance and its name. The query comes first."""
    cells: list[tuple[ImageSource, str, str]] = [(image, "The query", image.name)]
    for rank, (file, distance) in enumerate(nearest.items(), 1):
        cells.append((file.source(), f"{rank}. at {distance:.3f}", file.inner))
    columns = min(COLUMNS, len(cells))
    width = SIDE + MARGIN
    height = SIDE + CAPTION + MARGIN
    sheet = Image.new("RGB", (columns * width + MARGIN, math.ceil(len(cells) / columns) * height + MARGIN), "#eee")
    pen = ImageDraw.Draw(sheet)
    font = ImageFont.truetype(str(findfont("DejaVu Sans")), 12)
    for number, (source, title, name) in enumerate(cells):
        row, column = divmod(number, columns)
        left = MARGIN + column * width
        top = MARGIN + row * height
        picture = model.preprocessing.read(source)
        method = Image.Resampling.NEAREST if max(picture.size) <= SIDE // 2 else Image.Resampling.BICUBIC
        sheet.paste(ImageOps.pad(picture, (SIDE, SIDE), method, color="#eee"), (left, top))
        pen.text((left, top + SIDE + 4), f"{title}\n{_shortened(name, font)}", "black", font)
    with atomic(path, new=True) as scratch:
        sheet.save(scratch)
    notify(f"Wrote {path}")


def _shortened(name: str, font: ImageFont.FreeTypeFont) -> str:
    """As much of the end of a name as fits under a picture."""
    name = "".join(letter if letter.isprintable() else "?" for letter in name)
    while font.getlength(name) > SIDE:
        name = "…" + name[2:]
    return name

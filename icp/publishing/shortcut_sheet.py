"""What z leaned on: the pictures that it gets wrong and y gets right, with the evidence of both.

It shows the user's own pictures, so it is no part of a model, and is never uploaded.
"""

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFont

from ..analysis.classifiers.balance import in_turn
from ..analysis.passes import encode_rows, labels_of, spread
from ..base.inputs import to_float, to_picture
from ..data import Dataset
from ..model.core import Model
from ..model.saliency import saliency_maps
from .overlays import overlay

COLUMNS = 8
MOST_SEARCHED = 5_000  # pictures of each split
SIDE, CAPTION, GAP = 160, 24, 4  # pixels
PARTS = ("z", "y")


def shortcut_sheet(model: Model, data: Dataset) -> Image.Image | None:
    """A column for each picture: itself, z's answer and map, and y's. None if there is no such picture."""
    rows = mended_rows(model, data)
    if not len(rows):
        return None
    images, codes = to_float(data.batch(rows)).cpu(), encode_rows(model, data, rows)[0]
    photos = [to_picture(image).convert("RGB").resize((SIDE, SIDE), Image.Resampling.BICUBIC) for image in images]
    lines = [[(model.labels[label], photo) for label, photo in zip(labels_of(model, data, rows), photos, strict=True)]]
    for part, maps in zip(PARTS, saliency_maps([(model, part) for part in PARTS], images), strict=True):
        cells = zip(model.solve(codes, part).argmax(1), photos, maps, strict=True)
        lines.append([(f"{part} says {model.labels[said]}", overlay(photo, found)) for said, photo, found in cells])
    return _laid_out(lines)


def mended_rows(model: Model, data: Dataset) -> np.ndarray:
    """Held-out pictures come first, and the classes take turns, each with the pictures on which z and y differ most."""
    found = []
    for splits in (("test", "validation"), ("train",)):
        rows = np.concatenate([spread(data.splits[name], MOST_SEARCHED) for name in splits])
        codes, labels = encode_rows(model, data, rows)[0], torch.from_numpy(labels_of(model, data, rows))
        z, y = (model.solve(codes, part).log_softmax(1) for part in PARTS)
        order = (z.exp() - y.exp()).gather(1, labels[:, None])[:, 0].argsort()
        mended = order[((z.argmax(1) != labels) & (y.argmax(1) == labels))[order]].numpy()
        found.append(in_turn(rows[mended], labels.numpy()[mended]))
    return np.concatenate(found)[:COLUMNS]


def _laid_out(lines: list[list[tuple[str, Image.Image]]]) -> Image.Image:
    sheet = Image.new("RGB", (len(lines[0]) * (SIDE + GAP) - GAP, len(lines) * (SIDE + CAPTION)), "white")
    for down, line in enumerate(lines):
        for across, (caption, picture) in enumerate(line):
            cell = Image.new("RGB", (SIDE, CAPTION + SIDE), "white")  # which cuts off a long caption
            ImageDraw.Draw(cell).text((2, 5), caption, "black", ImageFont.load_default(14))
            cell.paste(picture, (0, CAPTION))
            sheet.paste(cell, (across * (SIDE + GAP), down * (SIDE + CAPTION)))
    return sheet

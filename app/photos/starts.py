"""What Explore's sliders start from: a code, with all that the page needs to show it and to ask for its edits."""

import base64
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

import icp

from . import examples
from .pictures import DAMAGED, data_uri, from_uri, thumbnail
from .uploads import reading

SHARP = 448  # pixels of the model's square in a photo, at most
Face = int | list[float] | None
EXAMPLES = 10
FOREIGN = "These sliders belong to another model. Reload the page."
DETAIL = "detail"


@dataclass(frozen=True)
class Start:
    """`thumbnail` is what the model saw, or else what it draws. `rests` has each slider's place, by its key.

    If it is from a real picture, `original` is that picture within the model's square, as sharp as the screen needs.
    `closeup` adds the surroundings, which an edit needs. `face` is the number of the face that it shows, or the x and y
    of both eyes where the visitor marked them, or None for the centre.
    """

    code: str
    thumbnail: str
    rests: dict[str, float]
    original: str | None = None
    closeup: str | None = None
    face: Face = None


@dataclass(frozen=True)
class Picture:
    """A start for each face, the largest first, and then one for the centre. `photo` names an example's photo."""

    thumbnail: str
    starts: list[Start] = field(default_factory=list)
    name: str = ""
    photo: str | None = None


def dimension_key(index: int) -> str:
    return f"dimension:{index}"


def attribute_key(name: str) -> str:
    return f"attribute:{name}"


def unpacked(model: icp.Model, code: object) -> Tensor:
    """D: the code of a `Start` that the page has sent back."""
    try:
        return torch.tensor(np.frombuffer(base64.b64decode(str(code)), "<f4").reshape(model.width))
    except ValueError as error:
        raise icp.UserError(FOREIGN) from error


def of_codes(model: icp.Model, codes: Tensor, images: Tensor | None = None) -> list[Start]:
    """A dimension's slider runs towards more of its name, so its place is the code's number times its sign."""
    if not len(codes):
        return []
    states, found = model.states(codes), []
    for row, (code, image) in enumerate(zip(codes, model.decode(codes) if images is None else images, strict=True)):
        numbers = zip(model.dimensions[: model.detail.start], code.tolist(), strict=False)
        rests = {dimension_key(each.index): each.sign * number for each, number in numbers}
        rests |= {attribute_key(name): float(state[row]) for name, state in states.items()} | {DETAIL: 1.0}
        found.append(Start(base64.b64encode(code.numpy().astype("<f4").tobytes()).decode(), data_uri(image), rests))
    return found


def of_photo(model: icp.Model, source: bytes | Image.Image) -> Picture:
    with reading(model, source) as photo:
        count = len(photo.faces) if model.preprocessing.faces else 0
        found = [_of_face(model, photo, face) for face in [*range(count), None]]
    return Picture(thumbnail(from_uri(found[0].original)), found)


def of_marked(model: icp.Model, source: bytes, eyes: list[float]) -> Start:
    with reading(model, source) as photo:
        return _of_face(model, photo, eyes)


def view_of(photo: icp.Photo, face: Face) -> Any:
    """What the model sees of a `Start`'s face."""
    match face:
        case None | int():
            return photo.view(face)
        case [left_x, left_y, right_x, right_y]:
            return photo.place(complex(left_x, left_y), complex(right_x, right_y))
    raise icp.UserError(DAMAGED)


def middle(closeup: Image.Image) -> Image.Image:
    """The model's square in a close-up."""
    margin = round(closeup.width * (1 - 1 / icp.Photo.AROUND) / 2)
    return closeup.crop((margin, margin, closeup.width - margin, closeup.height - margin))


def _of_face(model: icp.Model, photo: icp.Photo, face: Face) -> Start:
    view = view_of(photo, face)
    side = max(model.preprocessing.size, min(SHARP, view.frame.width))
    closeup = photo.closeup(view, round(4 * round(side / 4) * icp.Photo.AROUND))  # so that its margins are whole pixels
    (start,) = of_codes(model, model.encode(view.image), view.image)
    rests = start.rests | {attribute_key(name): state for name, state in photo.states(view).items()}
    original = data_uri(middle(closeup), "jpeg", 92)
    return replace(start, rests=rests, original=original, closeup=data_uri(closeup, "jpeg", 92), face=face)


@lru_cache(examples.REMEMBERED)
def offered(model: icp.Model) -> list[Picture]:
    """The model's own examples, after some real pictures if it has a map of detail to do them justice."""
    found = []
    if (face := examples.unsmiling(model)) is not None:
        found.append(Picture("", of_codes(model, face), "A new face"))
    if model.detail.start < model.width and (model.preprocessing.faces or examples.held_out(model)):
        for each in examples.real(model):
            photo = each.name if each.name in examples.PHOTOS else None
            found.append(replace(of_photo(model, each.picture), name=each.name, photo=photo))
    codes = model.examples[examples.typical_first(model)[: EXAMPLES - len(found)]]
    found += [Picture("", [start], f"Example {n}") for n, start in enumerate(of_codes(model, codes), 1)]
    # The first slider gives a smile, which shows nothing on a face that has one.
    first = min(found, key=lambda each: each.starts[0].rests.get(attribute_key("smiling"), 0) > 0)
    return sorted(found, key=lambda each: each is not first)

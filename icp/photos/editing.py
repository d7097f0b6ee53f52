"""Editing a photo by the names of attributes: choose its faces, edit each one's code, and put the drawings back."""

import os
import re
from collections.abc import Mapping
from typing import Literal, cast

from PIL import Image

from ..base.errors import UserError, caution, check_number
from ..base.images import ImageSource
from ..model.core import Model
from .photo import Photo, View

Face = int | Literal["all"] | None
MOST = 100


class MissingFace(UserError):
    """The photo has no face, or not the one that was asked for."""


def edit_photo(
    model: Model,
    source: ImageSource | Photo,
    change: Mapping[str, float],
    face: Face,
    variation: int,
    name: str | None = None,
) -> Image.Image:
    """`Model.edit_photo`. Messages call the photo `name`, or else by its path."""
    for attribute, amount in change.items() if isinstance(change, Mapping) else ():
        check_number(f"The amount of {attribute!r}", amount, -MOST, MOST)
    face, photo = named_face(face), source if isinstance(source, Photo) else Photo(source, model)
    if photo.model is not model:
        raise UserError("This photo was opened for another model. Open it again, with this one.")
    name = name or (os.fspath(source) if isinstance(source, str | os.PathLike) else "the photo")
    views = _faces(photo, face, name) if model.preprocessing.faces else [photo.whole()]
    edits = []
    for view in views:
        codes = model.encode(view.image)
        edits.append((view, model.decode(codes)[0], model.edit(codes, change, variation=variation)[0]))
    return photo.put_back(edits)


def named_face(face: object) -> Face:
    """A choice of face, from a number or from text."""
    if face is None or face == "all":
        return cast(Face, face)
    if not re.fullmatch("[0-9]{1,6}", str(face)):
        raise UserError(f"The face must be a whole number, 0 for the largest, or 'all', not {face!r}.")
    return int(str(face))


def _faces(photo: Photo, face: Face, name: str) -> list[View]:
    count = len(photo.faces)
    if not count:
        raise MissingFace(f"No face was found in {name}. It must look towards the camera, and not be tiny.")
    places = "; ".join(
        f"{number} is at x={each.centre.real:.0f}, y={each.centre.imag:.0f}" for number, each in enumerate(photo.faces)
    )
    if face is None and count > 1:
        caution(
            f"There are {count} faces in {name}, and only the largest is edited. "
            f"Choose with --face, or face= in Python: 'all', or a number ({places})."
        )
    if face == "all":
        return [photo.view(number) for number in range(count)]
    if face and face >= count:
        raise MissingFace(f"There is no face {face} in {name}, which has {count} ({places}).")
    return [photo.view(face or 0)]

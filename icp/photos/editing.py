"""Editing a photo by the names of attributes: choose its faces, edit each one's code, and put the drawings back."""

import os
from collections.abc import Mapping
from numbers import Integral
from typing import Literal

from PIL import Image

from ..base.errors import UserError, caution
from ..base.images import ImageSource
from ..model.core import Model
from .photo import Photo, View

Face = int | Literal["all"] | None


class MissingFace(UserError):
    """The photo has no face, or not the one that was asked for."""


def edit_photo(
    model: Model, source: ImageSource, change: Mapping[str, float], face: Face, variation: int, name: str | None = None
) -> Image.Image:
    """`Model.edit_photo`. Messages call the photo `name`, or else by its path."""
    if face not in (None, "all") and (isinstance(face, bool) or not isinstance(face, Integral) or face < 0):
        raise UserError(f"The face must be a number, 0 for the largest, or 'all', not {face!r}.")
    photo = Photo(source, model)
    name = name or (os.fspath(source) if isinstance(source, str | os.PathLike) else "the photo")
    views = _faces(photo, face, name) if model.preprocessing.faces else [photo.whole()]
    edits = []
    for view in views:
        codes = model.encode(view.image)
        edits.append((view, model.decode(codes)[0], model.edit(codes, change, variation=variation)[0]))
    return photo.put_back(edits)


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

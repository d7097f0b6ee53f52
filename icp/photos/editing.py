"""Editing a photo by the names of attributes: choose its faces, and edit each one."""

import re
from collections.abc import Mapping
from typing import Literal, cast

from ..base.errors import UserError, caution
from ..base.images import ImageSource
from ..model.core import Model
from .originals import UneditablePhoto
from .photo import Photo, PhotoEdit, View
from .saving import Edited

Face = int | Literal["all"] | None


def edit_photo(
    model: Model,
    source: ImageSource | Photo,
    change: Mapping[str, float],
    face: Face,
    variation: int,
    name: str | None = None,
) -> Edited:
    """`Model.edit_photo`. Messages call the photo `name`, or else by its path."""
    face, photo = named_face(face), source if isinstance(source, Photo) else Photo(source, model)
    if photo.model is not model:
        raise UserError("This photo was opened for another model. Open it again, with this one.")
    name = photo.original.name = name or photo.original.name
    photo.original.check_editable()
    views = _faces(photo, face, name) if model.preprocessing.faces else [photo.whole()]
    edited = photo.edit(PhotoEdit(view, change, variation=variation) for view in views)
    for attribute, reason in edited.declined.items():
        caution(f"The edit of {attribute} was left out of {name}. {reason}")
    return edited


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
        raise UneditablePhoto(f"No face was found in {name}. It must look towards the camera, and not be tiny.")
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
        raise UneditablePhoto(f"There is no face {face} in {name}, which has {count} ({places}).")
    return [photo.view(face or 0)]

"""A user's photo: what a model sees of it, and the same photo with the model's edits put back."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ..base import colour
from ..base.errors import UserError
from ..base.images import ImageSource, eight_bit, open_image, render
from ..base.inputs import to_picture
from ..model.core import Model
from . import blending, faces, saving
from .frames import Frame


class View(NamedTuple):
    """`image` is a model's 1×C×H×W input, and `frame` is where in the photo it comes from."""

    image: Tensor
    frame: Frame


class Photo:
    """A path, a file's bytes or a PIL image, opened for one model. `Model.edit_photo` is these steps in one call.

    `picture` is the whole photo as `icp.read_image` gives it.
    """

    def __init__(self, source: ImageSource, model: Model) -> None:
        self.model = model
        self._stored = eight_bit(open_image(source), model.preprocessing.levels)
        self.picture = render(self._stored, ())
        if self._stored.image.mode == "CMYK":  # inks do not add as light does, so it is edited in sRGB
            self._stored = replace(self._stored, image=self.picture, profile=None)

    @cached_property
    def faces(self) -> list[Frame]:
        """A frame around each face, the largest first."""
        return faces.find(self.picture)

    def view(self, face: int | None = None) -> View:
        """What the model sees of one of the `faces`. With none, what it takes of any picture: usually the centre."""
        if face is not None and face not in range(len(self.faces)):
            raise UserError(f"There is no face {face!r}. The photo has {len(self.faces)}, and the first is 0.")
        outer = Frame.of_box(0, 0, *self.picture.size) if face is None else self.faces[face]
        framed, preprocessing = faces.cut(self.picture, outer), self.model.preprocessing
        inner = Frame.of_box(*preprocessing.box(*framed.size))
        if preprocessing.fit == "pad":
            inner = Frame(inner.centre, max(framed.size) / 2)
        return View(self.model.prepare(framed), outer.part(inner, framed.size))

    def whole(self) -> View:
        """All of the picture, which is squeezed into the model's square if the model would crop it."""
        preprocessing = self.model.preprocessing
        if preprocessing.fit != "crop":
            return self.view()
        pixels = torch.tensor(replace(preprocessing, crop=None).square(self.picture)).permute(2, 0, 1)
        return View(self.model.prepare(pixels), Frame.of_box(0, 0, *self.picture.size))

    def put_back(self, edits: Iterable[tuple[View, Tensor, Tensor]]) -> Image.Image:
        """A new image, with the photo's size, colour profile and transparency.

        Each edit is a view, and the model's two C×H×W drawings of it in [0, 1]: without the edit, and with it.
        """
        original = self._stored.image
        result = original.convert("RGB")
        for view, *drawings in edits:
            if any(each.shape != view.image.shape[1:] for each in drawings):
                raise UserError(f"Each drawing must be one picture of the shape {tuple(view.image.shape[1:])}.")
            blending.put_back(result, view.frame, *map(self._in_own_colours, drawings))
        if original.mode in ("L", "LA"):
            result = result.convert("L")
        if original.mode in ("LA", "RGBA"):
            result.putalpha(original.getchannel("A"))
        return saving.like(self._stored, result)

    def _in_own_colours(self, drawing: Tensor) -> np.ndarray:
        """H×W×C. The drawing goes to the photo's colour space, so that the photo keeps the colours that sRGB lacks."""
        picture = colour.from_srgb(to_picture(drawing.clamp(0, 1)).convert("RGB"), self._stored.profile)
        return np.asarray(picture, np.float32)[..., : len(drawing)] / 255

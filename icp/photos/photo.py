"""A user's photo: what a model sees of it, and the same photo with edits."""

import cmath
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from numbers import Complex
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ..base.errors import UserError, check_number
from ..base.images import ImageSource
from ..model.core import Model
from . import checks, faces, planning
from .frames import Frame
from .originals import Original
from .redrawing import redrawn
from .saving import Edited
from .scene import UNIT, Retouch, Scene, to_array, to_tensor


class View(NamedTuple):
    """`image` is a model's 1×C×H×W input, and `frame` is where in the photo it comes from."""

    image: Tensor
    frame: Frame


class PhotoEdit(NamedTuple):
    """What to change in one view: amounts of attributes as for `Model.edit`, and a vector to `shift` its code by."""

    view: View
    change: Mapping[str, float]
    shift: Tensor | np.ndarray | None = None
    variation: int = 0


class Photo:
    """A path, a file's bytes or a PIL image, opened for one model. `Model.edit_photo` is these steps in one call.

    `picture` is the whole photo as `icp.read_image` gives it.
    """

    AROUND = 1.5  # the width of a `closeup`, over that of the model's square

    def __init__(self, source: ImageSource, model: Model) -> None:
        self.model = model
        self.original = Original(source, model.preprocessing)
        self.picture = self.original.picture
        self._scenes: dict[Frame, Scene] = {}

    @cached_property
    def faces(self) -> list[Frame]:
        """A frame around each face, the largest first."""
        retoucher = self.model.prior.retoucher if self.model.prior and self.model.preprocessing.faces else None
        if not retoucher:
            return faces.find(self.picture)

        @torch.no_grad()
        def is_face(square: Frame) -> bool:
            seen = square.grown((self.model.preprocessing.crop or 1) / faces.SQUARE).cut(self.picture, UNIT)
            return checks.shows_subject(retoucher, to_tensor(np.asarray(seen, np.float32) / 255))

        return faces.find(self.picture, is_face)

    def view(self, face: int | None = None) -> View:
        """What the model sees of one of the `faces`. With none, what it takes of any picture: usually the centre."""
        if face is not None and face not in range(len(self.faces)):
            raise UserError(f"There is no face {face!r}. The photo has {len(self.faces)}, and the first is 0.")
        return self._view(Frame.of_box(0, 0, *self.picture.size) if face is None else self.faces[face])

    def place(self, left_eye: complex, right_eye: complex) -> View:
        """The view of a face that was not found, from its eyes: x + yi in pixels, first the one on the upright left."""
        width, height = self.picture.size
        for eye in (left_eye, right_eye):
            is_point = isinstance(eye, Complex) and cmath.isfinite(eye)
            if not (is_point and 0 <= eye.real <= width and 0 <= eye.imag <= height):
                raise UserError(f"An eye must be a point x + yi within the photo's {width}×{height}, not {eye!r}.")
        if abs(right_eye - left_eye) < faces.CLOSEST_EYES:
            raise UserError(f"The eyes must be at least {faces.CLOSEST_EYES} pixels apart.")
        return self._view(faces.around_eyes(complex(left_eye), complex(right_eye)))

    def whole(self) -> View:
        """All of the picture, which is squeezed into the model's square if the model would crop it."""
        if self.model.preprocessing.fit != "crop":
            return self.view()
        return self._squeezed(self.picture, Frame.of_box(0, 0, *self.picture.size))

    def closeup(self, view: View, side: int) -> Image.Image:
        """An upright square of `side` pixels, with the view in its `middle` and what lies around it."""
        check_number("side", side, 8, 8192, whole=True)
        return view.frame.grown(self.AROUND).cut(self.picture, side, side)

    def middle(self) -> View:
        """The view that a `closeup` was made of, if this photo is one."""
        frame = Frame.of_box(0, 0, *self.picture.size).grown(1 / self.AROUND)
        side = max(2, round(frame.width))
        return self._squeezed(frame.cut(self.picture, side, side), frame)

    def states(self, view: View) -> dict[str, float]:
        """For each of the model's attributes, from −1, where the view lacks it, to 1, where it has it."""
        return planning.states(self.model, self._scene(view))

    def edit(self, edits: Iterable[PhotoEdit]) -> Edited:
        """A new image, with the photo's size, colour profile and transparency.

        An edit that fails its own check is left out, and the image's `declined` says why, by the attribute's name.
        """
        self.original.check_editable()
        pixels, declined = self.original.stored.image.convert("RGB"), dict[str, str]()
        for view, change, shift, variation in edits:
            plan = planning.plan(self.model, self._scene(view), change, shift, variation)
            declined |= plan.declined
            for scene, retouch, amount in plan.steps:
                self._apply(pixels, scene, retouch, amount)
        edited = self.original.with_pixels(pixels)
        edited.declined = declined
        return edited

    def put_back(self, edits: Iterable[tuple[View, Tensor, Tensor]]) -> Edited:
        """As `edit`, from drawings of your own, which are not checked.

        Each edit is a view, and two C×H×W drawings of it in [0, 1]: without the edit, and with it.
        """
        self.original.check_editable()
        pixels = self.original.stored.image.convert("RGB")
        for view, *drawings in edits:
            if any(each.shape != view.image.shape[1:] for each in drawings):
                raise UserError(f"Each drawing must be one picture of the shape {tuple(view.image.shape[1:])}.")
            scene = self._scene(view)
            self._apply(pixels, scene, redrawn(scene, *(to_array(each.clamp(0, 1)) for each in drawings)), 1.0)
        return self.original.with_pixels(pixels)

    def _view(self, outer: Frame) -> View:
        framed, preprocessing = faces.cut(self.picture, outer), self.model.preprocessing
        inner = Frame.of_box(*preprocessing.box(*framed.size))
        if preprocessing.fit == "pad":
            inner = Frame(inner.centre, max(framed.size) / 2)
        return View(self.model.prepare(framed), outer.part(inner, framed.size))

    def _squeezed(self, picture: Image.Image, frame: Frame) -> View:
        pixels = replace(self.model.preprocessing, crop=None, fit="stretch").square(picture)
        return View(self.model.prepare(torch.tensor(pixels).permute(2, 0, 1)), frame)

    def _scene(self, view: View) -> Scene:
        if view.frame not in self._scenes:
            self._scenes[view.frame] = Scene.around(self.picture, view.frame)
        return self._scenes[view.frame]

    def _apply(self, pixels: Image.Image, scene: Scene, retouch: Retouch, amount: float) -> None:
        """The change goes to the photo's colour space, so that the photo keeps the colours that sRGB lacks."""
        if self.original.stored.profile:
            gain, old = retouch.gain[..., None], retouch.moved(scene)
            new, old = (self.original.in_own_colours(each) for each in (gain * old + retouch.offset, old))
            retouch = replace(retouch, offset=new - gain * old)
        retouch.apply(pixels, scene, amount)

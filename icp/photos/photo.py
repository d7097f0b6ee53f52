"""A user's photo: what a model sees of it, and the same photo with the model's edits put back."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from PIL import Image
from torch import Tensor

from ..base.errors import UserError
from ..base.images import ImageSource
from ..model.core import Model
from . import blending, faces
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
        self._model = model
        self.picture = model.preprocessing.read(source)

    @cached_property
    def faces(self) -> list[Frame]:
        """A frame around each face, the largest first."""
        return faces.find(self.picture)

    def view(self, face: int | None = None) -> View:
        """What the model sees of one of the `faces`. With none, what it takes of any picture: usually the centre."""
        if face is not None and face not in range(len(self.faces)):
            raise UserError(f"There is no face {face!r}. The photo has {len(self.faces)}, and the first is 0.")
        outer = Frame.of_box(0, 0, *self.picture.size) if face is None else self.faces[face]
        framed, preprocessing = faces.cut(self.picture, outer), self._model.preprocessing
        inner = Frame.of_box(*preprocessing.box(*framed.size))
        if preprocessing.fit == "pad":
            inner = Frame(inner.centre, max(framed.size) / 2)
        return View(self._model.prepare(framed), outer.part(inner, framed.size))

    def put_back(self, edits: Iterable[tuple[View, Tensor, Tensor]]) -> Image.Image:
        """A new image of the photo's size. Each edit is a view, and the model's C×H×W drawings before and after."""
        result = self.picture.copy()
        for view, before, after in edits:
            result = blending.put_back(result, view.frame, before, after)
        return result

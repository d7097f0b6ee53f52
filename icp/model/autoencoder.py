"""A model that draws pictures from codes, and edits them."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from ..base.images import ImageSource
from . import editing
from .core import Model

if TYPE_CHECKING:
    from ..photos.editing import Face
    from ..photos.photo import Photo
    from ..photos.saving import Edited


class Autoencoder(Model):
    """The model of the `reconstruct` task."""

    draws = True

    def decode(self, codes: Tensor | np.ndarray, part: str | None = None) -> Tensor:
        """N×C×H×W in [0, 1]. With `part`, from that part alone; the codes may then be just that part's."""
        return self.solving.answer(self.solve(codes, part)).contiguous()

    @torch.no_grad()
    def edit(
        self,
        codes: Tensor | np.ndarray,
        change: Mapping[str, Any] | Tensor | np.ndarray,
        *,
        shift: Tensor | np.ndarray | None = None,
        variation: int = 0,
    ) -> Tensor:
        """The N×C×H×W pictures of `codes` after a change, such as {"eyeglasses": 1, "smiling": -1}.

        1 gives an attribute, −1 takes it away, and a fraction goes part of the way. An amount may be N numbers. What a
        picture already has is left as it is. Each `variation` gives other glasses, or other hair.
        The change may also be a D or N×D vector to add to the codes, and `shift` adds one beside named changes. The
        detail is then made to fit.
        """
        return editing.edit(self, codes, change, shift, variation)

    def edit_photo(
        self, photo: "ImageSource | Photo", change: Mapping[str, float], *, face: "Face" = None, variation: int = 0
    ) -> "Edited":
        """The photo at its own size, with `change`, such as {"smiling": 1, "eyeglasses": -1}, made as by `edit`.

        `photo` is a path, a file's bytes, a PIL image or an `icp.Photo`. A face model edits the largest face, and warns
        if there are others. `face` chooses one, counted from the largest as 0, or "all". Other models edit the whole
        picture. The result's `save` keeps the photo's colour profile, and leaves out its GPS position.
        """
        from ..photos.editing import edit_photo

        return edit_photo(self, photo, change, face, variation)

"""The file that a photo came from: what an edit must keep of it, and what it cannot."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from ..base import colour, pages
from ..base.bit_depth import HighDepthImage
from ..base.errors import UserError
from ..base.images import ImageSource, Preprocessing, eight_bit, open_image
from . import gain_maps, saving

REMEDY = "Export one picture of 8 or 16 bits, or in Python edit `icp.read_image(path)`."


class UneditablePhoto(UserError):
    """The photo is left as it is, for a reason of its own: others of a folder can still be edited."""


class Original:
    """`picture` is the photo in sRGB, as models see it, and `stored` has the file's own colours."""

    def __init__(self, source: ImageSource, preprocessing: Preprocessing) -> None:
        opened = open_image(source)
        self.stored = eight_bit(opened, preprocessing.levels)
        self.picture = preprocessing.render(self.stored)
        if self.stored.image.mode == "CMYK":  # inks do not add as light does, so it is edited in sRGB
            self.stored = replace(self.stored, image=self.picture, profile=None)
        self.name = os.fspath(source) if isinstance(source, str | os.PathLike) else "the photo"
        self._pages = pages.count(source)
        self._deep = opened if isinstance(opened, HighDepthImage) else None
        self._gain_map = None
        if not isinstance(source, Image.Image):
            self._gain_map = gain_maps.find(source if isinstance(source, bytes) else Path(source).read_bytes())

    def check_editable(self) -> None:
        """Refuse a file of which the result would lose something."""
        if self._pages > 1:
            loss = f"all but the first of its {self._pages:,} pages or frames"
        elif self.stored.signal is not None:
            loss = "its HDR brightness"
        elif self._deep and self._low_bits() is None:
            loss = f"the precision of its {self._deep.kind} values"
        else:
            return
        raise UneditablePhoto(f"An edit of {self.name} would lose {loss}. {REMEDY}")

    def in_own_colours(self, picture: np.ndarray) -> np.ndarray:
        """H×W×3 in [0, 1], from sRGB to the file's colour space."""
        if not self.stored.profile or not picture.size:
            return picture
        levels = (picture.clip(0, 1) * 255).round().astype(np.uint8)
        own = np.asarray(colour.from_srgb(Image.fromarray(levels), self.stored.profile), np.float32)
        return picture + (own - levels) / 255

    def with_pixels(self, pixels: Image.Image) -> saving.Edited:
        """RGB `pixels`, with the original's size, in its mode and with what its file had."""
        original = self.stored.image
        if original.mode in ("L", "LA"):
            pixels = pixels.convert("L")
        if original.mode in ("LA", "RGBA"):
            pixels.putalpha(original.getchannel("A"))
        edited = saving.like(self.stored, pixels)
        edited.gain_map, edited.low_bits = self._gain_map, self._low_bits()
        return edited

    def _low_bits(self) -> np.ndarray | None:
        """What upright 16-bit values have beyond their 8-bit copy, if that spans their whole range."""
        deep = self._deep
        if not deep or deep.kind != "uint16" or deep.orientation != 1:
            return None
        coarse = np.atleast_3d(np.asarray(self.stored.image, np.int32))[..., : deep.values.shape[2]]
        rest = deep.values - 257 * coarse
        return rest.astype(np.int16) if np.abs(rest).max() <= 257 else None

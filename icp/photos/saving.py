"""An edited photo, which takes the original's colour profile and description along into its file."""

import os
import struct
from contextlib import suppress
from typing import Any

from PIL import Image
from PIL.ExifTags import IFD, Base

from ..base.images import Stored, on_white

# Named one by one, because a position can also hide in a maker's notes, and the thumbnail shows the unedited photo.
ABOUT = (Base.Make, Base.Model, Base.DateTime, Base.Artist, Base.Copyright, Base.ImageDescription)
EXPOSURE = (
    *(Base.DateTimeOriginal, Base.OffsetTimeOriginal, Base.ExposureTime, Base.FNumber, Base.ISOSpeedRatings),
    *(Base.FocalLength, Base.LensModel),
)
QUALITY = 95


class Edited(Image.Image):
    """A PIL image whose `save` has a photo's defaults. Pillow's own drop a JPEG's profile, and use a quality of 75."""

    compression: dict[str, Any] | None = None  # the original JPEG's, under which untouched blocks hardly change

    def save(self, fp: Any, format: str | None = None, **params: Any) -> None:
        suffix = os.path.splitext(fp if isinstance(fp, str | os.PathLike) else str(getattr(fp, "name", "")))[1]
        kind = (format or Image.registered_extensions().get(suffix.lower(), "")).upper()
        defaults: dict[str, Any] = {key: self.info[key] for key in ("icc_profile", "exif", "dpi") if key in self.info}
        if kind in ("JPEG", "WEBP", "HEIF", "AVIF") and not {"quality", "qtables"} & set(params):
            finest = {"quality": QUALITY}
            defaults |= (self.compression or finest | {"subsampling": 0}) if kind == "JPEG" else finest
        flat = on_white(self).convert(self.mode[:-1]) if kind == "JPEG" and self.mode.endswith("A") else self
        Image.Image.save(flat, fp, format, **defaults | params)


def like(original: Stored, image: Image.Image) -> Edited:
    """`image`, with what should be kept of the original's file."""
    edited = Edited()
    vars(edited).update(vars(image))
    kept = {"icc_profile": original.profile, "exif": _description(original.exif), "dpi": original.dpi}
    edited.info, edited.compression = {key: value for key, value in kept.items() if value}, original.compression
    return edited


def _description(exif: Image.Exif) -> bytes | None:
    with suppress(SyntaxError, ValueError, TypeError, struct.error):  # broken EXIF does not spoil the photo
        kept = Image.Exif()
        kept.update({tag: exif[tag] for tag in ABOUT if tag in exif})
        if exposure := {tag: value for tag, value in exif.get_ifd(IFD.Exif).items() if tag in EXPOSURE}:
            kept[IFD.Exif] = exposure
        return kept.tobytes() if kept else None
    return None

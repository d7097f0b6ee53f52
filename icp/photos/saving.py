"""An edited photo, which takes the original's colour profile and description along into its file."""

import io
import os
import struct
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np
from PIL import Image, PngImagePlugin
from PIL.ExifTags import IFD, Base

from ..base.images import Stored, on_white
from . import gain_maps

# Named one by one, because a position can also hide in a maker's notes, and the thumbnail shows the unedited photo.
ABOUT = (Base.Make, Base.Model, Base.DateTime, Base.Artist, Base.Copyright, Base.ImageDescription)
EXPOSURE = (
    *(Base.DateTimeOriginal, Base.OffsetTimeOriginal, Base.ExposureTime, Base.FNumber, Base.ISOSpeedRatings),
    *(Base.FocalLength, Base.LensModel),
)
QUALITY = 95
PNG_HEADER = 33  # bytes


class Edited(Image.Image):
    """A PIL image whose `save` has a photo's defaults. Pillow's own drop a JPEG's profile, and use a quality of 75.

    `declined` says of each edit that was not made why it was not.
    """

    declined: Mapping[str, str] = MappingProxyType({})
    compression: dict[str, Any] | None = None  # the original JPEG's, under which untouched blocks hardly change
    gain_map: bytes | None = None
    low_bits: np.ndarray | None = None  # H×W×C: what a 16-bit original's values have beyond their 8 bits

    def save(self, fp: Any, format: str | None = None, **params: Any) -> None:
        is_path = isinstance(fp, str | os.PathLike)
        suffix = os.path.splitext(fp if is_path else str(getattr(fp, "name", "")))[1]
        kind = (format or Image.registered_extensions().get(suffix.lower(), "")).upper()
        defaults: dict[str, Any] = {key: self.info[key] for key in ("icc_profile", "exif", "dpi") if key in self.info}
        if kind in ("JPEG", "WEBP", "HEIF", "AVIF") and not {"quality", "qtables"} & set(params):
            finest = {"quality": QUALITY}
            defaults |= (self.compression or finest | {"subsampling": 0}) if kind == "JPEG" else finest
        flat = on_white(self).convert(self.mode[:-1]) if kind == "JPEG" and self.mode.endswith("A") else self

        if kind == "JPEG" and self.gain_map:
            Image.Image.save(flat, plain := io.BytesIO(), kind, **defaults | params)
            content = gain_maps.attach(plain.getvalue(), self.gain_map)
        elif kind in ("PNG", "TIFF") and self.low_bits is not None:
            content = _deep_file(self, self.low_bits, kind)
        else:
            return Image.Image.save(flat, fp, format, **defaults | params)
        if is_path:
            Path(fp).write_bytes(content)
        else:
            fp.write(content)


def like(original: Stored, image: Image.Image) -> Edited:
    """`image`, with what should be kept of the original's file."""
    edited = Edited()
    vars(edited).update(vars(image))
    kept = {"icc_profile": original.profile, "exif": _description(original.exif), "dpi": original.dpi}
    edited.info, edited.compression = {key: value for key, value in kept.items() if value}, original.compression
    return edited


def _deep_file(image: Image.Image, low_bits: np.ndarray, kind: str) -> bytes:
    """A PNG or TIFF of 16 bits a value, which Pillow cannot write in colour."""
    import tifffile
    from imagecodecs import png_encode

    values = np.atleast_3d(np.asarray(image, np.int32)) * 257
    values[..., : low_bits.shape[2]] += low_bits
    deep, profile = values.clip(0, 65535).astype(np.uint16), image.info.get("icc_profile")
    deep = deep[..., 0] if deep.shape[2] == 1 else deep
    if kind == "TIFF":
        colours = "rgb" if image.mode.startswith("RGB") else "minisblack"
        alpha = ["unassalpha"] if image.mode.endswith("A") else None
        tifffile.imwrite(file := io.BytesIO(), deep, photometric=colours, extrasamples=alpha, iccprofile=profile)
        return file.getvalue()
    plain = bytes(png_encode(deep))
    (file := io.BytesIO()).write(plain[:PNG_HEADER])
    if profile:
        PngImagePlugin.putchunk(file, b"iCCP", b"ICC Profile\0\0" + zlib.compress(profile))
    return file.getvalue() + plain[PNG_HEADER:]


def _description(exif: Image.Exif) -> bytes | None:
    with suppress(SyntaxError, ValueError, TypeError, struct.error):  # broken EXIF does not spoil the photo
        kept = Image.Exif()
        kept.update({tag: exif[tag] for tag in ABOUT if tag in exif})
        if exposure := {tag: value for tag, value in exif.get_ifd(IFD.Exif).items() if tag in EXPOSURE}:
            kept[IFD.Exif] = exposure
        return kept.tobytes() if kept else None
    return None

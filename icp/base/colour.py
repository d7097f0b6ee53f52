"""Colour profiles, which say what a file's values mean. Models see and draw sRGB."""

import io
from functools import lru_cache
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageCms

_MODES = {"RGB ": "RGB", "GRAY": "L", "CMYK": "CMYK"}
_SRGB = ImageCms.createProfile("sRGB")
_ADOBE_RGB = "R03"  # how a camera says so in EXIF, in place of embedding the profile


def named_in(exif: Image.Exif) -> bytes | None:
    """The ICC profile that a camera's EXIF stands for, unless that is sRGB."""
    linked = ExifTags.IFD.Interop in exif.get_ifd(ExifTags.IFD.Exif)
    if not linked or exif.get_ifd(ExifTags.IFD.Interop).get(1) != _ADOBE_RGB:
        return None
    from imagecodecs import cms_profile

    return cms_profile("adobergb")


def fitting(profile: object, mode: str) -> bytes | None:
    """A file's ICC profile, or None if it is damaged or is for other channels than those of this PIL mode."""
    if not isinstance(profile, bytes) or not (transform := _transform(profile)):
        return None
    modes = ("CMYK",) if mode == "CMYK" else ("RGB", "L") if Image.getmodebase(mode) == "L" else ("RGB",)
    return profile if transform.input_mode in modes else None


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """An opaque image whose values are in `profile` -> RGB. It is the same image if nothing needs to change."""
    if profile and not _is_srgb(profile) and (transform := _transform(profile)):
        image = transform.apply(image if image.mode == transform.input_mode else image.convert(transform.input_mode))
        image.info = {}
    return image if image.mode == "RGB" else image.convert("RGB")


def from_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """An RGB image -> the same colours in the values of an RGB or grey `profile`, as RGB."""
    if profile and not _is_srgb(profile) and (transform := _transform(profile, back=True)):
        return transform.apply(image).convert("RGB")
    return image


@lru_cache(16)
def _transform(profile: bytes, back: bool = False) -> ImageCms.ImageCmsTransform | None:
    try:
        own = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        mode = _MODES[own.profile.xcolor_space]
        ends: tuple[Any, Any, str, str] = (_SRGB, own, "RGB", mode) if back else (own, _SRGB, mode, "RGB")
        return ImageCms.buildTransform(*ends, flags=ImageCms.Flags.NOCACHE)  # its cache is not safe among threads
    except (OSError, KeyError, UnicodeError, ImageCms.PyCMSError):
        return None


@lru_cache(16)
def _is_srgb(profile: bytes) -> bool:
    """There are many files of the sRGB profile. Applying one would only cost time, and round some values anew."""
    transform = _transform(profile)
    if not transform or transform.input_mode != "RGB":
        return False
    colours = np.mgrid[0:256:15, 0:256:15, 0:256:15].reshape(3, 1, -1).transpose(1, 2, 0)
    return bool(np.abs(np.asarray(transform.apply(Image.fromarray(colours.astype(np.uint8)))) - colours).max() <= 1)

"""Pictures with more than 8 bits a value. Their files seldom say which values are black and white."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO, Any, NamedTuple

import numpy as np
from PIL import Image

from . import colour
from .errors import UserError, caution

ANY = "any"  # the kind of a range that the user stated, which holds for every type of value
SLACK = 0.05  # as a share of a range: how far resampling may have pushed floats out of it
FILLED = 0.25  # the least share of a range that values must reach, for it to be taken as theirs
NARROW = 1 / 8  # of a range: values that span less of it lie on an offset, as a CT scan's may on 32,768
TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
REMEDY = "If that is wrong, state the values of black and white with --pixel-range LOW HIGH, or pixel_range in Python."


class Levels(NamedTuple):
    """The values of black and white, for pictures whose values are of one `kind`, such as uint16."""

    kind: str
    low: float
    high: float

    def holds(self, low: float, high: float) -> bool:
        slack = SLACK * (self.high - self.low) if self.kind.startswith("float") else 0
        return self.low - slack <= low and high <= self.high + slack

    def suits(self, kind: str, low: float, high: float) -> bool:
        """Whether it was stated, or is for this kind and nearly holds these values."""
        slack = SLACK * (self.high - self.low)
        return self.kind == ANY or (self.kind == kind and self.low - slack <= low and high <= self.high + slack)


def stated(pixel_range: Any) -> tuple[Levels, ...]:
    if pixel_range is None:
        return ()
    ends = list(pixel_range) if isinstance(pixel_range, Sequence | np.ndarray) else []
    if (
        len(ends) != 2
        or not all(isinstance(end, int | float | np.number) and -1e38 < end < 1e38 for end in ends)
        or ends[0] >= ends[1]
    ):
        raise UserError(f"--pixel-range must be two numbers, black and then a larger white, not {pixel_range!r}.")
    return (Levels(ANY, float(ends[0]), float(ends[1])),)


def is_stated(levels: Sequence[Levels]) -> bool:
    return any(each.kind == ANY for each in levels)


def guess(kind: str, low: float, high: float, offsets: bool = True) -> tuple[Levels, str | None]:
    """The usual range that values from `low` to `high` fill, or else their own; and, if it is in doubt, what to say.

    Without `offsets`, values that lie close together far from black are left so.
    """
    sure: list[tuple[float, float]] = [(0, 255), (0, 65535)]
    if kind.startswith("float"):
        sure, doubtful = [(0, 1), (-1, 1), *sure], []
    else:
        whole = np.iinfo(kind)
        sure = [*(sure if whole.bits > 16 else []), (0, whole.max), (whole.min, whole.max)]
        doubtful = [(0, 255), (0, 1023), (0, 4095)]
    for ends in [*sure, *doubtful]:
        levels = Levels(kind, *map(float, ends))
        filled = max(-low, high) >= FILLED * levels.high or levels.high == 1 or low == high
        if levels.holds(low, high) and filled:
            break
    else:
        levels = Levels(kind, min(low, 0.0), max(high, 0.0) if low == high else high)
    if offsets and levels.high != 1 and 0 < high - low < NARROW * (levels.high - levels.low):
        levels = Levels(kind, low, high)
    doubt = (
        f"These {kind} values run from {low:g} to {high:g}, and nothing says what white is, "
        f"so {levels.low:g} is taken for black and {levels.high:g} for white. {REMEDY}"
    )
    return levels, None if levels[1:] in sure else doubt


@dataclass(frozen=True)
class HighDepthImage:
    """`values` is H×W×1 or H×W×3, and `alpha` H×W uint8. `white` is given where the file states it."""

    values: np.ndarray
    alpha: np.ndarray | None = None
    white: float | None = None
    inverted: bool = False
    orientation: int = 1
    profile: bytes | None = None

    @classmethod
    def of(cls, array: np.ndarray, **known: Any) -> "HighDepthImage":
        """From H×W or H×W×C, where a second or fourth channel is opacity."""
        array = np.atleast_3d(array)
        if array.ndim != 3 or array.shape[2] > 4 or array.dtype.kind not in "iuf":
            raise ValueError(f"it holds {array.dtype} values of shape {array.shape}, not a grey or colour picture")
        if array.shape[2] % 2:
            return cls(array, **known)
        opaque = np.iinfo(array.dtype).max if array.dtype.kind != "f" else 1
        alpha = np.nan_to_num(array[..., -1] * (255.999 / opaque)).clip(0, 255).astype(np.uint8)
        return cls(array[..., :-1], alpha, **known)

    @property
    def kind(self) -> str:
        return "float" if self.values.dtype.kind == "f" else self.values.dtype.name

    def span(self) -> tuple[float, float]:
        return span(self.values)

    def levels(self, known: Sequence[Levels], quiet: bool = False) -> Levels:
        """A stated range, the file's own, one of `known` that holds these values, or else a guess."""
        low, high = self.span()
        suited = [each for each in known if each.suits(self.kind, low, high)]
        if self.white and not (suited and suited[0].kind == ANY):
            return Levels(self.kind, 0, self.white)
        if suited:
            return suited[0]
        found, doubt = guess(self.kind, low, high)
        if doubt and not quiet:
            caution(doubt)
        return found

    def eight_bit(self, levels: Levels) -> Image.Image:
        if self.values.shape[2] == 3 and levels == ("uint16", 0, 65535):
            pixels = (self.values >> 8).astype(np.uint8)  # as Pillow does
        else:
            scaled = self.values.astype(np.float32)
            scaled -= levels.low
            scaled *= 255 / (levels.high - levels.low)
            pixels = np.nan_to_num(scaled, copy=False).round(out=scaled).clip(0, 255, out=scaled).astype(np.uint8)
        pixels = 255 - pixels if self.inverted else pixels
        pixels = pixels if self.alpha is None else np.dstack([pixels, self.alpha])
        return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def span(values: np.ndarray) -> tuple[float, float]:
    """The least and greatest finite value."""
    low, high = float(values.min()), float(values.max())
    if math.isfinite(low + high):
        return low, high
    finite = values[np.isfinite(values)]
    return span(finite) if finite.size else (0.0, 0.0)


def may_be_high_depth(head: bytes) -> bool:
    """From a file's first 32 bytes: a TIFF, a JPEG 2000, or a PNG of 16 bits."""
    return head.startswith((*TIFF, b"\0\0\0\x0cjP", b"\xffO\xffQ")) or (head[1:4], head[24:25]) == (b"PNG", b"\x10")


def from_tiff(file: IO[bytes], most_pixels: int) -> HighDepthImage | None:
    """The first picture, or None if it is an ordinary one, which Pillow reads."""
    import tifffile

    with tifffile.TiffFile(file) as tiff:
        page = tiff.pages.first
        if str(page.dtype) in ("None", "bool", "uint8") or page.photometric > tifffile.PHOTOMETRIC.RGB:
            return None
        if page.imagewidth * page.imagelength > most_pixels or page.size > 4 * most_pixels:
            raise Image.DecompressionBombError
        array = page.asarray()
        return HighDepthImage.of(
            np.moveaxis(array, 0, -1) if page.axes == "SYX" else array,
            white=2**page.bitspersample - 1 if array.dtype.kind == "u" and page.bitspersample % 8 else None,
            inverted=page.photometric == tifffile.PHOTOMETRIC.MINISWHITE,
            orientation=int(page.tags.valueof("Orientation", 1)),
            profile=colour.fitting(page.iccprofile, "RGB" if page.samplesperpixel > 2 else "L"),
        )


def from_pillow(image: Image.Image, file: IO[bytes] | None, orientation: int) -> HighDepthImage | None:
    """Deep grey as Pillow gives it, and the 16-bit colour of a PNG, of which Pillow keeps only the high bytes."""
    if image.mode.startswith(("I", "F")):
        values = np.asarray(image)
        hidden = image.info.get("transparency")
        alpha = None if hidden is None else np.where(values == hidden, 0, 255).astype(np.uint8)
        white = 65535 if (image.mode, image.format) == ("I", "PPM") else None
        return HighDepthImage(np.atleast_3d(values), alpha, white, orientation=orientation)
    if file and image.format == "PNG":
        file.seek(0)
        if may_be_high_depth(file.read(32)):
            from imagecodecs import png_decode

            file.seek(0)
            return HighDepthImage.of(png_decode(file.read()), orientation=orientation)
    return None

"""The check after preparing: whether the pictures still show what their files hold, judged on a sample."""

import io
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import IO

import numpy as np
from PIL import Image

from ..base.bit_depth import TIFF, HighDepthImage
from ..base.images import ImageSource, Preprocessing, Stored, eight_bit

SAMPLE = 100
FAINT = 12  # of 255 levels: a difference that hardly shows
FEW_LEVELS = 24
ANIMATED = ("PNG", "GIF", "WEBP", "AVIF", "HEIF")  # a JPEG's further pictures are previews and gain maps


@dataclass(frozen=True)
class Look:
    """One picture as the model sees it, and as it might have seen it."""

    name: str
    pixels: np.ndarray
    others: dict[str, np.ndarray]  # small copies, each by the advice that would bring it
    more_pages: bool
    transparency: str | None  # what went wrong with it
    squeezed: np.ndarray | None  # some of its high-depth values, if they came out in few levels


def sampled(total: int) -> set[int]:
    return set(np.random.RandomState(0).permutation(total)[:SAMPLE].tolist())


def look(
    name: str,
    source: ImageSource | HighDepthImage,
    picture: Stored | HighDepthImage,
    image: Image.Image,
    pixels: np.ndarray,
    view: Preprocessing,
) -> Look:
    """`picture` is `source` as it was opened, `image` is that in RGB, and `pixels` that as prepared."""
    others = {}
    small = image.reduce(max(1, min(image.size) // 256))
    if view.channels == 1:
        others["Their colours are lost in grey. Train with --channels 3."] = Preprocessing(32).square(small)
    if view.box(*image.size) != (0, 0, *image.size):
        advice = "What they show lies outside the centre square. Train with --fit pad or --fit stretch."
        others[advice] = Preprocessing(32, crop=None).square(small)
    if min(image.size) > view.size:
        larger = replace(view, size=min(*small.size, 256, 4 * view.size))
        others["What they show is too fine for this size. Raise --image-size."] = larger.square(small)
    squeezed = _squeezed(picture, view) if isinstance(picture, HighDepthImage) else None
    transparency = _transparency(eight_bit(picture, view.levels, quiet=True).image)
    return Look(name, pixels, others, _has_more(source), transparency, squeezed)


def notices(looks: Sequence[Look]) -> list[str]:
    """What was lost, each with its likely cause and the remedy."""

    def some(found: list[Look], least: float) -> str | None:
        share = len(found) / max(1, len(looks))
        many = "All" if share == 1 else f"About {share:.0%}"
        return f"{many} of the pictures, such as {found[0].name}," if share >= least else None

    said = []
    if which := some([each for each in looks if each.more_pages], 0.1):
        said.append(
            f"{which} have further pages, frames or bands, and only the first picture in each file is read. "
            "To use the others, save each as a file of its own, or stack them in an .npy."
        )
    for cause in sorted({each.transparency for each in looks if each.transparency}):
        if which := some([each for each in looks if each.transparency == cause], 0.05):
            said.append(f"{which} {cause}")
    if which := some([each for each in looks if each.squeezed is not None], 0.25):
        low, high = np.percentile(np.concatenate([e.squeezed for e in looks if e.squeezed is not None]), [0.1, 99.9])
        said.append(
            f"{which} come out in {FEW_LEVELS} or fewer of 256 levels. An offset, padding or a few extreme values "
            f"may have set black and white. Most of their values lie within --pixel-range {_plain(low)} {_plain(high)}."
        )
    if said:
        return said
    flat = [each for each in looks if _flat([each.pixels])]
    if which := some(flat, 0.25):
        own = "So are their files. If they hold small numbers, as masks do, scale those to run from 0 to 255."
        return [f"{which} are nearly flat. {_advice(flat, _flat) or own}"]
    if len(looks) > 3 and _alike([each.pixels for each in looks]):
        own = "So are their files, which may be copies of one picture, such as a placeholder. Look at a few."
        return [f"The pictures are nearly all alike. {_advice(looks, _alike) or own}"]
    return []


def _flat(pictures: Sequence[np.ndarray]) -> bool:
    return bool(np.median([np.ptp(each) for each in pictures]) <= FAINT)


def _alike(pictures: Sequence[np.ndarray]) -> bool:
    stack = np.stack([each for each in pictures if each.shape == pictures[0].shape])
    usual = np.median(stack[:: max(1, len(stack) // 9)], 0)
    return bool(np.mean([np.abs(each - usual).max() <= FAINT for each in stack]) >= 0.9)


def _advice(looks: Sequence[Look], poor: Callable[[Sequence[np.ndarray]], bool]) -> str | None:
    """The first other way of preparing the pictures in which they are not `poor`."""
    for advice in dict.fromkeys(advice for each in looks for advice in each.others):
        if not poor([each.others[advice] for each in looks if advice in each.others]):
            return advice
    return None


def _has_more(source: ImageSource | HighDepthImage) -> bool:
    """Whether a file holds much besides its first picture."""
    if isinstance(source, HighDepthImage | Image.Image):
        return False
    # It has been read once, so an error here only means that there is nothing more to learn.
    with suppress(Exception), io.BytesIO(source) if isinstance(source, bytes) else open(source, "rb") as file:
        if file.read(4) in TIFF:
            return _more_in_tiff(file)
        with Image.open(file, formats=[kind for kind in ANIMATED if kind in Image.OPEN]) as image:
            return getattr(image, "is_animated", False)
    return False


def _more_in_tiff(file: IO[bytes]) -> bool:
    """Smaller pages are thumbnails, or the levels of a pyramid."""
    import tifffile

    file.seek(0)
    with tifffile.TiffFile(file) as tiff:
        first = tiff.pages.first
        unread = sum(kind == tifffile.EXTRASAMPLE.UNSPECIFIED for kind in first.extrasamples)
        pages = sum(page.size >= first.size for page in islice(tiff.pages, 4))
        return pages > 1 or tiff.series[0].size > first.size or unread >= first.samplesperpixel / 2


def _transparency(layer: Image.Image) -> str | None:
    if not layer.has_transparency_data:
        return None
    values = _thinned(np.asarray(layer.convert("RGBA"))).astype(np.float32)
    colour, opacity = values[..., :3], values[..., 3:] / 255
    if np.ptp(colour, (0, 1)).max() > FAINT and (opacity.max() < 0.25 or np.mean(abs(opacity - 0.5) < 0.45) > 0.5):
        return (
            "are nowhere opaque or mostly half transparent, and fade to white. If their last channel is no "
            "transparency, save them without it."
        )
    on_black = colour * opacity
    if (on_black + 255 * (1 - opacity)).std() < on_black.std() / 4:
        return (
            "hold their content in their transparency, which is laid over white and so hardly shows. Save them on a "
            "dark background, or save the transparency as a grey picture."
        )
    return None


def _squeezed(deep: HighDepthImage, view: Preprocessing) -> np.ndarray | None:
    part = HighDepthImage(_thinned(deep.values))
    levels = len(np.unique(np.asarray(part.eight_bit(deep.levels(view.levels, quiet=True)))))
    values = part.values[np.isfinite(part.values)]
    if levels > FEW_LEVELS or len(np.unique(values)) < 4 * levels:
        return None
    return values[(values.min() < values) & (values < values.max())].astype(float)  # without padding and hot pixels


def _thinned(values: np.ndarray) -> np.ndarray:
    """Some 256 of the rows and of the columns."""
    return values[:: max(1, len(values) // 256), :: max(1, values.shape[1] // 256)]


def _plain(number: float) -> str:
    """With no exponent, which after a minus sign would be taken for a flag."""
    return np.format_float_positional(number, 5, fractional=False, trim="-")

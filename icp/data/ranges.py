"""Black and white for a data set's pictures of more than 8 bits a value."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..base import bit_depth, pages
from ..base.bit_depth import HighDepthImage, Levels
from ..base.images import Preprocessing, UnreadableImage, open_image
from .table import Source

FEW_LEVELS = 24  # of 256: a picture that comes out in no more has lost its content
SAMPLE = 100  # pictures
SAMPLE_SIDE = 64  # rows and columns of each


def with_one_range(view: Preprocessing, sources: Iterable[Source]) -> tuple[Preprocessing, list[str]]:
    """Add black and white for each kind of high-depth value, from all the pictures, so that a dark one stays dark."""
    spans: dict[str, tuple[float, float]] = {}
    sample: list[HighDepthImage] = []
    step = 1
    count = 0
    for source in sources:
        picture = _high_depth(source, view)
        if picture is None:
            continue
        count += 1
        if picture.white:
            continue
        low, high = picture.span()
        earlier = spans.get(picture.kind, (low, high))
        spans[picture.kind] = min(low, earlier[0]), max(high, earlier[1])
        if count % step == 0:
            sample.append(_thinned(picture))
        if len(sample) == 2 * SAMPLE:
            sample = sample[1::2]
            step *= 2

    if not count and bit_depth.is_stated(view.levels):
        return view, ["--pixel-range has no effect on these pictures: none has more than 8 bits a value."]
    guesses = [
        bit_depth.guess(kind, *ends)
        for kind, ends in spans.items()
        if not any(known.suits(kind, *ends) for known in view.levels)
    ]
    levels = (*(each for each, _ in guesses), *view.levels)
    if guesses and (usual := _without_extremes(sample, levels)):
        notice = (
            f"Padding or a few extreme values lie far from the rest, so {usual.low:g} is taken for black and "
            f"{usual.high:g} for white. {bit_depth.REMEDY}"
        )
        return replace(view, levels=(usual,)), [notice]
    return replace(view, levels=levels), [doubt for _, doubt in guesses if doubt]


def _high_depth(source: Source, view: Preprocessing) -> HighDepthImage | None:
    if isinstance(source, UnreadableImage):
        return None
    with suppress(OSError, UnreadableImage):  # decoding names it
        if isinstance(source, pages.File):
            with pages.opened(source) as file:
                if not bit_depth.may_be_high_depth(file.read(32)):
                    return None
        picture = open_image(source, view.pages)
        if isinstance(picture, HighDepthImage):
            return picture
    return None


def _thinned(picture: HighDepthImage) -> HighDepthImage:
    down, across = (max(1, side // SAMPLE_SIDE) for side in picture.values.shape[:2])
    return HighDepthImage(picture.values[::down, ::across].copy())


def _without_extremes(sample: list[HighDepthImage], levels: tuple[Levels, ...]) -> Levels | None:
    """The range of the usual values, if `levels` would squeeze a quarter of the pictures into a few shades."""
    squeezed = 0
    usual = []
    for picture in sample:
        values = picture.values[np.isfinite(picture.values)]
        if not values.size:
            continue
        shades = len(np.unique(np.asarray(picture.eight_bit(picture.levels(levels, quiet=True)))))
        squeezed += shades <= FEW_LEVELS and len(np.unique(values)) >= 4 * shades
        usual.append(values[(values.min() < values) & (values < values.max())].astype(float))
    if not squeezed or squeezed < len(sample) / 4:
        return None
    # Each picture's own ends, so that a few hot pixels count for nothing while a bright picture still does.
    ends = np.array([np.percentile(values, [0.5, 99.5]) for values in usual if values.size])
    low, high = float(ends[:, 0].min()), float(ends[:, 1].max())
    widest = max(each.high - each.low for each in levels)
    return Levels(bit_depth.ANY, low, high) if 0 < high - low < widest / 4 else None

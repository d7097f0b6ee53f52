"""Decoding a stream of image files into the cache."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from PIL import Image

from ..base import bit_depth
from ..base.errors import UserError
from ..base.images import ImageSource, Preprocessing, UnreadableImage, open_image, render
from .cache import Write
from .progress import bar, in_threads
from .splits import READING

Named = tuple[str, ImageSource | bit_depth.HighDepthImage]
MUCH = 0.4  # of a picture: a centre square that discards more is worth a notice, if a tenth of the pictures lose it


class Decoded(NamedTuple):
    """`kept` masks the readable images, and `keys` has a uint64 for each of those, which follows its pixels alone."""

    kept: np.ndarray
    keys: np.ndarray
    notices: list[str]


class _Picture(NamedTuple):
    pixels: np.ndarray
    key: int
    outside: float  # the share of the frame that lies outside its largest square


def decode(
    images: Iterable[Named], total: int, preprocessing: Preprocessing, write: Write, reading: int = READING
) -> Decoded:
    """Write every readable image, and name each of the others in a notice."""

    def work(chunk: list[Named]) -> list[_Picture | str]:
        results: list[_Picture | str] = []
        for name, source in chunk:
            try:
                results.append(_prepare(source, preprocessing, srgb=reading > 2))
            except UnreadableImage as error:
                results.append(f"Skipped {name}: {error.cause}.")
        return results

    stream = iter(images)
    chunks = iter(lambda: list(islice(stream, 16)), [])
    kept, keys, outside, notices = [], [], [], []
    with bar("Decoding images", total) as progress:
        # Each thread may hold a few copies of a 50-megapixel photo, hence no more than eight.
        for results in in_threads(work, chunks, most=8):
            for result in results:
                kept.append(not isinstance(result, str))
                if isinstance(result, str):
                    notices.append(result)
                else:
                    write(result.pixels[None])
                    keys.append(result.key)
                    outside.append(result.outside)
            progress.update(len(results))
    if not any(kept):
        raise UserError(" ".join([f"None of the {total:,} images could be read.", *notices[:3]]))
    cut = [share for share in outside if share > MUCH]
    if preprocessing.fit == "crop" and len(cut) >= len(outside) / 10:
        notices.append(
            f"The centre crop discards {np.mean(cut):.0%} of each of {len(cut):,} of the {len(outside):,} pictures. "
            "To keep the whole frame, train with --fit pad or --fit stretch."
        )
    return Decoded(np.array(kept), np.array(keys, np.uint64), notices)


def with_one_range(
    preprocessing: Preprocessing, images: Iterable[ImageSource | bit_depth.HighDepthImage]
) -> tuple[Preprocessing, list[str]]:
    """Adds black and white for each kind of high-depth value, from all of `images`, so that a dark one stays dark."""
    spans: dict[str, tuple[float, float]] = {}
    for source in images:
        with suppress(UnreadableImage):  # decoding names it
            picture = source if isinstance(source, bit_depth.HighDepthImage) else open_image(source)
            if isinstance(picture, bit_depth.HighDepthImage) and not picture.white:
                lows, highs = zip(own := picture.span(), spans.get(picture.kind, own), strict=True)
                spans[picture.kind] = min(lows), max(highs)
    known = preprocessing.levels
    found = [
        bit_depth.guess(kind, *ends) for kind, ends in spans.items() if not any(k.suits(kind, *ends) for k in known)
    ]
    levels = (*(each for each, _ in found), *known)
    return replace(preprocessing, levels=levels), [doubt for _, doubt in found if doubt]


def _prepare(source: ImageSource | bit_depth.HighDepthImage, preprocessing: Preprocessing, srgb: bool) -> _Picture:
    picture = source if isinstance(source, bit_depth.HighDepthImage) else open_image(source)
    image = render(picture, preprocessing.levels, srgb=srgb)
    # A key follows the file's own values: not the range of the other files, and not a colour engine's rounding.
    plain = not (isinstance(picture, bit_depth.HighDepthImage) or picture.profile)
    alone = image if plain else render(picture, (), quiet=True, srgb=False)
    return _Picture(preprocessing.square(image), _key(alone), 1 - min(image.size) / max(image.size))


def _key(image: Image.Image) -> int:
    digest = hashlib.sha256(repr(image.size).encode())
    digest.update(image.tobytes())
    return int.from_bytes(digest.digest()[:8])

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
from ..base.images import ImageSource, Preprocessing, Stored, UnreadableImage, open_image, render
from . import losses
from .cache import Write, will_write
from .progress import bar, in_threads
from .splits import READING

Named = tuple[str, ImageSource | bit_depth.HighDepthImage | UnreadableImage]
MUCH = 0.4  # of a picture: a centre square that discards more is worth a notice, if a tenth of the pictures lose it


class Decoded(NamedTuple):
    """`kept` masks the readable images, and `keys` has a uint64 for each of those, which follows its pixels alone.

    If content was `lost` in reading, pictures that came out the same need not be copies.
    """

    kept: np.ndarray
    keys: np.ndarray
    notices: list[str]
    lost: bool


class _Picture(NamedTuple):
    pixels: np.ndarray
    key: int
    outside: float  # the share of the frame that lies outside its largest square
    look: losses.Look | None


def decode(
    images: Iterable[Named], total: int, preprocessing: Preprocessing, write: Write, reading: int = READING
) -> Decoded:
    """Write every readable image, and name each of the others in a notice."""
    if not will_write(write, total, preprocessing.size**2 * preprocessing.channels):
        return Decoded(np.ones(total, bool), np.random.default_rng(0).integers(0, 2**64, total, np.uint64), [], False)
    sample = losses.sampled(total)

    def work(chunk: list[tuple[int, Named]]) -> list[_Picture | str]:
        results: list[_Picture | str] = []
        for row, (name, source) in chunk:
            try:
                results.append(_prepare(name, source, preprocessing, reading, row in sample))
            except UnreadableImage as error:
                results.append(f"Skipped {name}: {error.cause}.")
        return results

    stream = enumerate(images)
    chunks = iter(lambda: list(islice(stream, 16)), [])
    kept, keys, outside, looks, notices = [], [], [], [], []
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
                    looks += [result.look] if result.look else []
            progress.update(len(results))
    if not any(kept):
        raise UserError(" ".join([f"None of the {total:,} images could be read.", *notices[:3]]))
    cut = [share for share in outside if share > MUCH]
    if preprocessing.fit == "crop" and len(cut) >= len(outside) / 10:
        notices.append(
            f"The centre crop discards {np.mean(cut):.0%} of each of {len(cut):,} of the {len(outside):,} pictures. "
            "To keep the whole frame, train with --fit pad or --fit stretch."
        )
    lost = losses.notices(looks)
    return Decoded(np.array(kept), np.array(keys, np.uint64), notices + lost, bool(lost))


def with_one_range(
    preprocessing: Preprocessing, images: Iterable[ImageSource | bit_depth.HighDepthImage], reading: int
) -> tuple[Preprocessing, list[str]]:
    """Adds black and white for each kind of high-depth value, from all of `images`, so that a dark one stays dark."""
    spans: dict[str, tuple[float, float]] = {}
    deep = False
    for source in images:
        with suppress(UnreadableImage):  # decoding names it
            picture = source if isinstance(source, bit_depth.HighDepthImage) else open_image(source)
            deep |= isinstance(picture, bit_depth.HighDepthImage)
            if isinstance(picture, bit_depth.HighDepthImage) and not picture.white:
                lows, highs = zip(own := picture.span(), spans.get(picture.kind, own), strict=True)
                spans[picture.kind] = min(lows), max(highs)
    known = preprocessing.levels
    found = [
        bit_depth.guess(kind, *ends, offsets=reading > 2)
        for kind, ends in spans.items()
        if not any(k.suits(kind, *ends) for k in known)
    ]
    if not deep and any(each.kind == bit_depth.ANY for each in known):
        return preprocessing, ["--pixel-range has no effect on these pictures: none has more than 8 bits a value."]
    levels = (*(each for each, _ in found), *known)
    return replace(preprocessing, levels=levels), [doubt for _, doubt in found if doubt]


def _prepare(
    name: str,
    source: ImageSource | bit_depth.HighDepthImage | UnreadableImage,
    preprocessing: Preprocessing,
    reading: int,
    sampled: bool,
) -> _Picture:
    if isinstance(source, UnreadableImage):
        raise source
    picture = source if isinstance(source, bit_depth.HighDepthImage) else open_image(source)
    image = render(picture, preprocessing.levels, srgb=reading > 2)
    pixels = preprocessing.square(image)
    look = losses.look(name, source, picture, image, pixels, preprocessing) if sampled else None
    return _Picture(pixels, _key(picture, image, reading), 1 - min(image.size) / max(image.size), look)


def _key(picture: Stored | bit_depth.HighDepthImage, image: Image.Image, reading: int) -> int:
    """It follows the file's own values: not the range of the other files, and not a colour engine's rounding."""
    if isinstance(picture, bit_depth.HighDepthImage):
        levels, _ = bit_depth.guess(picture.kind, *picture.span(), offsets=False)
        image = render(picture, (levels,), srgb=False)
        shades = image.getcolors(losses.FEW_LEVELS) if reading > 2 else None
        if shades and len(np.unique(picture.values)) > 3 * len(shades):  # 8 bits could not tell it from the others
            return _hash(image.size, picture.values.astype(float).tobytes())
    elif picture.profile:
        image = render(picture, (), srgb=False)
    return _hash(image.size, image.tobytes())


def _hash(size: tuple[int, int], content: bytes) -> int:
    digest = hashlib.sha256(repr(size).encode())
    digest.update(content)
    return int.from_bytes(digest.digest()[:8])

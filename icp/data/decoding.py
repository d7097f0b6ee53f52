"""Decoding a stream of image files into the cache."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from PIL import Image

from ..base import bit_depth
from ..base.errors import UserError
from ..base.images import Picture, Preprocessing, Stored, UnreadableImage, eight_bit, open_image, render
from .backgrounds import vanishes
from .cache import Write, will_write
from .near_copies import sketch
from .progress import bar, in_threads
from .ranges import FEW_LEVELS
from .table import Source

Named = tuple[str, Source]


class Decoded(NamedTuple):
    """`kept` masks the readable images, and `keys` has a uint64 for each of those, which follows its pixels alone."""

    kept: np.ndarray
    keys: np.ndarray
    notices: list[str]


class _Prepared(NamedTuple):
    pixels: np.ndarray
    key: int
    sketch: bytes


def decode(
    images: Iterable[Named],
    total: int,
    preprocessing: Preprocessing,
    write: Write,
    sketches: bytearray | None = None,
) -> Decoded:
    """Write every readable image, and name each of the others in a notice. `sketches` gets the sketch of each."""
    if not will_write(write, total, preprocessing.size**2 * preprocessing.channels):
        return Decoded(np.ones(total, bool), np.random.default_rng(0).integers(0, 2**64, total, np.uint64), [])

    def prepare(name: str, source: Source) -> _Prepared | str:
        try:
            if isinstance(source, UnreadableImage):
                raise source
            picture = open_image(source, preprocessing.pages)
        except UnreadableImage as error:
            return f"Skipped {name}: {error.cause}."
        image = preprocessing.render(picture)
        small = b"" if sketches is None else sketch(image)
        return _Prepared(preprocessing.square(image), _key(picture, image, preprocessing), small)

    def work(chunk: list[Named]) -> list[_Prepared | str]:
        return [prepare(name, source) for name, source in chunk]

    stream = iter(images)
    chunks = iter(lambda: list(islice(stream, 16)), [])
    kept, keys, notices = [], [], []
    with bar("Decoding images", total) as progress:
        # Each thread may hold a few copies of a 50-megapixel photo, hence no more than eight.
        for results in in_threads(work, chunks, most=8):
            for result in results:
                kept.append(not isinstance(result, str))
                if isinstance(result, str):
                    notices.append(result)
                    continue
                write(result.pixels[None])
                keys.append(result.key)
                if sketches is not None:
                    sketches += result.sketch
            progress.update(len(results))
    if not any(kept):
        raise UserError(" ".join([f"None of the {total:,} images could be read.", *notices[:3]]))
    return Decoded(np.array(kept), np.array(keys, np.uint64), notices)


def _key(picture: Picture, image: Image.Image, view: Preprocessing) -> int:
    """A hash of the file's own values over white. Models store these, so it must never change.

    It does not follow the range of the other files, nor a colour engine's rounding. `image` is `picture` as rendered.
    """
    if isinstance(picture, bit_depth.HighDepthImage):
        levels, _ = bit_depth.guess(picture.kind, *picture.span(), offsets=False)
        stored = eight_bit(replace(picture, profile=None), (levels,))
        image = render(stored, ())
        shades = image.getcolors(FEW_LEVELS)
        if shades and len(np.unique(picture.values)) > 3 * len(shades):  # 8 bits could not tell it from the others
            return _hash(image.size, picture.values.astype(float).tobytes())
    else:
        stored = Stored(picture.signal or picture.image)
        if picture.profile or picture.signal or view.background != "white":
            image = render(stored, ())
    if view.background != "white" and vanishes(stored.image, "white"):
        return _hash(image.size, stored.image.tobytes())
    return _hash(image.size, image.tobytes())


def _hash(size: tuple[int, int], content: bytes) -> int:
    digest = hashlib.sha256(repr(size).encode())
    digest.update(content)
    return int.from_bytes(digest.digest()[:8])

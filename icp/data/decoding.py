"""Decoding a stream of image files into the cache."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from ..base.errors import UserError
from ..base.images import ImageSource, Preprocessing, UnreadableImage
from .cache import Write
from .progress import bar, in_threads

Named = tuple[str, ImageSource]


def decode(
    images: Iterable[Named], total: int, preprocessing: Preprocessing, write: Write
) -> tuple[np.ndarray, list[str]]:
    """Write every readable image. Returns a mask of those, and a notice naming each of the others."""

    def work(chunk: list[Named]) -> list[np.ndarray | str]:
        results: list[np.ndarray | str] = []
        for name, source in chunk:
            try:
                results.append(preprocessing(source))
            except UnreadableImage as error:
                results.append(f"Skipped {name}: {error.cause}.")
        return results

    stream = iter(images)
    chunks = iter(lambda: list(islice(stream, 16)), [])
    kept, notices = [], []
    with bar("Decoding images", total) as progress:
        # Each thread may hold a few copies of a 50-megapixel photo, hence no more than eight.
        for results in in_threads(work, chunks, most=8):
            for result in results:
                kept.append(not isinstance(result, str))
                if isinstance(result, str):
                    notices.append(result)
                else:
                    write(result[None])
            progress.update(len(results))
    if not any(kept):
        raise UserError(" ".join([f"None of the {total:,} images could be read.", *notices[:3]]))
    return np.array(kept), notices

"""Files that hold several pictures: the pages or bands of a TIFF stack, and the frames of an animation."""

import io
import os
from collections.abc import Iterator
from typing import IO, Literal

import numpy as np
from PIL import Image, ImageSequence, UnidentifiedImageError

from .bit_depth import TIFF

Pages = Literal["first", "mean", "max"]
File = str | os.PathLike | bytes

ANIMATED = ("PNG", "GIF", "WEBP", "AVIF", "HEIF")  # a JPEG's further pictures are previews and gain maps


def opened(source: File) -> IO[bytes]:
    return io.BytesIO(source) if isinstance(source, bytes) else open(source, "rb")


def is_tiff(source: File) -> bool:
    with opened(source) as file:
        return file.read(4) in TIFF


def count(source: File | Image.Image) -> int:
    """The number of full-size pages or frames. A PIL image is the one frame that it is at."""
    if isinstance(source, Image.Image):
        return 1
    return max(1, sum(1 for _ in each_page(source)))


def each_page(source: File) -> Iterator[np.ndarray]:
    """H×W×C with the file's own values, or nothing for a file of one picture. Smaller pages are previews."""
    with opened(source) as file:
        if is_tiff(source):
            yield from _of_tiff(file)
        else:
            yield from _of_animation(file, ANIMATED)


def combine(source: File, how: Pages) -> np.ndarray | None:
    """H×W×C: the mean or the greatest value at each place, or None for a file of one picture."""
    pages = each_page(source)
    first = next(pages, None)
    if first is None:
        return None
    result = first.astype(np.float64)
    total = 1
    for page in pages:
        result = result + page if how == "mean" else np.maximum(result, page)
        total += 1
    if how == "mean":
        result /= total
    return (result if first.dtype.kind == "f" else result.round()).astype(first.dtype)


def _of_tiff(file: IO[bytes]) -> Iterator[np.ndarray]:
    import tifffile

    with tifffile.TiffFile(file) as tiff:
        first = tiff.pages.first
        is_grey = first.photometric == tifffile.PHOTOMETRIC.MINISBLACK
        if str(first.dtype) == "bool" or not (is_grey or first.photometric == tifffile.PHOTOMETRIC.RGB):
            file.seek(0)
            yield from _of_animation(file, ("TIFF",))
            return
        has_bands = is_grey and tifffile.EXTRASAMPLE.UNSPECIFIED in first.extrasamples
        pages = [page for page in tiff.pages if page.shape == first.shape]
        if len(pages) == 1 and not has_bands:
            return
        for page in pages:
            values = page.asarray()
            values = np.moveaxis(values, 0, -1) if first.axes == "SYX" else np.atleast_3d(values)
            yield from np.split(values, values.shape[2], 2) if has_bands else [values]


def _of_animation(file: IO[bytes], formats: tuple[str, ...]) -> Iterator[np.ndarray]:
    try:
        image = Image.open(file, formats=[kind for kind in formats if kind in Image.OPEN])
    except UnidentifiedImageError:
        return
    with image:
        if not getattr(image, "is_animated", False):
            return
        size = image.size
        mode = "RGBA" if image.has_transparency_data else "RGB"
        for frame in ImageSequence.Iterator(image):
            if frame.size == size:
                yield np.asarray(frame.convert(mode))

"""How close reconstructions are to their images."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import ArrayLike

from ..base.errors import UserError
from . import arrays

WINDOW = 7  # these three are scikit-image's defaults
C1, C2 = 0.01**2, 0.03**2
ROUNDING = 1e-3  # resampling may step just outside [0, 1]
AT_ONCE = 2**15  # pixels, so that all the passes over them stay in the cache
CLOSE = 0.02  # the variance of two planes' difference up to which float32 stays well within 1e-5
THREADS = min(4, os.cpu_count() or 1)  # more would only wait for the interpreter


def mse(a: ArrayLike, b: ArrayLike) -> np.ndarray:
    """Two N×C×H×W batches in [0, 1] -> N squared errors, each a mean over channels and pixels."""
    a, b = _batches(a, b)
    return np.array([np.square(x.astype(np.float64) - y).mean() for x, y in zip(a, b, strict=True)])


def ssim(a: ArrayLike, b: ArrayLike) -> np.ndarray:
    """Two N×C×H×W batches in [0, 1] -> N structural similarities (Wang et al., 2004), with scikit-image's defaults."""
    a, b = _batches(a, b)
    if min(a.shape[2:]) < WINDOW:
        raise UserError(f"SSIM needs N×C×H×W images of at least {WINDOW}×{WINDOW} pixels, but the shape is {a.shape}.")
    shares = max(1, min(THREADS, len(a), a.size // (4 * AT_ONCE)))
    with ThreadPoolExecutor(shares) as pool:
        return np.concatenate(list(pool.map(_in_chunks, np.array_split(a, shares), np.array_split(b, shares))))


def _in_chunks(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    count, channels, height, width = a.shape
    found, step = np.empty((count, channels)), max(1, AT_ONCE // (height * width))
    apart = np.subtract(a[..., ::5, ::3], b[..., ::5, ::3], dtype=np.float32).var((2, 3)).max()
    work = np.zeros((3, 4, min(step, count), height, width), np.float32 if apart < CLOSE else np.float64)
    for start in range(0, count, step):
        for channel in range(channels):
            x, y = a[start : start + step, channel], b[start : start + step, channel]
            found[start : start + step, channel] = _similarity(x, y, work)[: len(x)]
    return found.mean(1)


def _similarity(x: np.ndarray, y: np.ndarray, work: np.ndarray) -> np.ndarray:
    """Of N×H×W planes, from the windows' sums of s = x + y, of d = x − y, and of their squares.

    SSIM is (1 − 2 mean(d)² / (mean(s)² + mean(d)² + 2 C1)) (1 − 2 var(d) / (var(s) + var(d) + 2 C2)). In this form, and
    around each plane's mean, float32 is enough for pictures that are close.
    """
    maps, area = work[0], WINDOW**2
    np.add(x, y, out=maps[0, : len(x)], dtype=work.dtype)
    np.subtract(x, y, out=maps[1, : len(x)], dtype=work.dtype)
    centres = maps[:2, :, ::3].mean((2, 3), keepdims=True)
    maps[:2] -= centres
    np.square(maps[:2], out=maps[2:])
    flat = work.reshape(3, -1)
    for stride in (1, x.shape[2]):
        _sum_seven(flat[0], flat[1], flat[2], stride)
    sums, spreads, squares = maps[:2], maps[2:], work[1, :2]
    spreads *= area
    spreads -= np.square(sums, out=squares)
    sums += area * centres
    np.square(sums, out=sums)
    totals, differences = maps[::2], maps[1::2]
    totals += differences
    totals += np.array([2 * C1 * area**2, 2 * C2 * area * (area - 1)], work.dtype).reshape(2, 1, 1, 1)
    with np.errstate(all="ignore"):  # in the margins, whose windows run into the next row or plane
        differences /= totals
        differences -= 0.5
        np.multiply(differences[0], differences[1], out=totals[0])
    similarity = 4 * totals[0, :, : 1 - WINDOW, : 1 - WINDOW].mean((1, 2))
    maps[:, len(x) :] = 0
    return similarity


def _sum_seven(values: np.ndarray, pairs: np.ndarray, fours: np.ndarray, stride: int) -> None:
    """Replace each value with the sum of seven, `stride` apart, from it onwards. The last few are left as they are."""
    end = len(values) - 6 * stride
    np.add(values[:-stride], values[stride:], out=pairs[:-stride])
    np.add(pairs[:end], pairs[2 * stride :][:end], out=fours[:end])
    threes = pairs[4 * stride :][:end]
    threes += values[6 * stride :]
    np.add(fours[:end], threes, out=values[:end])


def _batches(a: ArrayLike, b: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    a, b = arrays.numbers(a, "a", "N×C×H×W"), arrays.numbers(b, "b", "N×C×H×W")
    if a.shape != b.shape:
        raise UserError(f"The two batches must have the same shape, but have {a.shape} and {b.shape}.")
    for batch in (a, b):
        low, high = float(batch.min()), float(batch.max())
        if not -ROUNDING <= low <= high <= 1 + ROUNDING:  # also true of NaN
            raise UserError(
                f"Images must lie in [0, 1], but these run from {low:g} to {high:g}. "
                "Divide bytes by 255, and clamp a decoder's output."
            )
    return a, b

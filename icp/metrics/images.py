"""How close reconstructions are to their images."""

import numpy as np
from numpy.typing import ArrayLike

from ..base.errors import UserError
from . import arrays

WINDOW = 7  # scikit-image's default
ROUNDING = 1e-3  # resampling may step just outside [0, 1]


def mse(a: ArrayLike, b: ArrayLike) -> np.ndarray:
    """Two N×C×H×W batches in [0, 1] -> N squared errors, each a mean over channels and pixels."""
    a, b = _batches(a, b)
    return np.array([np.square(x.astype(np.float64) - y).mean() for x, y in zip(a, b, strict=True)])


def ssim(a: ArrayLike, b: ArrayLike) -> np.ndarray:
    """Two N×C×H×W batches in [0, 1] -> N structural similarities (Wang et al., 2004), with scikit-image's defaults."""
    from skimage.metrics import structural_similarity

    a, b = _batches(a, b)
    if min(a.shape[2:]) < WINDOW:
        raise UserError(f"SSIM needs N×C×H×W images of at least {WINDOW}×{WINDOW} pixels, but the shape is {a.shape}.")
    pairs = ((x.astype(np.float64), y.astype(np.float64)) for x, y in zip(a, b, strict=True))
    return np.array([structural_similarity(x, y, data_range=1, channel_axis=0) for x, y in pairs])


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

"""How many of a part's dimensions are really in use."""

import numpy as np
from numpy.typing import ArrayLike

from . import arrays
from .mixture import entropy

ACTIVE_VARIANCE = 0.01


def singular_values(codes: ArrayLike) -> np.ndarray:
    """N×D -> the min(N, D) standard deviations along the principal axes, largest first."""
    codes = arrays.centred(arrays.matrix(codes, "codes"))
    return np.linalg.svd(codes, compute_uv=False) / np.sqrt(len(codes))


def effective_rank(codes: ArrayLike) -> float:
    """N×D -> exp of the entropy of the normalised singular values (Roy and Vetterli, 2007); 0 for constant codes."""
    rows, width = arrays.matrix(codes, "codes").shape
    arrays.enough_rows("the effective rank", rows, 2 * width, "reads too low")
    values = singular_values(codes)
    return float(np.exp(entropy(values))) if values.any() else 0.0


def active_dimensions(codes: ArrayLike) -> int:
    """N×D -> how many dimensions have a variance above 0.01 (Burda et al., 2016)."""
    return int((arrays.matrix(codes, "codes").var(axis=0) > ACTIVE_VARIANCE).sum())

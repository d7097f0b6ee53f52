"""How many of a part's dimensions are really in use."""

import numpy as np
from numpy.typing import ArrayLike

from . import arrays
from .mixture import entropy

ACTIVE_VARIANCE = 0.01
FAINT = 1e-3  # codes whose spread is this share of their size are all alike
FEW_DIRECTIONS = 1 / 25  # of those that the codes could use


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


def collapse(codes: ArrayLike, std: ArrayLike) -> str | None:
    """The kind of collapse in N×D posteriors and its evidence, in words, or None if there is none."""
    codes, std = arrays.posteriors(codes, std)
    values = singular_values(codes)
    spread, size, noise = np.linalg.norm(values), *(np.linalg.norm(each) / len(codes) ** 0.5 for each in (codes, std))
    if spread <= FAINT * size:
        return "complete collapse, in which every image gets the same code"
    if values[0] < noise / codes.shape[1] ** 0.5:
        return "posterior collapse, in which the bottleneck's noise drowns the code"
    if (rank := np.exp(entropy(values))) < max(FEW_DIRECTIONS * len(values), 1.5 * (len(values) >= 8)):
        return f"dimensional collapse, in which {codes.shape[1]} dimensions have an effective rank of {rank:.1f}"
    return None

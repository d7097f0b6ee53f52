"""Mutual information between each dimension and each known factor, and the two MIGs that come from it."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from ..base.errors import UserError
from . import arrays
from .mixture import entropy, posterior_information

BINS = 20
CHANCE = 0.05  # the most that shuffled factors may score, for a sample to count as large enough
LARGE = 20_000  # rows from which that is taken for granted


def mig(mean: ArrayLike, std: ArrayLike, factors: ArrayLike) -> float:
    """The mutual information gap of Gaussian posteriors (Chen et al., 2018), in [0, 1].

    `mean` and `std` are N×D, and `factors` is N×K. Every column of `factors` is scored.
    """
    if std is None:
        raise UserError("mig needs the posteriors' std. Score codes that have none with mig_binned.")
    return gap(information_matrix(mean, factors, std))


def mig_binned(codes: ArrayLike, factors: ArrayLike) -> float:
    """The mutual information gap of N×D codes in 20 bins (Locatello et al., 2019). Not comparable with `mig`."""
    return gap(information_matrix(codes, factors))


def information_matrix(codes: ArrayLike, factors: ArrayLike, std: ArrayLike | None = None) -> np.ndarray:
    """K×D in [0, 1]: I(code j; factor k) / H(factor k), for N×D `codes` and N×K `factors`.

    With `std`, the codes are the means of Gaussian posteriors. Without it, they are cut into 20 equal bins.
    It warns if the rows are so few that unrelated factors would score too.
    """
    shares = unchecked_matrix(codes, factors, std)
    classes = arrays.factor_classes(factors)
    if len(classes) < LARGE:
        chance = unchecked_matrix(codes, np.random.default_rng(0).permutation(classes), std).max()
        if chance > CHANCE:
            detail = f"with the factors shuffled, a dimension still scores {chance:.2f}. Score more"
            warnings.warn(arrays.TooFew(len(classes), "mutual information and MIG", detail), stacklevel=2)
    return shares


def unchecked_matrix(codes: ArrayLike, factors: ArrayLike, std: ArrayLike | None = None) -> np.ndarray:
    """`information_matrix`, for a caller that allows for chance itself."""
    if std is None:
        codes = arrays.matrix(codes, "codes")
    else:
        codes, std = arrays.posteriors(codes, std)
    classes = arrays.factor_classes(factors)
    arrays.same_rows(codes=codes, factors=classes)
    shares = _binned_information(codes, classes) if std is None else posterior_information(codes, std, classes)
    return shares.clip(0, 1)


def gap(matrix: ArrayLike) -> float:
    """The mean over the rows of a K×D information matrix of largest minus second largest (0 when D is 1)."""
    ranked = np.sort(arrays.matrix(matrix, "matrix", "K×D"), axis=1)
    second = ranked[:, -2] if ranked.shape[1] > 1 else 0
    return float(np.mean(ranked[:, -1] - second))


def _binned_information(codes: np.ndarray, classes: np.ndarray) -> np.ndarray:
    factors = np.ascontiguousarray(classes.T)
    shares = np.empty((len(factors), codes.shape[1]))
    for j, column in enumerate(codes.T):
        bins = np.digitize(column, np.linspace(column.min(), column.max(), BINS + 1)[1:-1])
        for k, factor in enumerate(factors):
            joint = np.bincount(factor * BINS + bins, minlength=(factor.max() + 1) * BINS).reshape(-1, BINS)
            total = entropy(joint.sum(axis=1))
            shares[k, j] = (total + entropy(joint.sum(axis=0)) - entropy(joint.ravel())) / total
    return shares

"""SAP and modularity: how well each dimension alone tells each factor."""

import numpy as np
from numpy.typing import ArrayLike

from ..base.errors import UserError
from . import arrays
from .information import gap, information_matrix
from .mixture import entropy


def sap(codes: ArrayLike, factors: ArrayLike) -> float:
    """Separated attribute predictability (Kumar et al., 2018) of N×D `codes` for N×K `factors`, in [0, 1].

    For each factor, the R² of a line through its best dimension, less that through its second best. The factors'
    values count as amounts, so classes that have no order score low.
    """
    codes, values = arrays.matrix(codes, "codes"), arrays.varied(factors)
    arrays.same_rows(3, codes=codes, factors=values)
    arrays.enough_rows("SAP", len(codes), 100, "is mostly noise")
    correlations = arrays.standardised(values.astype(float)).T @ arrays.standardised(codes) / len(codes)
    return gap(np.square(correlations).clip(max=1))


def modularity(codes: ArrayLike, factors: ArrayLike) -> float:
    """How far each of the N×D `codes` tells of one of the N×K `factors` only (Ridgeway and Mozer, 2018), in [0, 1].

    A dimension that tells nothing, such as a constant one, counts as 0.
    """
    classes = arrays.factor_classes(factors)
    if classes.shape[1] < 2:
        raise UserError("Modularity compares factors with each other, so it needs two or more.")
    return modularity_of(information_matrix(codes, classes), classes)


def modularity_of(shares: np.ndarray, classes: np.ndarray) -> float:
    """From the K×D information matrix of N×K classes, whose rows are shares of each factor's entropy."""
    squares = np.square(shares * np.array([entropy(np.bincount(factor)) for factor in classes.T])[:, None])
    best = squares.max(0)
    told = best > 1e-18
    others = (squares.sum(0) - best)[told] / (best[told] * (len(squares) - 1))
    return float((1 - others).clip(0, 1).sum() / len(best))

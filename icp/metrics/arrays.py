"""Turning a caller's arrays, lists and tensors into checked NumPy arrays."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..base.errors import Caution, UserError

MOST_LEVELS, FACTOR_BINS = 50, 10


def numbers(values: Any, name: str, shape: str) -> np.ndarray:
    """`values` as a non-empty real array with as many axes as `shape`, such as "N×D", names."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        if values.is_floating_point() and values.element_size() < 4:
            values = values.float()  # NumPy has no bfloat16
    try:
        array = np.asarray(values)
    except (ValueError, TypeError, RuntimeError) as error:
        raise UserError(f"{name} must be one {shape} array of numbers: {error}") from error
    if array.dtype.kind not in "biuf":
        raise UserError(f"{name} must hold real numbers, not {array.dtype}.")
    if array.ndim != len(shape.split("×")) or array.size == 0:
        raise UserError(f"{name} must be a non-empty {shape} array, but its shape is {array.shape}.")
    return array


def matrix(values: ArrayLike, name: str, shape: str = "N×D") -> np.ndarray:
    """`values` as a finite float64 array, which may be the caller's own: do not write to it."""
    array = numbers(values, name, shape).astype(np.float64, copy=False)
    if not np.isfinite(array).all():
        raise UserError(f"{name} holds NaN or infinity. Check that the model has not diverged.")
    return array


def integers(values: ArrayLike, name: str, shape: str) -> np.ndarray:
    array = numbers(values, name, shape)
    if array.dtype.kind == "f" and not (np.isfinite(array) & (array == np.round(array))).all():
        raise UserError(f"{name} must hold integers. Number the distinct values.")
    return array


def same_rows(minimum: int = 1, /, **arrays: np.ndarray) -> None:
    names = " and ".join(arrays)
    counts = [len(array) for array in arrays.values()]
    if len(set(counts)) > 1:
        raise UserError(f"{names} must have one row for each example, but have {' and '.join(map(str, counts))} rows.")
    if counts[0] < minimum:
        raise UserError(f"{names} need at least {minimum} rows, but have {counts[0]}. Score more examples.")


class TooFew(Caution):
    def __init__(self, rows: int, metric: str, detail: str) -> None:
        super().__init__(f"{rows:,} examples are too few for {metric}: {detail}.")
        self.metric = metric


def enough_rows(metric: str, rows: int, wanted: int, effect: str) -> None:
    if rows < wanted:
        warnings.warn(TooFew(rows, metric, f"it {effect}. Score {wanted:,} or more"), stacklevel=3)


def posteriors(mean: ArrayLike, std: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    mean, std = matrix(mean, "mean"), matrix(std, "std")
    if mean.shape != std.shape:
        raise UserError(f"mean and std must have the same shape, but have {mean.shape} and {std.shape}.")
    if (std < 0).any():
        raise UserError("std holds negative values. If it is a log-variance, pass exp(log_variance / 2).")
    return mean, std


def varied(factors: ArrayLike) -> np.ndarray:
    """N×K finite numbers, with no constant column."""
    values = numbers(factors, "factors", "N×K")
    if not np.isfinite(values).all():
        raise UserError("factors holds NaN or infinity. Leave out the rows whose factors are not known.")
    if len(constant := np.flatnonzero((values == values[0]).all(0))):
        raise UserError(f"Factor {constant[0]} is constant, so no code can tell anything about it. Leave it out.")
    return values


def factor_classes(factors: ArrayLike) -> np.ndarray:
    """N×K numbers -> N×K, each column renumbered from 0 without gaps. A continuous one is first cut into bins."""
    return np.stack([_classes(column) for column in varied(factors).T], axis=1)


def _classes(column: np.ndarray) -> np.ndarray:
    """Whole numbers name classes. Other values do too, if they are few and repeat, as on a grid of angles."""
    distinct = np.unique(column)
    whole = column.dtype.kind != "f" or (distinct == distinct.round()).all()
    if not whole and len(distinct) > min(MOST_LEVELS, len(column) / 2):
        cuts = np.quantile(column, np.arange(1, FACTOR_BINS) / FACTOR_BINS, method="lower")
        column = np.searchsorted(cuts.clip(max=distinct[-2]), column)  # the largest value always leaves the first bin
        distinct = np.unique(column)
    return np.searchsorted(distinct, column)


def centred(array: np.ndarray) -> np.ndarray:
    # Subtracting a row first makes a constant column exactly 0, where its mean alone would leave rounding error.
    shifted = array - array[0]
    shifted -= shifted.mean(axis=0)
    return shifted


def standardised(array: np.ndarray) -> np.ndarray:
    """Each column with mean 0 and variance 1; a constant one becomes 0."""
    array = centred(array)
    spread = np.sqrt(np.einsum("nd,nd->d", array, array) / len(array))
    array /= np.where(spread > 0, spread, 1)
    return array

"""The β-VAE and FactorVAE scores: among images that share one factor's value, can their codes tell which factor?

The papers draw new images for each trial. Here a trial draws from the rows that it is given.
"""

import warnings
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from ..base.errors import UserError
from . import arrays

TRIALS, GROUP = 1_500, 64  # for fitting and again for scoring, and the images or pairs in each
DEAD = 0.05  # of the widest dimension's standard deviation


def factor_vae_score(codes: ArrayLike, factors: ArrayLike) -> float:
    """The accuracy of naming the fixed factor by the dimension that varies least (Kim and Mnih, 2018).

    `codes` is N×D and `factors` N×K. Guessing gets 1/K. Dimensions that hardly vary at all are left out.
    """
    codes, halves = _checked(codes, factors, "the FactorVAE score")
    spread = arrays.centred(codes).std(0)
    if not spread.any():
        return 0.0
    codes = arrays.standardised(codes[:, spread >= DEAD * spread.max()])
    fitted, scored = (
        np.array([(factor, codes[rows].var(0).argmin()) for factor, rows in _trials(*half, 1)]).T for half in halves
    )
    votes = np.zeros((halves[0][1].shape[1], codes.shape[1]))
    np.add.at(votes, tuple(fitted), 1)
    return float(np.mean(votes.argmax(0)[scored[1]] == scored[0]))


def beta_vae_score(codes: ArrayLike, factors: ArrayLike) -> float:
    """The accuracy of naming the fixed factor by a linear classifier of how pairs differ (Higgins et al., 2017).

    `codes` is N×D and `factors` N×K. Guessing gets 1/K.
    """
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    codes, halves = _checked(codes, factors, "the β-VAE score")
    codes = arrays.centred(codes)
    codes /= codes.std(0).max() or 1

    def differences(rows: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        trials = [(np.abs(np.subtract(*codes[pairs])).mean(0), factor) for factor, pairs in _trials(rows, classes, 2)]
        return np.array([found for found, _ in trials]), np.array([factor for _, factor in trials])

    fitted, scored = (differences(*half) for half in halves)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return float(LogisticRegression().fit(*fitted).score(*scored))


def _checked(
    codes: ArrayLike, factors: ArrayLike, metric: str
) -> tuple[np.ndarray, list[tuple[np.ndarray, np.ndarray]]]:
    """The codes, and the rows and classes of two halves. With the same rows in both, noise would score."""
    codes, classes = arrays.matrix(codes, "codes"), arrays.factor_classes(factors)
    arrays.same_rows(20, codes=codes, factors=classes)
    if classes.shape[1] < 2:
        raise UserError(f"With one factor there is nothing to tell apart, so {metric} needs two or more.")
    arrays.enough_rows(metric, len(codes), 20 * (int(classes.max()) + 1), "is mostly noise")
    halves = np.array_split(np.random.default_rng(0).permutation(len(codes)), 2)
    return codes, [(rows, classes[rows]) for rows in halves]


def _trials(rows: np.ndarray, classes: np.ndarray, sides: int) -> Iterator[tuple[int, np.ndarray]]:
    """Each factor in turn, with GROUP rows that all share a value of it, or with 2×GROUP whose columns each do."""
    random = np.random.default_rng(0)
    for factor, column in enumerate(classes.T):
        order, counts = rows[np.argsort(column, kind="stable")], np.bincount(column)
        starts = np.cumsum(counts) - counts
        for _ in range(max(20, TRIALS // classes.shape[1])):
            values = random.choice(column, GROUP if sides > 1 else 1)
            yield factor, order[starts[values] + random.integers(counts[values], size=(sides, GROUP))].squeeze()

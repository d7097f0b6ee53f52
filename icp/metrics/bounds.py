"""Bounds on mutual information, in nats: the axes of the information plane."""

import numpy as np
from numpy.typing import ArrayLike

from ..base.errors import UserError
from . import arrays
from .mixture import entropy

MAX_ROWS = 1_000
MAX_COMPONENTS = 64
RIDGES = 10.0 ** np.arange(-5, 5)  # relative to the mean eigenvalue of the codes' Gram matrix
SHARPNESS = (1, 1 / 2, 1 / 4, 1 / 16)


def kl_bound(mean: ArrayLike, std: ArrayLike) -> float:
    """An upper bound on I(x; z): the mean KL from N×D Gaussian posteriors to N(0, I) (Alemi et al., 2017)."""
    mean, std = arrays.posteriors(mean, std)
    if not std.all():
        raise UserError("std holds zeros, for which the KL is infinite. Use probe_bound for deterministic codes.")
    return float(((mean**2 + std**2 - 1) / 2 - np.log(std)).sum(axis=1).mean())


def label_bound(log_probabilities: ArrayLike, labels: ArrayLike) -> float:
    """A lower bound on I(codes; t): H(t) − cross-entropy (Barber and Agakov, 2003).

    `log_probabilities` is N×C and `labels` N integers in [0, C). Negative if the classifier is worse than the prior.
    """
    scores = arrays.numbers(log_probabilities, "log_probabilities", "N×C").astype(np.float64)
    labels = arrays.integers(labels, "labels", "N").astype(np.int64)
    arrays.same_rows(log_probabilities=scores, labels=labels)
    if labels.min() < 0 or labels.max() >= scores.shape[1]:
        raise UserError(f"labels must lie in [0, {scores.shape[1]}), but run from {labels.min()} to {labels.max()}.")
    totals = np.exp(np.minimum(scores, 1)).sum(axis=1)
    if not (np.abs(totals - 1) < 0.05).all():  # loose enough for bfloat16, and true of NaN
        raise UserError("log_probabilities holds NaN, or rows that are not distributions. Apply log_softmax to logits.")
    return float(entropy(np.bincount(labels)) + np.mean(scores[np.arange(len(labels)), labels] - np.log(totals)))


def infonce_bound(scores: ArrayLike) -> float:
    """A lower bound, at most log N, from N×N critic scores with matching pairs on the diagonal (Oord et al., 2018)."""
    scores = arrays.matrix(scores, "scores", "N×N")
    if scores.shape[0] != scores.shape[1]:
        raise UserError(f"scores must be N×N, with matching pairs on the diagonal, but its shape is {scores.shape}.")
    scores = scores - scores.max(axis=1, keepdims=True)
    # The floor changes no sum, and spares exp its slow path for underflow.
    return float(np.mean(scores.diagonal() - np.log(np.exp(np.maximum(scores, -60)).mean(axis=1))))


def probe_bound(x: ArrayLike, codes: ArrayLike) -> float:
    """A lower bound on I(x; codes) for N×F `x` and N×D `codes`, between 0 and log(N / 2). Needs 20 rows.

    The critic is a Gaussian q(x | code) over the principal components of `x`, fitted by ridge regression on half of at
    most 1,000 rows. The bound is its InfoNCE on the other half.
    """
    x, codes = arrays.matrix(x, "x", "N×F"), arrays.matrix(codes, "codes")
    arrays.same_rows(20, x=x, codes=codes)
    rows = np.random.default_rng(0).permutation(len(x))[:MAX_ROWS]
    half = len(rows) // 2
    x, codes = arrays.centred(x[rows]), arrays.standardised(codes[rows])
    x -= x[:half].mean(axis=0)
    codes -= codes[:half].mean(axis=0)
    power, axes = _principal_axes(x[:half])
    if not len(power) or not np.ptp(codes[:half], axis=0).any():
        return 0.0
    # Whitened: each component has norm 1 on the fitted half.
    x = x @ (x[:half].T @ (axes / power)[:, : min(half // 2, MAX_COMPONENTS)])

    residuals, weights = _leave_one_out_ridge(codes[:half], x[:half])
    noise = np.sqrt(np.square(residuals).mean(axis=0) + 1e-6 / half)
    # Real residuals are neither independent nor Gaussian, and an overconfident critic is punished without limit.
    rehearsal = _log_density(x[:half] / noise, (x[:half] - residuals) / noise)
    sharpness = max(SHARPNESS, key=lambda value: infonce_bound(value * rehearsal))
    return max(0.0, infonce_bound(sharpness * _log_density(x[half:] / noise, codes[half:] @ weights / noise)))


def _log_density(x: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """log N(x_i; prediction_j, I), up to a constant for each row."""
    return x @ predictions.T - np.square(predictions).sum(axis=1) / 2


def _principal_axes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """N×D -> the R non-zero eigenvalues of `rows @ rows.T`, largest first, and its N×R eigenvectors."""
    wide = rows.shape[1] > len(rows)
    power, vectors = np.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)
    keep = np.flatnonzero(power > 1e-10 * power[-1])[::-1]
    power, vectors = power[keep], vectors[:, keep]
    return power, vectors if wide else rows @ vectors / np.sqrt(power)


def _leave_one_out_ridge(inputs: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Centred N×D and N×F -> N×F leave-one-out residuals and D×F weights, each target with its own best penalty."""
    power, axes = _principal_axes(inputs)
    projected, leverage = axes.T @ targets, axes**2
    ridges = RIDGES * power.mean()
    candidates = np.stack(
        [
            (targets - axes @ (kept[:, None] * projected)) / (1 - 1 / len(inputs) - leverage @ kept)[:, None]
            for kept in power / (power + ridges[:, None])
        ]
    )
    best = np.square(candidates).sum(axis=1).argmin(axis=0)
    residuals = np.take_along_axis(candidates, best[None, None], axis=0)[0]
    return residuals, inputs.T @ (axes @ (projected / (power[:, None] + ridges[best])))

"""Dependence between two parts, by two unlike probes, since training against one kind may fool only that kind."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from . import arrays

MAX_ROWS = 5_000
MAX_INPUTS = 1_024
MAX_TARGETS = 64
WAVES = 256
TREES, LEAF, CANDIDATES = 24, 4, 12  # of the forest; rows in a leaf; dimensions that a split chooses among
RIDGES = (1e-3, 3e-2, 1.0)  # per row, on standardised features
ROUNDING = 1e-5  # float32's error in a Gram entry; duplicated features add theirs up into negative eigenvalues


def dependence(a: ArrayLike, b: ArrayLike) -> float:
    """The share of the variance of `b` (N×E) that `a` (N×D) predicts on held-out rows, in [0, 1].

    It is the higher of two probes' shares: ridge regression on `a`, its squares and random Fourier features (Rahimi
    and Recht, 2007), and extremely randomised trees. 75% of the rows fit them, and the rest score them. Needs 20 rows.
    """
    a, b = arrays.matrix(a, "a"), arrays.matrix(b, "b")
    arrays.same_rows(20, a=a, b=b)
    arrays.enough_rows("dependence", len(a), max(100, 4 * min(a.shape[1], MAX_INPUTS)), "reads too low")
    random = np.random.default_rng(0)
    rows = random.permutation(len(a))[:MAX_ROWS]
    features, widths = _features(a[rows], random)
    targets = arrays.centred(b[rows])
    if targets.shape[1] > MAX_TARGETS:
        # A random projection keeps, in expectation, both the total variance and the part left unexplained.
        targets = targets @ random.standard_normal((targets.shape[1], MAX_TARGETS))
    fit, choose = len(rows) * 60 // 100, len(rows) * 75 // 100
    if not np.ptp(targets[choose:], axis=0).any():
        return 0.0
    features -= features[:fit].mean(axis=0)
    targets = ((targets - targets[:fit].mean(axis=0)) / targets.std()).astype(np.float32)

    weights = min(
        _ridge_fits(features[:fit], targets[:fit], widths),
        key=lambda w: np.square(features[fit:choose, : len(w)] @ w - targets[fit:choose]).sum(),
    )
    guesses = features[choose:, : len(weights)] @ weights, _by_trees(features[:, : widths[0]], targets[:choose])
    error = min(np.square(guess - targets[choose:]).mean() for guess in guesses)
    return max(0.0, float(1 - error / targets[choose:].var(axis=0).mean()))


def _by_trees(inputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The guesses for those rows of `inputs` that come after the ones with `targets`."""
    from sklearn.ensemble import ExtraTreesRegressor

    trees = ExtraTreesRegressor(
        TREES, min_samples_leaf=LEAF, max_features=min(CANDIDATES, inputs.shape[1]), random_state=0
    ).fit(inputs[: len(targets)], targets[:, 0] if targets.shape[1] == 1 else targets)
    return trees.predict(inputs[len(targets) :]).reshape(-1, targets.shape[1])


def _features(a: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Linear, squared and random features side by side, and the column at which each kind ends."""
    linear = arrays.standardised(a).astype(np.float32)
    if linear.shape[1] > MAX_INPUTS:
        linear = arrays.standardised(linear @ random.standard_normal((linear.shape[1], MAX_INPUTS), dtype=np.float32))
    width = linear.shape[1]
    waves = linear @ random.standard_normal((width, WAVES), dtype=np.float32) / width**0.5
    waves = np.cos(waves + 2 * np.pi * random.random(WAVES, dtype=np.float32))
    kinds = [linear, arrays.standardised(linear**2), arrays.standardised(waves)]
    return np.concatenate(kinds, axis=1), np.cumsum([kind.shape[1] for kind in kinds])


def _ridge_fits(features: np.ndarray, targets: np.ndarray, widths: np.ndarray) -> Iterator[np.ndarray]:
    """The weights for each penalty and each number of leading features."""
    from scipy.linalg import cho_solve, cholesky

    gram, moments = features.T @ features / len(features), features.T @ targets / len(features)
    for ridge in RIDGES:
        # A Cholesky factor's leading block is the leading block's factor, so one serves all the widths.
        penalised = gram.copy()
        np.fill_diagonal(penalised, gram.diagonal() + ridge + ROUNDING * len(gram))
        factor = cholesky(penalised.T, lower=True, overwrite_a=True, check_finite=False)
        for width in widths:
            yield cho_solve((factor[:width, :width], True), moments[:width], check_finite=False)

"""Disentanglement, completeness and informativeness, from the importance that trees give to each dimension."""

import numpy as np
from numpy.typing import ArrayLike

from . import arrays
from .mixture import entropy

MAX_ROWS = 5_000
TREES = 10


def dci(codes: ArrayLike, factors: ArrayLike) -> dict[str, float]:
    """DCI (Eastwood and Williams, 2018) of N×D `codes` for N×K `factors`, each score in [0, 1].

    `disentanglement`: each dimension serves one factor. `completeness`: each factor needs one dimension.
    `informativeness`: held-out accuracy, rescaled so that guessing the commonest value gives 0.
    """
    from sklearn.ensemble import ExtraTreesClassifier

    codes, classes = arrays.matrix(codes, "codes"), arrays.factor_classes(factors)
    arrays.same_rows(20, codes=codes, factors=classes)
    arrays.enough_rows("DCI", len(codes), min(MAX_ROWS, max(200, 20 * (int(classes.max()) + 1))), "is mostly noise")
    rows = np.random.default_rng(0).permutation(len(codes))[:MAX_ROWS]
    # Trees work in float32 and take a range under 1e-7 for constant; standardising makes the scale irrelevant.
    codes, classes = arrays.standardised(codes[rows]), classes[rows]
    split = len(rows) * 4 // 5

    importance, accuracy = [], []
    for factor in classes.T:
        # Every split sees every dimension: a random subset would force splits on those that tell nothing.
        trees = ExtraTreesClassifier(
            TREES, criterion="entropy", max_features=None, min_samples_split=max(2, split // 400), random_state=0
        ).fit(codes[:split], factor[:split])
        chance = np.bincount(factor[split:]).max() / len(factor[split:])
        score = trees.score(codes[split:], factor[split:])
        importance.append(trees.feature_importances_.clip(0))
        accuracy.append((score - chance) / (1 - chance) if score > chance else 0.0)
    return {
        "disentanglement": _concentration(np.transpose(importance)),
        "completeness": _concentration(np.array(importance)),
        "informativeness": float(np.mean(accuracy)),
    }


def _concentration(importance: np.ndarray) -> float:
    """One minus each row's normalised entropy, averaged with the rows' totals as weights."""
    if not importance.any():
        return 0.0
    spread = entropy(importance) / np.log(max(2, importance.shape[1]))
    return float(np.average(1 - spread, weights=importance.sum(axis=1)).clip(0, 1))

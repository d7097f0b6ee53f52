"""Whether a classifier is as sure as it is right, and the temperature that makes it so (Guo et al., 2017)."""

import numpy as np

BINS = 15
HOTTEST = 20.0


def calibration_error(probabilities: np.ndarray, labels: np.ndarray) -> float:
    """The mean gap between the top probability and the accuracy, in equal bins of that probability."""
    confidence, right = probabilities.max(1), probabilities.argmax(1) == labels
    bins = np.nan_to_num(confidence * BINS).astype(int).clip(0, BINS - 1)
    return float(np.abs(np.bincount(bins, right - confidence)).sum() / len(labels))


def temperature(logits: np.ndarray, labels: np.ndarray) -> float:
    """What to divide N×classes logits by, for the lowest cross-entropy.

    As in Platt's scaling, the labels count as right N+1 times in N+2, so a few right answers do not mean certainty.
    """
    from scipy.optimize import minimize_scalar
    from scipy.special import log_softmax

    count, classes = logits.shape
    if not count or classes < 2:
        return 1.0
    wanted = np.where(np.arange(classes) == labels[:, None], count + 1, 1 / (classes - 1)) / (count + 2)

    def loss(log_temperature: float) -> float:
        return -(wanted * log_softmax(logits.astype(float) / np.exp(log_temperature), 1)).sum()

    return float(np.exp(minimize_scalar(loss, bounds=(-np.log(HOTTEST), np.log(HOTTEST))).x))

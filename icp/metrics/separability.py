"""How well classes can be read off codes, by probes that are fitted on some rows and scored on others."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from . import arrays

NEIGHBOURS = 20


def linear_probe(known: ArrayLike, known_labels: np.ndarray, codes: ArrayLike, labels: np.ndarray) -> float:
    """The accuracy on `codes` of a logistic regression, which is fitted to the standardised `known` codes."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    probe = make_pipeline(StandardScaler(), LogisticRegression(max_iter=200, tol=1e-3))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        probe.fit(arrays.matrix(known, "codes").astype(np.float32), known_labels)
    return float(probe.score(arrays.matrix(codes, "codes").astype(np.float32), labels))


def knn(known: ArrayLike, known_labels: np.ndarray, codes: ArrayLike, labels: np.ndarray) -> float:
    """The accuracy of a vote among the nearest `known` codes: twenty, or as many as the smallest class has."""
    from sklearn.neighbors import KNeighborsClassifier

    count = min(NEIGHBOURS, np.unique(known_labels, return_counts=True)[1].min())
    voters = KNeighborsClassifier(count, weights="distance").fit(arrays.matrix(known, "codes"), known_labels)
    return float(voters.score(arrays.matrix(codes, "codes"), labels))

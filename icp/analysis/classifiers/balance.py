"""Uneven classes: making a rare one count in training, and showing how it fared."""

from collections.abc import Sequence

import numpy as np

from ...metrics.figures import Recall

UNEVEN = 2  # the commonest class has over so many times the pictures of the rarest
FEW = 10  # scored images of a class


def is_uneven(labels: np.ndarray) -> bool:
    counts = np.unique(labels[labels >= 0], return_counts=True)[1]
    return bool(counts.max() > UNEVEN * counts.min())


def repeats(labels: np.ndarray) -> np.ndarray:
    """How often to draw each picture, so that all classes are drawn about equally often."""
    _, index, counts = np.unique(labels, return_inverse=True, return_counts=True)
    return np.round(counts.max() / counts).astype(np.int64)[index]


def in_turn(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """`rows` with the classes taking turns, so that a rare one is among the first few."""
    turn = np.zeros(len(rows), np.int64)
    for label in np.unique(labels):
        turn[labels == label] = np.arange((labels == label).sum())
    return rows[turn.argsort(kind="stable")]


def recall(confusion: Sequence[Sequence[int]], names: Sequence[str]) -> dict[str, Recall]:
    """For each class that has images."""
    rows = zip(names, confusion, strict=True)
    return {name: {"found": row[own], "images": sum(row)} for own, (name, row) in enumerate(rows) if sum(row)}


def caution(found: dict[str, Recall]) -> str | None:
    """A sentence, if a class is too rare for the accuracy to speak for it."""
    counts = {name: each["images"] for name, each in found.items()}
    rarest = min(counts, key=counts.__getitem__)
    if max(counts.values()) <= UNEVEN * counts[rarest] or max(counts.values()) < FEW:
        return None
    guess = f" That of {rarest!r} is only a guess, from {counts[rarest]} of these images." * (counts[rarest] < FEW)
    return f"The classes are uneven, so go by each one's recall, and not by the accuracy.{guess}"

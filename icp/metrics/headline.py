"""The one number by which to judge a classifier. Accuracy flatters a model that ignores a rare class."""

from typing import NamedTuple

import numpy as np

from .figures import Scores

UNEVEN = 1.5  # the commonest class has over so many times the scored images of the rarest


class Headline(NamedTuple):
    """`name` is "accuracy" or "mean recall". `guessing` is what always naming the commonest class would score."""

    name: str
    value: float
    guessing: float


def headline(scores: Scores, whole: Scores | None = None) -> Headline | None:
    """Mean recall if the classes are uneven, and otherwise accuracy. None if the scores do not have it.

    For one part's scores, give the `whole` model's too.
    """
    if "confusion" not in (whole or scores):
        return None
    confusion = np.array((whole or scores)["confusion"])
    counts = confusion.sum(1)
    found, counts = confusion.diagonal()[counts > 0], counts[counts > 0]
    if counts.max() <= UNEVEN * counts.min():
        if "accuracy" not in scores:
            return None
        return Headline("accuracy", scores["accuracy"], float(counts.max() / counts.sum()))
    recall = float((found / counts).mean()) if "confusion" in scores else scores.get("balanced_accuracy")
    return None if recall is None else Headline("mean recall", recall, 1 / len(counts))

"""Finding a shortcut in a frozen trunk's features without labels for it, and a linear classifier that does without it.

A classifier is compressed until it keeps one symbol for each picture. That is k-means, which starts from its answers
and slides to the easiest cue nearby. Such a cue counts as a shortcut only if

1. it splits the pictures cleanly, as a real property does and an arbitrary cut does not,
2. in two classes or more it makes sure mistakes, and not only near misses, and
3. a classifier that gives those pictures as much weight as the others learns them, judged with each left out in turn.

Hard and mislabelled pictures fail one of these, so data with no shortcut keeps its plain classifier. The reweighting is
that of JTT (Liu et al., 2021). `DECAY` is what `benchmarks.shortcut` chooses on its tuning seed. The other constants
were chosen on other people's faces than it scores.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

# Each search runs k-means on features that are whitened above these variances, in turn. The first finds a cue that
# changes much of a picture, and the second a small one such as a watermark.
SEARCHES = ((1000.0, 3.0), (3.0,))
ROUNDS = 25
SURE = 0.4  # a picture's margin, which is 0 halfway between two centres and 1 at a centre
MOST_UNSURE = 0.14  # of the pictures
FEWEST_WRONG = 6  # pictures of a class
LEAST_MENDED = 0.22  # of all the cue's mistakes are sure ones that can be learned
DECAY, PLAIN_DECAY = 8.0, 0.1  # of the ridge regressions, for features of variance 1
LEAST_ACCURACY, LEAST_GAIN = 0.62, 0.02  # with right and wrong answers of the cue counting equally
LEAST_WORST_GAIN = 0.15


class Linear(NamedTuple):
    """F×classes weights, and a bias for each class."""

    weights: Tensor
    bias: Tensor

    def __call__(self, features: Tensor) -> Tensor:
        return features @ self.weights + self.bias


@dataclass(frozen=True)
class Shortcut:
    """`easy` answers by the shortcut, and `robust` without it.

    `wrong` of the pictures go against it. `before` and `after` are the accuracies of a plain classifier and of
    `robust` on those of the worst class, when each is left out of the fit.
    """

    easy: Linear
    robust: Linear
    wrong: int
    before: float
    after: float


def find_shortcut(
    features: Tensor, labels: Tensor, answers: Tensor, classes: int, decay: float = DECAY
) -> Shortcut | None:
    """`features` are N×F with a variance of about 1, and `answers` are a classifier's for the N `labels`."""
    weights = evenly(labels)
    plain_right = ridge(features, labels, weights, classes, PLAIN_DECAY)[1].argmax(1) == labels
    found = []
    for easy, cue, margins in _easy_cues(features, answers, weights, classes):
        sure, wrong = margins >= SURE, cue != labels
        misled = torch.bincount(labels[wrong & sure], minlength=classes) >= FEWEST_WRONG
        against = wrong & sure & misled[labels]
        if weights[~sure].sum() > MOST_UNSURE or misled.sum() < 2:
            continue
        kept = sure | ~misled[labels]
        shares = torch.zeros(len(labels))
        shares[kept] = evenly(2 * labels[kept] + against[kept], labels[kept])
        robust, left_out = ridge(features, labels, shares, classes, decay)
        right = left_out.argmax(1) == labels
        if (against & right).sum() < LEAST_MENDED * wrong.sum():
            continue
        groups = [against & (labels == label) for label in misled.nonzero()[:, 0]]
        before, after = (min(float(each[group].float().mean()) for group in groups) for each in (plain_right, right))
        accuracy, plain_accuracy = float(shares[right].sum()), float(shares[plain_right].sum())
        if accuracy >= max(LEAST_ACCURACY, plain_accuracy + LEAST_GAIN) and after >= before + LEAST_WORST_GAIN:
            found.append(Shortcut(easy, robust, int(against.sum()), before, after))
    return max(found, key=lambda each: each.after - each.before, default=None)


def evenly(groups: Tensor, classes: Tensor | None = None) -> Tensor:
    """N weights that add up to 1. Each of the `classes` gets the same, and shares that evenly among its groups."""
    weights = 1 / torch.bincount(groups)[groups]
    if classes is not None:
        weights = weights / torch.bincount(classes, weights)[classes]
    return weights / weights.sum()


def ridge(features: Tensor, labels: Tensor, weights: Tensor, classes: int, decay: float) -> tuple[Linear, Tensor]:
    """A weighted ridge regression on the labels, and each row's N×classes scores from a fit that leaves it out."""
    rows, targets = F.pad(features, (0, 1), value=1.0), F.one_hot(labels, classes).float()
    penalty = torch.diag(F.pad(torch.full([features.shape[1]], decay), (0, 1)))  # the bias is free
    inverse = torch.linalg.inv((rows.T * weights) @ rows + penalty)
    solution = inverse @ ((rows.T * weights) @ targets)
    leverage = (weights * ((rows @ inverse) * rows).sum(1))[:, None]
    return Linear(solution[:-1], solution[-1]), (rows @ solution - leverage * targets) / (1 - leverage)


def _easy_cues(features: Tensor, answers: Tensor, weights: Tensor, classes: int) -> list[tuple[Linear, Tensor, Tensor]]:
    """For each search: the classifier by the nearest centre, and each picture's centre and margin."""
    mean = weights @ features
    centred = features - mean
    variances, axes = torch.linalg.eigh((centred.T * weights) @ centred)
    found = []
    for floors in SEARCHES:
        cue = answers
        for floor in floors:
            whitening = axes / (variances + floor).sqrt()
            centres, cue, margins = _k_means(centred @ whitening, cue, weights, classes)
        directions = whitening @ centres.T
        found.append((Linear(directions, -mean @ directions - centres.square().sum(1) / 2), cue, margins))
    return found


def _k_means(rows: Tensor, homes: Tensor, weights: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """The centres, and each row's nearest one and margin. A row is left out of its own centre, or it would stay."""
    for _ in range(ROUNDS):
        members = F.one_hot(homes, count) * weights[:, None]
        masses = members.sum(0).clamp(min=1e-9)
        centres = members.T @ rows / masses[:, None]
        distances = (torch.cdist(rows, centres) * masses / (masses - members).clamp(min=1e-9)).square()
        (least, second), (nearest, other) = (each.T for each in distances.topk(2, largest=False))
        if torch.equal(nearest, homes):
            break
        homes = nearest
    return centres, nearest, (second - least) / torch.cdist(centres, centres).square()[nearest, other].clamp(min=1e-9)

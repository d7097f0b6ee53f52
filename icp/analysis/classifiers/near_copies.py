"""Finding held-out pictures that are near copies of training ones, such as shots of one burst or augmented files.

A fixed number of held-out pictures is compared with each training picture, so the cost grows linearly.
"""

import math
from itertools import product

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ...data import Dataset
from ..passes import spread
from .thumbnails import SIDE, thumbnails, unit

MOST_ASKED = 200
AT_ONCE = 2_048  # training pictures
NEIGHBOURS = 64  # a picture with more copies than this is not noticed
INNER = 0.8  # the share of the side that is compared, which leaves room to move
GAP = 0.7  # copies are at most this share as far away as the next picture
ALIKE = 0.55  # and at most this far, between rows of length 1: a correlation of 0.85
WORTH_SAYING = 0.1  # of the held-out pictures


def caution(data: Dataset, rows: np.ndarray) -> str | None:
    """A sentence, if enough of these held-out rows have a near copy in the training split to flatter their score."""
    asked = spread(rows, MOST_ASKED)
    originals = copied_from(data, asked)
    assert data.labels is not None
    copies = np.flatnonzero((originals >= 0) & (data.labels[originals] == data.labels[asked]))
    if len(copies) < max(3, WORTH_SAYING * len(asked)):
        return None
    pair = (asked[copies[0]], originals[copies[0]])
    example = ", such as {} and {}".format(*(data.files[row] for row in pair)) if data.files else ""
    return (
        f"About {len(copies) / len(asked):.0%} of these images have a near copy in the training split{example}. That "
        "flatters the figures, and new pictures may score far lower. Sort the data into train/ and test/ folders, "
        "with all the copies of a picture in one of them."
    )


def copied_from(data: Dataset, rows: np.ndarray) -> np.ndarray:
    """For each row, the training row that it nearly copies, or −1.

    Copies stand apart: they are very alike, and then comes a gap before the nearest picture that is no copy.
    """
    train, asked = data.splits["train"], thumbnails(data, rows, 2 * SIDE).mean(1, keepdim=True)
    if len(train) < 2:
        return np.full(len(rows), -1)
    views = [_view(asked, *each) for each in _moves()]
    distances, found = torch.empty(len(rows), 0), torch.empty(len(rows), 0, dtype=torch.int64)
    for start in range(0, len(train), AT_ONCE):
        chunk = train[start : start + AT_ONCE]
        others = _view(thumbnails(data, chunk, 2 * SIDE).mean(1, keepdim=True))
        likeness = torch.full((len(rows), len(chunk)), -1.0)
        for view in views:
            likeness = torch.maximum(likeness, view @ others.T)
        distances = torch.cat([distances, (2 - 2 * likeness).clamp(min=0).sqrt()], 1)
        distances, best = distances.topk(min(NEIGHBOURS, distances.shape[1]), largest=False)
        found = torch.cat([found, torch.from_numpy(chunk).expand(len(rows), -1)], 1).gather(1, best)
    apart = (distances[:, :-1] < GAP * distances[:, 1:]) & (distances[:, 1:] > ALIKE)
    return torch.where(apart.any(1) & (distances[:, 0] < ALIKE), found[:, 0], -1).numpy()


def _moves() -> list[tuple[int, float, float, float, float]]:
    """The changes that a copy may have had, as the arguments of `_view`."""
    steps, nudges = (-0.16, -0.08, 0.0, 0.08, 0.16), []
    nudges += [(0.0, 1.0, across, down) for across, down in product(steps, steps)]
    nudges += [(angle, zoom, 0.0, 0.0) for angle, zoom in product((-20.0, -10.0, 0.0, 10.0, 20.0), (0.87, 1.0, 1.15))]
    nudges += [(angle, 1.0, 0.0, 0.0) for angle in (90.0, 180.0, 270.0)]
    return [(mirror, *nudge) for mirror in (1, -1) for nudge in dict.fromkeys(nudges)]


def _view(
    images: Tensor, mirror: int = 1, degrees: float = 0, zoom: float = 1, across: float = 0, down: float = 0
) -> Tensor:
    """N×1×H×W -> rows of length 1: the middle of each picture, less the broad shading that many pictures share."""
    cos, sin = (INNER * zoom * turn(math.radians(degrees)) for turn in (math.cos, math.sin))
    matrix = torch.tensor([[[mirror * cos, -sin, across], [mirror * sin, cos, down]]])
    grid = F.affine_grid(matrix, [1, 1, 24, 24], align_corners=False).expand(len(images), -1, -1, -1)
    small = F.avg_pool2d(F.grid_sample(images, grid, padding_mode="border", align_corners=False), 4, 2)
    return unit(small - F.avg_pool2d(small, 7, 1, 3, count_include_pad=False))

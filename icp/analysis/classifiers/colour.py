"""Whether a frozen trunk's features should have a histogram of colours beside them, and how much it should weigh."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ...data import Dataset
from ...networks.trunks import Trunk
from ..features import colours, features
from ..passes import spread

MOST_ROWS = 2_000
WEIGHTS = (1, 2, 4)  # the histograms' spread, as a multiple of the features'
FEWEST_MENDED = 3  # of two classes of three pictures, colour mends two by chance one time in 25


def suited(trunk: Trunk, data: Dataset, labels: np.ndarray, device: torch.device) -> Trunk:
    """The trunk for these classes. `labels` has every row, with −1 for those that may not be used."""
    rows = spread(np.flatnonzero(labels >= 0), MOST_ROWS)
    found = features(trunk, data, rows, device)
    return trunk.with_colour(weight(found, colours(data, rows), torch.from_numpy(labels[rows])))


def weight(found: Tensor, histograms: Tensor, labels: Tensor) -> float:
    """0, unless colour at least halves the mistakes of a simple classifier. So other classes lose nothing."""
    spreads = [float(each.var(0).sum().sqrt()) for each in (found, histograms)]
    weights = [float(f"{each * spreads[0] / max(spreads[1], 0.01):.2g}") for each in WEIGHTS]
    mistakes = {each: _mistakes(torch.cat([found, each * histograms], 1), labels) for each in (0.0, *weights)}
    best = min(mistakes, key=mistakes.__getitem__)
    return best if mistakes[best] <= min(mistakes[0] / 2, mistakes[0] - FEWEST_MENDED) else 0.0


def _mistakes(rows: Tensor, labels: Tensor) -> int:
    """How many rows are nearer to another class's mean than to that of the rest of their own."""
    labels = labels.unique(return_inverse=True)[1]
    members = F.one_hot(labels).float()
    counts = members.sum(0)
    distances = torch.cdist(rows, members.T @ rows / counts[:, None])
    left_out = torch.where(members > 0, distances * counts / (counts - 1).clamp(min=1), distances)
    return int((left_out.argmin(1) != labels).sum())

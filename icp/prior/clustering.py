"""k-means on unit vectors."""

import torch
from torch import Tensor
from torch.nn import functional as F

ROUNDS = 25
MOST_POINTS = 50_000


def spherical_k_means(points: Tensor, count: int, generator: torch.Generator) -> Tensor:
    """N×D points of unit length -> `count`×D centres of unit length. A centre that loses all its points stays."""
    points = points[torch.randperm(len(points), generator=generator)[:MOST_POINTS]].float()
    centres = points[:count].clone()
    for _ in range(ROUNDS):
        nearest = (points @ centres.T).argmax(1)
        centres = F.normalize((1e-6 * centres).index_add_(0, nearest, points))
    return centres

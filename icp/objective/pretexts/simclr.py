"""SimCLR (Chen et al., 2020): each view picks its partner from all the other views in the batch."""

import torch
from torch import Tensor
from torch.nn import functional as F

from .pretext import Pretext

TEMPERATURE = 0.2


class SimCLR(Pretext):
    def forward(self, projections: Tensor, targets: Tensor) -> Tensor:
        views = F.normalize(projections.flatten(0, 1))
        rows = torch.arange(len(views), device=views.device)
        scores = (views @ views.T / TEMPERATURE).masked_fill(rows[:, None] == rows, -torch.inf)
        return F.cross_entropy(scores, rows.roll(len(views) // 2))

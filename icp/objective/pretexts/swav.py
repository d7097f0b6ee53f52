"""SwAV (Caron et al., 2020): each view predicts its partner's prototypes, which the batch shares out evenly."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .pretext import Pretext

PROTOTYPES = 128
TEMPERATURE, SOFTNESS = 0.1, 0.05  # of the prediction, and of the assignment


class SwAV(Pretext):
    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.prototypes = nn.Parameter(F.normalize(torch.randn(PROTOTYPES, self.projected)))

    def forward(self, projections: Tensor, targets: Tensor) -> Tensor:
        scores = F.normalize(projections, dim=2) @ F.normalize(self.prototypes).T
        return -(balanced(scores.detach()).flip(0) * (scores / TEMPERATURE).log_softmax(2)).sum(2).mean()


def balanced(scores: Tensor) -> Tensor:
    """Three rounds of Sinkhorn's scaling: each image's shares sum to 1, and the prototypes get about equal totals."""
    shares = (scores / SOFTNESS).exp()
    for _ in range(3):
        shares = shares / shares.sum(1, keepdim=True)
        shares = shares / shares.sum(2, keepdim=True)
    return shares

"""MoCo (He et al., 2020): each view picks its partner's key from a queue of earlier keys, all from a moving average."""

import torch
from torch import Tensor
from torch.nn import functional as F

from .pretext import Pretext

TEMPERATURE = 0.15
QUEUE = 2_048


class MoCo(Pretext):
    averaged = True
    queue: Tensor

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.register_buffer("queue", F.normalize(torch.randn(QUEUE, self.projected)))
        self._keys = torch.empty(0, self.projected)

    def forward(self, projections: Tensor, targets: Tensor) -> Tensor:
        queries, keys = (F.normalize(each.flatten(0, 1)) for each in (projections, targets.flip(0)))
        self._keys = keys[: len(keys) // 2]
        scores = torch.cat([(queries * keys).sum(1, keepdim=True), queries @ self.queue.T], 1)
        return -(scores / TEMPERATURE).log_softmax(1)[:, 0].mean()

    def after_step(self) -> None:
        super().after_step()
        self.queue.copy_(torch.cat([self._keys, self.queue])[:QUEUE])

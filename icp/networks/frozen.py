"""The encoder of `--freeze`: a small head for each part, on the features of a trunk that stays as it is."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from .layers import Branches
from .trunks import Trunk

HIDDEN = 2  # a head's hidden units for each dimension of its part, so that equally wide codes get equally large heads


class Frozen(nn.Module):
    """It takes N×C×H×W images, or their N×F `standard` features.

    `heads` has each part's width, and how many numbers it needs from the encoder.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, trunk: Trunk, heads: Sequence[tuple[int, int]]) -> None:
        super().__init__()
        self.trunk = trunk
        self.register_buffer("mean", torch.zeros(trunk.width))
        self.register_buffer("std", torch.ones(()))
        self.heads = Branches(
            nn.Sequential(nn.Linear(trunk.width, HIDDEN * width), nn.GELU(), nn.Linear(HIDDEN * width, outputs))
            for width, outputs in heads
        )

    def forward(self, inputs: Tensor) -> Tensor:
        return self.heads(inputs if inputs.ndim == 2 else self.standard(self.trunk.look(inputs)))

    def standard(self, features: Tensor) -> Tensor:
        """The trunk's features, centred and at about unit size."""
        return (features.to(self.mean.device) - self.mean) / self.std

    def fit(self, features: Tensor) -> None:
        self.mean.copy_(features.mean(0))
        self.std.copy_((features - self.mean).std().clamp(min=1e-6))

"""The smallest encoders and decoders, for data that a few factors make. A study can afford many runs of them."""

from collections.abc import Sequence
from math import ceil

import torch
from torch import Tensor, nn

from .autoencoder import DAMPING, Autoencoder, narrow_posteriors, start_lean
from .layers import Average, Branches, Moments, Tile, ToPatches, ToVector, Trim, average_to

HIDDEN = 128
SEEN = 32  # the side to which the encoders average a picture


class LessMean(nn.Module):
    """Takes away the mean picture, which would otherwise be most of what a first layer sees."""

    mean: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(channels, SEEN, SEEN))

    def forward(self, images: Tensor) -> Tensor:
        return (images - self.mean) * 2


class _Small(Autoencoder):
    def encoder_of(self, features: Sequence[int]) -> nn.Module:
        """One for each part. A trunk that z has shaped alone keeps little for y, and y's gradient would tangle z."""
        return Branches(map(self.encoder, features))

    @torch.no_grad()
    def initialise(self, encoder: nn.Module, decoders: nn.Module, colour: Tensor, log_variances: Tensor) -> None:
        start_lean(encoder, colour)
        start_lean(decoders, colour)
        for tower in encoder.children():
            *_, head = tower.children()
            assert isinstance(head, nn.Linear)
            own, log_variances = log_variances.tensor_split([head.out_features])
            head.weight[~own] *= DAMPING
            narrow_posteriors(tower, own)


class Perceptron(_Small):
    """Two hidden layers on each side of the code."""

    @torch.no_grad()
    def fit(self, encoder: nn.Module, decoders: nn.Module, picture: Tensor, output: Tensor) -> None:
        for layer in (*encoder.modules(), *decoders.modules()):
            if isinstance(layer, LessMean):
                layer.mean.copy_(average_to(picture, SEEN))
            elif isinstance(layer, ToPatches):
                layer.bias.copy_(output.permute(1, 2, 0).flatten())

    def encoder(self, features: int) -> nn.Module:
        hidden = nn.Linear(self.channels * SEEN**2, HIDDEN), nn.SiLU(), nn.Linear(HIDDEN, HIDDEN), nn.SiLU()
        return nn.Sequential(Average(SEEN), LessMean(self.channels), ToVector(), *hidden, nn.Linear(HIDDEN, features))

    def decoder(self, width: int, solo: bool = False) -> nn.Module:
        first, second = (64, 64) if solo else (HIDDEN, HIDDEN)
        hidden = nn.Linear(width, first), nn.SiLU(), nn.Linear(first, second), nn.SiLU()
        return nn.Sequential(*hidden, nn.Unflatten(1, (1, 1, second)), ToPatches(second, self.channels, self.size))


class SmallBroadcast(_Small):
    """`Broadcast`, with one convolution and a coarser grid."""

    def encoder(self, features: int) -> nn.Module:
        maps = nn.Conv2d(self.channels, 32, 8, 4, 2), nn.SiLU(), nn.Conv2d(32, 32, 1), nn.SiLU()
        return nn.Sequential(Average(SEEN), *maps, Moments(), nn.Linear(96, 128), nn.SiLU(), nn.Linear(128, features))

    def decoder(self, width: int, solo: bool = False) -> nn.Module:
        hidden, depth, patch = (24, 1, ceil(self.size / 8)) if solo else (48, 3, 4)
        layers = [Tile(width, hidden, ceil(self.size / patch)), nn.SiLU()]
        for _ in range(depth):
            layers += [nn.Linear(hidden, hidden), nn.SiLU()]
        return nn.Sequential(*layers, ToPatches(hidden, self.channels, patch), Trim(self.size))

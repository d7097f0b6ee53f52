"""What every encoder and decoder pair supplies, and how the lean ones start."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor, nn

from .layers import ToPatches, ToPixels

LOG_VARIANCE = -4.0  # a code that starts as noise teaches the decoders to ignore it
DAMPING = 0.1  # for the layers that should start near their biases


@dataclass(frozen=True)
class Autoencoder(ABC):
    """Only networks that are `scalable` follow `width` and `depth`."""

    size: int
    channels: int
    width: int = 64
    depth: int = 2

    scalable: ClassVar[bool] = False

    @abstractmethod
    def encoder(self, features: int) -> nn.Module:
        """N×C×H×W in [0, 1] -> N×features."""

    @abstractmethod
    def decoder(self, width: int, solo: bool = False) -> nn.Module:
        """N×width -> N×C×H×W. `solo` marks the decoder of one part alone."""

    def encoder_of(self, features: Sequence[int]) -> nn.Module:
        """The encoder of parts that take so many features each."""
        return self.encoder(sum(features))

    def initialise(self, encoder: nn.Module, decoders: nn.Module, colour: Tensor, log_variances: Tensor) -> None:  # noqa: B027
        """Replace torch's starting weights, if they do not suit.

        `colour` is the decoders' output for the data's mean colour, and `log_variances` marks those of the features.
        """

    def fit(self, encoder: nn.Module, decoders: nn.Module, picture: Tensor, output: Tensor) -> None:  # noqa: B027
        """After `initialise`, for networks that start from the data's mean `picture`, or the `output` for it."""


@torch.no_grad()
def start_lean(network: nn.Module, colour: Tensor) -> None:
    """He's initialisation, with last layers that give the mean `colour`.

    Torch's default shrinks the signal at every layer, and a short run spends most of its steps recovering.
    """
    for layer in network.modules():
        if isinstance(layer, nn.Linear | nn.Conv2d | nn.ConvTranspose2d):
            assert layer.bias is not None
            # At stride 2, four of a transposed kernel's sixteen taps reach each output.
            fan = 4 * layer.in_channels if isinstance(layer, nn.ConvTranspose2d) else layer.weight[0].numel()
            layer.weight.normal_(0, (2 / fan) ** 0.5)
            layer.bias.zero_()
            if isinstance(layer, ToPixels | ToPatches):
                layer.weight.mul_(DAMPING)
                layer.bias.copy_(colour.repeat(len(layer.bias) // len(colour)))


@torch.no_grad()
def narrow_posteriors(encoder: nn.Module, log_variances: Tensor) -> None:
    *_, head = encoder.children()
    assert isinstance(head, nn.Linear)
    head.weight[log_variances] *= DAMPING
    head.bias[log_variances] = LOG_VARIANCE

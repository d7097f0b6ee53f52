"""Encoder and decoder pairs for reconstruction. Each takes any image size, by padding and trimming."""

from dataclasses import dataclass
from itertools import pairwise
from math import ceil

from torch import nn

from .layers import Centre, ToGrid, ToVector, Trim


def relu() -> nn.Module:
    return nn.ReLU(inplace=True)


@dataclass(frozen=True)
class Lean:
    """Works at a quarter of the image's side and below: full-size feature maps cost memory traffic, not arithmetic.

    The decoders of single parts are a third as wide, since the joint one is what people look at.
    """

    size: int
    channels: int

    def _plan(self, scale: float) -> tuple[list[int], int]:
        """The channels of each level, and the side of the last one."""
        widths, side = [48], ceil(self.size / 4)
        while side > 4:
            widths.append(64 if len(widths) == 1 else 96)
            side = ceil(side / 2)
        return [int(width * scale) for width in widths], side

    def encoder(self, features: int) -> nn.Module:
        widths, side = self._plan(1)
        layers = [Centre(side * 2 ** (len(widths) + 1)), nn.Conv2d(self.channels, widths[0], 4, 4), relu()]
        for inputs, outputs in pairwise(widths):
            layers += [nn.Conv2d(inputs, outputs, 4, 2, 1), relu()]
        return nn.Sequential(
            *layers, ToVector(), nn.Linear(widths[-1] * side**2, 256), relu(), nn.Linear(256, features)
        )

    def decoder(self, width: int, solo: bool = False) -> nn.Module:
        widths, side = self._plan(1 / 3 if solo else 1)
        hidden = 128 if solo else 256
        layers = [nn.Linear(width, hidden), relu(), nn.Linear(hidden, widths[-1] * side**2), relu(), ToGrid(side)]
        for inputs, outputs in pairwise(reversed(widths)):
            layers += [nn.ConvTranspose2d(inputs, outputs, 4, 2, 1), relu()]
        patches = nn.Conv2d(widths[0], 16 * self.channels, 3, padding=1)
        return nn.Sequential(*layers, patches, nn.PixelShuffle(4), Trim(self.size))


@dataclass(frozen=True)
class Paper64:
    """The paper's dSprites and 3D Faces networks. Its 4×4 convolution on a 4×4 map is a linear layer here."""

    size: int
    channels: int
    widths = (32, 32, 64, 64)

    def encoder(self, features: int) -> nn.Module:
        side = ceil(self.size / 16)
        layers: list[nn.Module] = [Centre(side * 16)]
        for inputs, outputs in pairwise((self.channels, *self.widths)):
            layers += [nn.Conv2d(inputs, outputs, 4, 2, 1), relu()]
        return nn.Sequential(*layers, ToVector(), nn.Linear(64 * side**2, 256), relu(), nn.Linear(256, features))

    def decoder(self, width: int, solo: bool = False) -> nn.Module:
        side = ceil(self.size / 16)
        layers = [nn.Linear(width, 256), relu(), nn.Linear(256, 64 * side**2), relu(), ToGrid(side)]
        for inputs, outputs in pairwise(reversed(self.widths)):
            layers += [nn.ConvTranspose2d(inputs, outputs, 4, 2, 1), relu()]
        return nn.Sequential(*layers, nn.ConvTranspose2d(self.widths[0], self.channels, 4, 2, 1), Trim(self.size))


@dataclass(frozen=True)
class Paper128:
    """The paper's CelebA networks."""

    size: int
    channels: int
    widths = (64, 128, 256, 512, 1024)

    def encoder(self, features: int) -> nn.Module:
        side = ceil(self.size / 32)
        layers = [Centre(side * 32), nn.Conv2d(self.channels, 64, 4, 2, 1), nn.LeakyReLU(0.2, inplace=True)]
        for inputs, outputs in pairwise(self.widths):
            convolution = nn.Conv2d(inputs, outputs, 4, 2, 1, bias=False)
            layers += [convolution, nn.BatchNorm2d(outputs), nn.LeakyReLU(0.2, inplace=True)]
        return nn.Sequential(*layers, ToVector(), nn.Linear(1024 * side**2, features))

    def decoder(self, width: int, solo: bool = False) -> nn.Module:
        side = ceil(self.size / 32)
        layers = [nn.Linear(width, 1024 * side**2), ToGrid(side), nn.BatchNorm2d(1024), relu()]
        for inputs, outputs in pairwise(reversed(self.widths)):
            layers += [nn.ConvTranspose2d(inputs, outputs, 4, 2, 1, bias=False), nn.BatchNorm2d(outputs), relu()]
        return nn.Sequential(*layers, nn.ConvTranspose2d(self.widths[0], self.channels, 4, 2, 1), Trim(self.size))


AUTOENCODERS: dict[str, type[Lean | Paper64 | Paper128]] = {"lean": Lean, "paper64": Paper64, "paper128": Paper128}

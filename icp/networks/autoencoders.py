"""Encoder and decoder pairs for reconstruction. Each takes any image size, by padding and trimming."""

from itertools import pairwise
from math import ceil

from torch import Tensor, nn

from .autoencoder import Autoencoder, narrow_posteriors, start_lean
from .convolutions import Downsample, FirstUpsample, Fused, LastUpsample, Upsample
from .gated import GatedSketch
from .layers import Centre, Moments, Tile, ToGrid, ToPatches, ToPixels, ToVector, Trim, draw_norm_scales
from .sketch import Sketch
from .small import Perceptron, SmallBroadcast


def relu() -> nn.Module:
    return nn.ReLU(inplace=True)


class Lean(Autoencoder):
    """Works at a quarter of the image's side and below: full-size feature maps cost memory traffic, not arithmetic.

    The decoders of single parts are narrower, since the joint one is what people look at.
    """

    def _plan(self, first: int, second: int, rest: int) -> tuple[list[int], int]:
        """The channels of each level, and the side of the last one."""
        widths, side = [first], ceil(self.size / 4)
        while side > 4:
            widths.append(second if len(widths) == 1 else rest)
            side = ceil(side / 2)
        return widths, side

    def _perceptron(self, inputs: int, hidden: int, outputs: int) -> list[nn.Module]:
        return [nn.Linear(inputs, outputs)]

    def encoder(self, features: int) -> nn.Module:
        widths, side = self._plan(48, 64, 96)
        layers = [Centre(side * 2 ** (len(widths) + 1)), nn.Conv2d(self.channels, widths[0], 4, 4), nn.SiLU()]
        for inputs, outputs in pairwise(widths):
            layers += [nn.Conv2d(inputs, outputs, 4, 2, 1), nn.SiLU()]
        return nn.Sequential(*layers, ToVector(), *self._perceptron(widths[-1] * side**2, 256, features))

    def decoder(self, width: int, solo: bool = False) -> nn.Module:
        widths, side = self._plan(16, 32, 32) if solo else self._plan(32, 64, 96)
        layers = [*self._perceptron(width, 128 if solo else 256, widths[-1] * side**2), nn.SiLU(), ToGrid(side)]
        for inputs, outputs in pairwise(reversed(widths)):
            layers += [nn.ConvTranspose2d(inputs, outputs, 4, 2, 1), nn.SiLU()]
        return nn.Sequential(*layers, ToPixels(widths[0], self.channels), Trim(self.size))

    def initialise(self, encoder: nn.Module, decoders: nn.Module, colour: Tensor, log_variances: Tensor) -> None:
        start_lean(encoder, colour)
        start_lean(decoders, colour)
        narrow_posteriors(encoder, log_variances)


class LeanDeep(Lean):
    """With a hidden layer on each side of the code. Photos do better without, but a narrow code needs them."""

    def _perceptron(self, inputs: int, hidden: int, outputs: int) -> list[nn.Module]:
        return [nn.Linear(inputs, hidden), nn.SiLU(), nn.Linear(hidden, outputs)]


class Broadcast(Lean):
    """For one object that moves about: the decoder is one perceptron of the code and a position (Watters et al., 2019).

    Position is linear on both sides of the code. Other networks spread it over many dimensions, and stay there.
    """

    def encoder(self, features: int) -> nn.Module:
        missing = -self.size % 8
        return nn.Sequential(
            nn.ZeroPad2d((0, missing, 0, missing)),  # not centred, so that black adds nothing to the moments
            *(nn.Conv2d(self.channels, 24, 4, 4), nn.SiLU()),
            *(nn.Conv2d(24, 48, 4, 2, 1), nn.SiLU()),
            *(nn.Conv2d(48, 48, 3, 1, 1), nn.SiLU()),
            *(Moments(), nn.Linear(3 * 48, 256), nn.SiLU(), nn.Linear(256, features)),
        )

    def decoder(self, width: int, solo: bool = False) -> nn.Module:
        # z's own decoder shows the sliders, so only a part too narrow to draw detail gets a coarse one.
        hidden, depth, patch = (32, 2, 8) if solo and width <= 2 else (64, 3, 4)
        layers = [Tile(width, hidden, ceil(self.size / patch)), nn.SiLU()]
        for _ in range(depth):
            layers += [nn.Linear(hidden, hidden), nn.SiLU()]
        return nn.Sequential(*layers, ToPatches(hidden, self.channels, patch), Trim(self.size))


class Paper64(Autoencoder):
    """The paper's dSprites and 3D Faces networks, with inputs in [−1, 1].

    Its 4×4 convolution on a 4×4 map is a linear layer here, and so is the decoder's mirror of that.
    """

    widths = (32, 32, 64, 64)

    def _entry(self, side: int) -> nn.Module:
        return Centre(side)

    def _to_maps(self, side: int) -> list[nn.Module]:
        return [nn.Linear(256, 64 * side**2), relu(), ToGrid(side)]

    def encoder(self, features: int) -> nn.Module:
        side = ceil(self.size / 16)
        layers = [self._entry(side * 16)]
        for inputs, outputs in pairwise((self.channels, *self.widths)):
            layers += [Downsample(inputs, outputs), relu()]
        return Fused(*layers, ToVector(), nn.Linear(64 * side**2, 256), relu(), nn.Linear(256, features))

    def decoder(self, width: int, solo: bool = False) -> nn.Module:
        layers = [nn.Linear(width, 256), relu(), *self._to_maps(ceil(self.size / 16))]
        for inputs, outputs in pairwise(reversed(self.widths)):
            layers += [Upsample(inputs, outputs), relu()]
        return Fused(*layers, LastUpsample(self.widths[0], self.channels), Trim(self.size))


class Original64(Paper64):
    """As in the authors' code: inputs stay in [0, 1], and the decoder's first maps have one bias for each channel."""

    def _entry(self, side: int) -> nn.Module:
        return nn.ZeroPad2d((0, side - self.size, 0, side - self.size))

    def _to_maps(self, side: int) -> list[nn.Module]:
        return [nn.Unflatten(1, (256, 1, 1)), FirstUpsample(256, 64, side), nn.ReLU()]


class Paper128(Autoencoder):
    """The paper's CelebA networks, with inputs in [−1, 1] and a batch norm on the decoder's first maps."""

    widths = (64, 128, 256, 512, 1024)

    def _entry(self, side: int) -> nn.Module:
        return Centre(side)

    def _to_maps(self, side: int) -> list[nn.Module]:
        return [ToGrid(side), nn.BatchNorm2d(1024), relu()]

    def encoder(self, features: int) -> nn.Module:
        side = ceil(self.size / 32)
        layers = [self._entry(side * 32), Downsample(self.channels, 64), nn.LeakyReLU(0.2, inplace=True)]
        for inputs, outputs in pairwise(self.widths):
            convolution = nn.Conv2d(inputs, outputs, 4, 2, 1, bias=False)
            layers += [convolution, nn.BatchNorm2d(outputs), nn.LeakyReLU(0.2, inplace=True)]
        return nn.Sequential(*layers, ToVector(), nn.Linear(1024 * side**2, features))

    def decoder(self, width: int, solo: bool = False) -> nn.Module:
        side = ceil(self.size / 32)
        layers = [nn.Linear(width, 1024 * side**2), *self._to_maps(side)]
        for inputs, outputs in pairwise(reversed(self.widths)):
            layers += [nn.ConvTranspose2d(inputs, outputs, 4, 2, 1, bias=False), nn.BatchNorm2d(outputs), relu()]
        return Fused(*layers, LastUpsample(self.widths[0], self.channels), Trim(self.size))


class Original128(Paper128):
    """As in the authors' code: inputs stay in [0, 1], and the decoder's first maps have no batch norm."""

    def _entry(self, side: int) -> nn.Module:
        return nn.ZeroPad2d((0, side - self.size, 0, side - self.size))

    def _to_maps(self, side: int) -> list[nn.Module]:
        return [relu(), ToGrid(side)]

    def initialise(self, encoder: nn.Module, decoders: nn.Module, colour: Tensor, log_variances: Tensor) -> None:
        draw_norm_scales(encoder)
        draw_norm_scales(decoders)


AUTOENCODERS: dict[str, type[Autoencoder]] = {
    "lean": Lean,
    "lean-deep": LeanDeep,
    "sharp": Sketch,
    "gated": GatedSketch,
    "broadcast": Broadcast,
    "perceptron": Perceptron,
    "small-broadcast": SmallBroadcast,
    "paper64": Paper64,
    "paper128": Paper128,
    "paper64-original": Original64,
    "paper128-original": Original128,
}

"""The first stage of the `sharp` networks: a code that draws the whole picture, without its fine detail."""

from math import ceil

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .autoencoder import Autoencoder, narrow_posteriors, start_lean
from .layers import Centre, ToGrid, ToPixels, ToVector, Trim

PLAN = 96
BRANCH = 0.2  # a residual block starts near the identity


class Residual(nn.Module):
    def __init__(self, width: int, bias: bool = True) -> None:
        super().__init__()
        self.spread = nn.Conv2d(width, width, 3, padding=1, bias=bias)
        self.mix = nn.Conv2d(width, width, 1, bias=bias)

    def forward(self, maps: Tensor) -> Tensor:
        return maps + self.mix(F.silu(self.spread(F.silu(maps))))


class Sketcher(nn.Module):
    """N×width -> N×C×H×W. `plan` gives maps with a cell for each 8×8 pixels, and `draw` makes the picture of those."""

    def __init__(self, width: int, size: int, channels: int) -> None:
        super().__init__()
        side = ceil(size / 16)
        self.plan = nn.Sequential(
            *(nn.Linear(width, 48 * side**2), nn.SiLU(), ToGrid(side)),
            *(nn.Conv2d(48, 128, 3, padding=1), Residual(128), nn.SiLU()),
            *(nn.ConvTranspose2d(128, PLAN, 4, 2, 1), Residual(PLAN), nn.SiLU()),
        )
        self.draw = nn.Sequential(nn.ConvTranspose2d(PLAN, 48, 4, 2, 1), nn.SiLU(), ToPixels(48, channels), Trim(size))

    def forward(self, codes: Tensor) -> Tensor:
        return self.draw(self.plan(codes))


class Sketch(Autoencoder):
    """Wider and deeper than `lean`. The residual variant adds a second stage, for a code with numbers to spare."""

    def encoder(self, features: int) -> nn.Module:
        side = ceil(self.size / 32)
        return nn.Sequential(
            Centre(32 * side),
            *(nn.Conv2d(self.channels, 48, 4, 4), nn.SiLU()),
            *(nn.Conv2d(48, 64, 4, 2, 1), nn.SiLU()),
            *(nn.Conv2d(64, 96, 4, 2, 1), nn.SiLU()),
            *(nn.Conv2d(96, 128, 3, 2, 1), nn.SiLU()),
            *(ToVector(), nn.Linear(128 * side**2, features)),
        )

    def decoder(self, width: int, solo: bool = False) -> nn.Module:
        return Sketcher(width, self.size, self.channels)

    @torch.no_grad()
    def initialise(self, encoder: nn.Module, decoders: nn.Module, colour: Tensor, log_variances: Tensor) -> None:
        start_lean(encoder, colour)
        start_lean(decoders, colour)
        narrow_posteriors(encoder, log_variances)
        damp_blocks(decoders)


@torch.no_grad()
def damp_blocks(network: nn.Module) -> None:
    for block in network.modules():
        if isinstance(block, Residual):
            block.mix.weight.mul_(BRANCH)

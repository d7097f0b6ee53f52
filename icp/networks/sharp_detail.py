"""The `sharp` networks, which stored models have. Their first stage is in `sketch`."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .autoencoder import start_lean
from .layers import Trim, shuffle
from .residual import GAIN, DetailGrid, ResidualDecoder, ResidualEncoder, TwoStages, keep_size
from .sketch import BRANCH, PLAN, Residual, Sketcher

CELL = 8  # pixels along the side of one cell of the map
WIDTH = 64
FACE_LEAN = 0.55  # see `DetailGrid`


@dataclass(frozen=True)
class SharpStages(TwoStages):
    directions: int = 0  # see `SharpDecoder`

    def networks(self) -> tuple[ResidualEncoder, nn.ModuleList]:
        first = self.first
        grid = DetailGrid(first.size, self.detail_width, FACE_LEAN if self.faces else 0, CELL)
        decoder = SharpDecoder(self.sketch_width, grid, first.size, first.channels, self.directions)
        coarse = first.encoder(self.sketch_width * (1 + self.noisy[0]))
        fine = nn.Sequential(
            nn.Conv2d(first.channels, WIDTH, CELL, CELL, bias=False),
            Residual(WIDTH, bias=False),
            _convolution(WIDTH, grid.depth * (1 + self.noisy[1])),
        )
        return ResidualEncoder(coarse, fine, decoder, self.noisy, self.one_part), self.solvers(decoder)

    def initialise(self, encoder: ResidualEncoder, solvers: nn.ModuleList, colour: Tensor) -> None:
        width = self.sketch_width
        log_variances = torch.arange(width * (1 + self.noisy[0])) >= width
        self.first.initialise(encoder.first, encoder.decoder.sketch, colour, log_variances)
        _start_detail(encoder)
        start_lean(solvers[2:], colour)


class SharpDecoder(ResidualDecoder):
    """The sketch's plan only scales the detail's layers, which have no biases.

    Its stored weights include `edits` directions, which nothing reads. The model's latents have them too.
    """

    def __init__(self, width: int, grid: DetailGrid, size: int, channels: int, edits: int) -> None:
        super().__init__(width, grid, Sketcher(width, size, channels))
        self.lift = _convolution(grid.depth, WIDTH)
        self.gates = nn.ModuleList(nn.Conv2d(PLAN, WIDTH, 1, bias=False) for _ in range(2))
        self.blocks = nn.ModuleList(Residual(WIDTH, bias=False) for _ in range(2))
        self.widen, self.paint = nn.ConvTranspose2d(WIDTH, 24, 4, 2, 1, bias=False), _convolution(24, 16 * channels)
        self.trim = Trim(size)
        self.taught = nn.Parameter(torch.zeros(edits, width), requires_grad=False)

    def detail(self, codes: Tensor, plan: Tensor) -> Tensor:
        maps, side = self.lift(self.grid(codes)), self.grid.side
        for gate, block in zip(self.gates, self.blocks, strict=True):
            maps = block(maps.addcmul(maps, gate(plan)[..., :side, :side]))
        return self.trim(shuffle(self.paint(F.silu(self.widen(F.silu(maps)))) / GAIN, 4))


def _convolution(inputs: int, outputs: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)


@torch.no_grad()
def _start_detail(encoder: ResidualEncoder) -> None:
    """Layers that keep the signal's size, and a detail that starts faint."""
    decoder = encoder.decoder
    assert isinstance(decoder, SharpDecoder)
    layers = [*encoder.second.modules(), decoder.lift, *decoder.blocks.modules(), decoder.widen, decoder.paint]
    keep_size(layers)
    for layer in [*(block.mix for block in layers if isinstance(block, Residual)), *decoder.gates, decoder.paint]:
        layer.get_parameter("weight").mul_(BRANCH)

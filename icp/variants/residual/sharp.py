"""The `sharp` family. Its first stage is `networks.sketch`, and its detail has a cell for each 8×8 pixels."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...networks.autoencoder import Autoencoder, start_lean
from ...networks.layers import Trim, shuffle
from ...networks.sketch import BRANCH, PLAN, Residual, Sketcher
from ...objective.architecture import Architecture
from .family import Family, maps_faces
from .networks import GAIN, DetailAlone, DetailGrid, ResidualDecoder, ResidualEncoder, SketchAlone, keep_size

CELL = 8  # pixels along the side of one cell of the map
WIDTH = 64
FACE_LEAN = 0.55  # see `DetailGrid`
EDIT_PACE = 4.0  # learned directions are stored divided by this, which makes them learn that much faster


class Sharp(Family):
    def networks(self, architecture: Architecture, first: Autoencoder) -> tuple[ResidualEncoder, nn.ModuleList]:
        parts, size, channels = architecture.parts, first.size, first.channels
        width = sum(part.width for part in parts) - architecture.detail
        grid = DetailGrid(size, architecture.detail, FACE_LEAN if maps_faces(architecture) else 0, CELL)
        decoder = SharpDecoder(width, grid, size, channels, len(architecture.edits))
        noisy = parts[0].stochastic, parts[-1].stochastic
        coarse = first.encoder(width * (1 + noisy[0]))
        fine = nn.Sequential(
            *(nn.Conv2d(channels, WIDTH, CELL, CELL, bias=False), Residual(WIDTH, bias=False)),
            _convolution(WIDTH, grid.depth * (1 + noisy[1])),
        )
        alone = [SketchAlone(decoder), DetailAlone(grid, size, channels)] if architecture.competition else []
        return ResidualEncoder(coarse, fine, decoder, noisy, len(parts) == 1), nn.ModuleList([decoder, *alone])

    def initialise(self, first: Autoencoder, encoder: ResidualEncoder, solvers: nn.ModuleList, colour: Tensor) -> None:
        width = encoder.decoder.width
        log_variances = torch.arange(width * (1 + encoder.noisy[0])) >= width
        first.initialise(encoder.first, encoder.decoder.sketch, colour, log_variances)
        _start_detail(encoder)
        start_lean(solvers[2:], colour)


class SharpDecoder(ResidualDecoder):
    """The sketch's plan only scales the detail's layers, which have no biases. It learns `edits` directions."""

    def __init__(self, width: int, grid: DetailGrid, size: int, channels: int, edits: int) -> None:
        super().__init__(width, grid, Sketcher(width, size, channels))
        self.lift = _convolution(grid.depth, WIDTH)
        self.gates = nn.ModuleList(nn.Conv2d(PLAN, WIDTH, 1, bias=False) for _ in range(2))
        self.blocks = nn.ModuleList(Residual(WIDTH, bias=False) for _ in range(2))
        self.widen, self.paint = nn.ConvTranspose2d(WIDTH, 24, 4, 2, 1, bias=False), _convolution(24, 16 * channels)
        self.trim = Trim(size)
        self.taught = nn.Parameter(torch.zeros(edits, width), requires_grad=edits > 0)

    @property
    def directions(self) -> Tensor:
        return self.taught * EDIT_PACE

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

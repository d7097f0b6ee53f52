"""The `sharp` family. Its first stage is `networks.sketch`, and its detail has a cell for each 8×8 pixels."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...networks.autoencoder import Autoencoder, start_lean
from ...networks.layers import ToPatches, Trim, shuffle
from ...networks.sketch import BRANCH, PLAN, Residual, Sketcher
from ...objective.architecture import Architecture
from .family import Family, maps_faces
from .networks import GAIN, DetailGrid, ResidualDecoder, ResidualEncoder, SketchAlone

CELL = 8  # pixels along the side of one cell of the map
WIDTH = 64
EDIT_PACE = 4.0  # learned directions are stored divided by this, which makes them learn that much faster


class Sharp(Family):
    def networks(self, architecture: Architecture, first: Autoencoder) -> tuple[ResidualEncoder, nn.ModuleList]:
        parts, size, channels = architecture.parts, first.size, first.channels
        width = sum(part.width for part in parts) - architecture.detail
        grid = DetailGrid(size, architecture.detail, maps_faces(architecture), CELL)
        decoder = SharpDecoder(width, grid, size, channels, len(architecture.edits))
        noisy = parts[0].stochastic, parts[-1].stochastic
        coarse = first.encoder(width * (1 + noisy[0]))
        fine = nn.Sequential(
            *(nn.Conv2d(channels, WIDTH, CELL, CELL, bias=False), Residual(WIDTH, bias=False)),
            _convolution(WIDTH, grid.depth * (1 + noisy[1])),
        )
        alone = [SketchAlone(decoder), DetailAlone(decoder, size, channels)] if architecture.competition else []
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


class DetailAlone(nn.Module):
    """The second part's own decoder, which guesses the whole picture from its detail."""

    def __init__(self, decoder: ResidualDecoder, size: int, channels: int) -> None:
        super().__init__()
        self.borrowed, self.trim = (decoder.grid,), Trim(size)
        self.look = nn.Conv2d(decoder.grid.depth, 32, 3, padding=1)
        self.place = nn.Parameter(torch.zeros(decoder.grid.side**2 * 32))
        self.widen, self.paint = nn.Conv2d(32, 32, 3, padding=1), ToPatches(32, channels, CELL)

    def forward(self, codes: Tensor) -> Tensor:
        maps = self.look(self.borrowed[0](codes))
        maps = maps + self.place.view(1, *maps.shape[2:], -1).permute(0, 3, 1, 2).to(maps.dtype)
        return self.trim(self.paint(F.silu(self.widen(F.silu(maps))).permute(0, 2, 3, 1)))


def _convolution(inputs: int, outputs: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)


@torch.no_grad()
def _start_detail(encoder: ResidualEncoder) -> None:
    """Layers that keep the signal's size, and a detail that starts faint."""
    decoder = encoder.decoder
    assert isinstance(decoder, SharpDecoder)
    layers = [*encoder.second.modules(), decoder.lift, *decoder.blocks.modules(), decoder.widen, decoder.paint]
    for layer in layers:
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
            fan = 4 * layer.in_channels if isinstance(layer, nn.ConvTranspose2d) else layer.weight[0].numel()
            layer.weight.normal_(0, fan**-0.5)
    for layer in [*(block.mix for block in layers if isinstance(block, Residual)), *decoder.gates, decoder.paint]:
        layer.get_parameter("weight").mul_(BRANCH)

"""The `gated` networks, at any width and depth. The sketch's plan gates the detail's encoder as well as its decoder.

So both know where the sketch has edges, and the few numbers of a cell can mean something else at an eye than in a wall.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .autoencoder import Autoencoder, start_lean
from .gated import GatedSketcher
from .layers import Trim, shuffle
from .residual import GAIN, DetailGrid, ResidualDecoder, ResidualEncoder, TwoStages, keep_size
from .sketch import BRANCH, Residual, damp_blocks

CELL = 8  # pixels along the side of one cell of the map
FACE_LEAN = 0.3  # see `DetailGrid`


class GatedStages(TwoStages):
    def networks(self) -> tuple[ResidualEncoder, nn.ModuleList]:
        first = self.first
        grid = DetailGrid(first.size, self.detail_width, FACE_LEAN if self.faces else 0, CELL)
        sketch = GatedSketcher(self.sketch_width, first.size, first.channels, first.width, first.depth)
        decoder = GatedDecoder(self.sketch_width, grid, sketch, first)
        coarse = first.encoder(self.sketch_width * (1 + self.noisy[0]))
        fine = DetailEncoder(sketch.planned, grid.depth * (1 + self.noisy[1]), first)
        return GatedEncoder(coarse, fine, decoder, self.noisy, self.one_part), self.solvers(decoder)

    @torch.no_grad()
    def initialise(self, encoder: ResidualEncoder, solvers: nn.ModuleList, colour: Tensor) -> None:
        decoder, fine = encoder.decoder, encoder.second
        assert isinstance(decoder, GatedDecoder) and isinstance(fine, DetailEncoder)
        log_variances = torch.arange(decoder.width * (1 + encoder.noisy[0])) >= decoder.width
        self.first.initialise(encoder.first, decoder.sketch, colour, log_variances)
        detail = nn.ModuleList([fine, decoder.lift, decoder.gates, decoder.blocks, decoder.widen, decoder.paint])
        keep_size(detail.modules())
        damp_blocks(detail)
        for layer in (fine.gate, *decoder.gates, decoder.paint):
            layer.get_parameter("weight").mul_(BRANCH)
        start_lean(solvers[2:], colour)


def _gated(maps: Tensor, gate: Tensor) -> Tensor:
    return maps.addcmul(maps, gate[..., : maps.shape[2], : maps.shape[3]])


class DetailEncoder(nn.Module):
    def __init__(self, planned: int, outputs: int, first: Autoencoder) -> None:
        super().__init__()
        self.cut = nn.Conv2d(first.channels, first.width, CELL, CELL, bias=False)
        self.gate = nn.Conv2d(planned, first.width, 1, bias=False)
        self.blocks = nn.Sequential(*(Residual(first.width, bias=False) for _ in range(max(1, first.depth // 2))))
        self.out = nn.Conv2d(first.width, outputs, 3, padding=1, bias=False)

    def forward(self, rest: Tensor, plan: Tensor) -> Tensor:
        return self.out(self.blocks(_gated(self.cut(rest), self.gate(plan))))


class GatedEncoder(ResidualEncoder):
    def maps(self, rest: Tensor, plan: Tensor) -> Tensor:
        return self.second(rest, plan)


class GatedDecoder(ResidualDecoder):
    """The detail's layers have no biases, so a detail of zeros adds nothing."""

    def __init__(self, numbers: int, grid: DetailGrid, sketch: GatedSketcher, first: Autoencoder) -> None:
        super().__init__(numbers, grid, sketch)
        width, narrow = first.width, first.width // 2
        self.lift = nn.Conv2d(grid.depth, width, 3, padding=1, bias=False)
        self.gates = nn.ModuleList(nn.Conv2d(sketch.planned, width, 1, bias=False) for _ in range(first.depth))
        self.blocks = nn.ModuleList(Residual(width, bias=False) for _ in range(first.depth))
        self.widen = nn.ConvTranspose2d(width, narrow, 4, 2, 1, bias=False)
        self.paint, self.trim = nn.Conv2d(narrow, 16 * first.channels, 3, padding=1, bias=False), Trim(first.size)

    def detail(self, codes: Tensor, plan: Tensor) -> Tensor:
        maps = self.lift(self.grid(codes))
        for gate, block in zip(self.gates, self.blocks, strict=True):
            maps = block(_gated(maps, gate(plan)))
        return self.trim(shuffle(self.paint(F.silu(self.widen(maps)) / GAIN), 4))

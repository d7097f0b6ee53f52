"""The second stage of the `sharp` networks: a map of what the sketch left out, and the pair that joins both stages.

A wide code that sees the image would make the sketch needless. This one sees only the image less its sketch.
"""

from collections.abc import Callable
from math import ceil
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..base.framing import importance
from .autoencoder import LOG_VARIANCE
from .layers import ToPatches, Trim, shuffle
from .sketch import BRANCH, PLAN, Residual, Sketcher

CELL = 8  # pixels along the side of one cell of the map
GAIN = 8.0  # brings what a sketch leaves out to about unit size
WIDTH = 64
MOVED = 0.03  # a change this large in the sketch's edges fades the detail there to about a third
EDIT_PACE = 4.0  # taught directions are stored divided by this, which makes them learn that much faster

Draw = Callable[[Tensor, Tensor | None], Tensor]  # a mean and its log-variance, if it has one -> a sample


def _convolution(inputs: int, outputs: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)


class Map(nn.Module):
    """Lays `width` numbers out on a grid of cells. In a picture of a face, the cells on the face get the most."""

    places: Tensor

    def __init__(self, size: int, width: int, faces: bool) -> None:
        super().__init__()
        self.side = ceil(size / CELL)
        self.depth = ceil(width / self.side**2) * (2 if faces else 1)
        # Other pictures get an even map, in which the middle only wins ties.
        density = importance(self.side) ** (0.55 if faces else 1e-4)
        turns = (torch.arange(self.depth) + 0.5) / density[..., None]
        self.register_buffer("places", turns.flatten().argsort(stable=True)[:width].sort().values)

    def read(self, maps: Tensor) -> Tensor:
        """N×depth×side×side -> N×width."""
        return maps.permute(0, 2, 3, 1).flatten(1).index_select(1, self.places)

    def forward(self, codes: Tensor) -> Tensor:
        """N×width -> N×depth×side×side, with 0 where no number lies."""
        filled = codes.new_zeros(codes.shape[0], self.side**2 * self.depth).index_copy(1, self.places, codes)
        return filled.unflatten(1, (self.side, self.side, self.depth)).permute(0, 3, 1, 2)


class Painter(nn.Module):
    """The joint decoder: a sketch from the code's first `width` numbers, plus the detail that the others hold.

    The sketch's plan tells the detail's layers what lies where. It only scales them, and they have no biases, so a
    detail of zeros adds nothing. `edits` is how many directions are taught.
    """

    def __init__(self, width: int, grid: Map, size: int, channels: int, edits: int) -> None:
        super().__init__()
        self.width, self.grid = width, grid
        self.sketch = Sketcher(width, size, channels)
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
        """What the detail's own numbers add to the sketch that has this plan."""
        maps, side = self.lift(self.grid(codes)), self.grid.side
        for gate, block in zip(self.gates, self.blocks, strict=True):
            maps = block(maps.addcmul(maps, gate(plan)[..., :side, :side]))
        return self.trim(shuffle(self.paint(F.silu(self.widen(F.silu(maps)))) / GAIN, 4))

    def forward(self, codes: Tensor) -> Tensor:
        plan = self.sketch.plan(codes[:, : self.width])
        return self.sketch.draw(plan) + self.detail(codes[:, self.width :], plan)

    def edit(self, before: Tensor, codes: Tensor) -> Tensor:
        """The pictures of `codes`, without the detail wherever their sketch's edges are not those of the one `before`.

        The old mouth would show through a new smile. A change of colour alone moves no edge, and keeps the detail.
        """
        plan = self.sketch.plan(codes[:, : self.width])
        after = self.sketch.draw(plan)
        change = F.avg_pool2d((after.detach() - before).float().mean(1, keepdim=True), 2, ceil_mode=True)
        keep = (-_blur((change - _blur(change)).square()) / MOVED**2).exp()
        return after + F.interpolate(keep, after.shape[2:], mode="bilinear") * self.detail(codes[:, self.width :], plan)


def _blur(maps: Tensor) -> Tensor:
    for _ in range(2):
        maps = F.avg_pool2d(F.pad(maps, (1, 1, 1, 1), mode="replicate"), 3, 1)
    return maps


class SketchAlone(nn.Module):
    """The first part's own decoder is the painter's sketch. A tuple holds it, so that its weights are saved once."""

    def __init__(self, painter: Painter) -> None:
        super().__init__()
        self.borrowed = (painter.sketch,)

    def forward(self, codes: Tensor) -> Tensor:
        return self.borrowed[0](codes)


class DetailAlone(nn.Module):
    """The second part's own decoder, which guesses the whole picture from its detail."""

    def __init__(self, painter: Painter, size: int, channels: int) -> None:
        super().__init__()
        self.borrowed, self.trim = (painter.grid,), Trim(size)
        self.look = nn.Conv2d(painter.grid.depth, 32, 3, padding=1)
        self.place = nn.Parameter(torch.zeros(painter.grid.side**2 * 32))
        self.widen, self.paint = nn.Conv2d(32, 32, 3, padding=1), ToPatches(32, channels, CELL)

    def forward(self, codes: Tensor) -> Tensor:
        maps = self.look(self.borrowed[0](codes))
        maps = maps + self.place.view(1, *maps.shape[2:], -1).permute(0, 3, 1, 2).to(maps.dtype)
        return self.trim(self.paint(F.silu(self.widen(F.silu(maps))).permute(0, 2, 3, 1)))


class Stages(NamedTuple):
    """One pass of a `StagedEncoder`: its output, the N×D code that was drawn from it, its sketch and its picture."""

    features: Tensor
    code: Tensor
    sketch: Tensor
    picture: Tensor


class StagedEncoder(nn.Module):
    """Encodes the picture, draws that code's sketch, and then encodes what the sketch left out.

    `noisy` says for each stage whether it has log-variances, and `one_part` that both stages are one part.
    """

    def __init__(
        self, first: nn.Module, painter: Painter, channels: int, noisy: tuple[bool, bool], one_part: bool
    ) -> None:
        super().__init__()
        self.first, self.borrowed, self.noisy, self.one_part = first, (painter,), noisy, one_part
        self.second = nn.Sequential(
            *(nn.Conv2d(channels, WIDTH, CELL, CELL, bias=False), Residual(WIDTH, bias=False)),
            _convolution(WIDTH, painter.grid.depth * (1 + noisy[1])),
        )

    @property
    def painter(self) -> Painter:
        return self.borrowed[0]

    def standing_alone(self) -> Self:
        """For a model without the painter: it holds what it needs of that as its own."""
        self.sketch, self.grid = self.painter.sketch, self.painter.grid
        return self

    def forward(self, images: Tensor) -> Tensor:
        return self._encode(images, mean_only)[0]

    def stages(self, images: Tensor, draw: Draw) -> Stages:
        features, code, sketch, plan = self._encode(images, draw)
        return Stages(features, code, sketch, sketch + self.painter.detail(code[:, self.painter.width :], plan))

    def _encode(self, images: Tensor, draw: Draw) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        mean, *others = self.first(images).float().chunk(1 + self.noisy[0], 1)
        spread = others[0] if others else None
        code = draw(mean, spread)
        plan = self.painter.sketch.plan(code)
        sketch = self.painter.sketch.draw(plan)
        missing = -images.shape[-1] % CELL
        rest = (images - sketch) * GAIN
        maps = self.second(F.pad(rest, (0, missing, 0, missing)) if missing else rest).float()
        fine, *others = map(self.painter.grid.read, maps.chunk(1 + self.noisy[1], 1))
        fine_spread = others[0] * BRANCH + LOG_VARIANCE if others else None
        columns = (mean, fine, spread, fine_spread) if self.one_part else (mean, spread, fine, fine_spread)
        features = torch.cat([column for column in columns if column is not None], 1)
        return features, torch.cat([code, draw(fine, fine_spread)], 1), sketch, plan


def mean_only(mean: Tensor, log_variance: Tensor | None) -> Tensor:
    return mean


@torch.no_grad()
def start_detail(encoder: StagedEncoder) -> None:
    """Layers that keep the signal's size, and a detail that starts faint."""
    painter = encoder.painter
    layers = [*encoder.second.modules(), painter.lift, *painter.blocks.modules(), painter.widen, painter.paint]
    for layer in layers:
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
            fan = 4 * layer.in_channels if isinstance(layer, nn.ConvTranspose2d) else layer.weight[0].numel()
            layer.weight.normal_(0, fan**-0.5)
    for layer in [*(block.mix for block in layers if isinstance(block, Residual)), *painter.gates, painter.paint]:
        layer.get_parameter("weight").mul_(BRANCH)

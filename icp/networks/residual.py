"""What the residual variant's networks share: the detail's grid, and an encoder and decoder of two stages.

A wide code that sees the image would make the sketch needless. This one sees only the image less its sketch.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..base.framing import importance
from .autoencoder import LOG_VARIANCE, Autoencoder
from .gated import GatedSketcher
from .layers import ToPatches, Trim
from .sketch import BRANCH, Sketcher

GAIN = 8.0  # brings what a sketch leaves out to about unit size
MOVED = 0.03  # a change this large in the sketch's edges fades the detail there to about a third

Draw = Callable[[Tensor, Tensor | None], Tensor]  # a mean and its log-variance, if it has one -> a sample


class DetailGrid(nn.Module):
    """Lays `width` numbers out on a grid of cells, `cell` pixels wide.

    A cell's share is its importance in a face to the power `lean`. At 0 the map is even, and the middle only wins ties.
    """

    places: Tensor

    def __init__(self, size: int, width: int, lean: float, cell: int) -> None:
        super().__init__()
        self.cell, self.side = cell, ceil(size / cell)
        self.depth = ceil(width / self.side**2) * (2 if lean else 1)
        density = importance(self.side) ** (lean or 1e-4)
        turns = (torch.arange(self.depth) + 0.5) / density[..., None]
        self.register_buffer("places", turns.flatten().argsort(stable=True)[:width].sort().values)

    def read(self, maps: Tensor) -> Tensor:
        """N×depth×side×side -> N×width."""
        return maps.permute(0, 2, 3, 1).flatten(1).index_select(1, self.places)

    def forward(self, codes: Tensor) -> Tensor:
        """N×width -> N×depth×side×side, with 0 where no number lies."""
        filled = codes.new_zeros(codes.shape[0], self.side**2 * self.depth).index_copy(1, self.places, codes)
        return filled.unflatten(1, (self.side, self.side, self.depth)).permute(0, 3, 1, 2)


class ResidualDecoder(nn.Module, ABC):
    """The joint decoder: a sketch from the code's first `width` numbers, plus the detail that the others hold.

    `sketch.plan` gives maps that tell the detail's layers what lies where, and `sketch.draw` makes their picture.
    """

    def __init__(self, width: int, grid: DetailGrid, sketch: Sketcher | GatedSketcher) -> None:
        super().__init__()
        self.width, self.grid, self.sketch = width, grid, sketch

    @abstractmethod
    def detail(self, codes: Tensor, plan: Tensor) -> Tensor:
        """N×C×H×W that the detail's own numbers add to the sketch that has this plan. Zeros must add nothing."""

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
    """The first part's own decoder is the decoder's sketch. A tuple holds it, so that its weights are saved once."""

    def __init__(self, decoder: ResidualDecoder) -> None:
        super().__init__()
        self.borrowed = (decoder.sketch,)

    def forward(self, codes: Tensor) -> Tensor:
        return self.borrowed[0](codes)


class DetailAlone(nn.Module):
    """The second part's own decoder, which guesses the whole picture from its detail."""

    def __init__(self, grid: DetailGrid, size: int, channels: int) -> None:
        super().__init__()
        self.borrowed, self.trim = (grid,), Trim(size)
        self.look = nn.Conv2d(grid.depth, 32, 3, padding=1)
        self.place = nn.Parameter(torch.zeros(grid.side**2 * 32))
        self.widen, self.paint = nn.Conv2d(32, 32, 3, padding=1), ToPatches(32, channels, grid.cell)

    def forward(self, codes: Tensor) -> Tensor:
        maps = self.look(self.borrowed[0](codes))
        maps = maps + self.place.view(1, *maps.shape[2:], -1).permute(0, 3, 1, 2).to(maps.dtype)
        return self.trim(self.paint(F.silu(self.widen(F.silu(maps))).permute(0, 2, 3, 1)))


class Stages(NamedTuple):
    """One pass of a `ResidualEncoder`: its output, the N×D code that was drawn from it, its sketch and its picture."""

    features: Tensor
    code: Tensor
    sketch: Tensor
    picture: Tensor


class ResidualEncoder(nn.Module):
    """Encodes the picture, draws that code's sketch, and then encodes what the sketch left out.

    `second` turns that rest into the grid's maps: the means, and then any log-variances.
    `noisy` says for each stage whether it has log-variances, and `one_part` that both stages are one part.
    """

    def __init__(
        self, first: nn.Module, second: nn.Module, decoder: ResidualDecoder, noisy: tuple[bool, bool], one_part: bool
    ) -> None:
        super().__init__()
        self.first, self.second, self.borrowed, self.noisy, self.one_part = first, second, (decoder,), noisy, one_part

    @property
    def decoder(self) -> ResidualDecoder:
        return self.borrowed[0]

    def standing_alone(self) -> Self:
        """For a model without the decoder: it holds what it needs of that as its own."""
        self.sketch, self.grid = self.decoder.sketch, self.decoder.grid
        return self

    def forward(self, images: Tensor) -> Tensor:
        return self._encode(images, mean_only)[0]

    def stages(self, images: Tensor, draw: Draw) -> Stages:
        features, code, sketch, plan = self._encode(images, draw)
        return Stages(features, code, sketch, sketch + self.decoder.detail(code[:, self.decoder.width :], plan))

    def maps(self, rest: Tensor, plan: Tensor) -> Tensor:
        """The second stage, on what was left out by the sketch that has this plan."""
        return self.second(rest)

    def _encode(self, images: Tensor, draw: Draw) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        mean, *others = self.first(images).float().chunk(1 + self.noisy[0], 1)
        spread = others[0] if others else None
        code = draw(mean, spread)
        plan = self.decoder.sketch.plan(code)
        sketch = self.decoder.sketch.draw(plan)
        missing = -images.shape[-1] % self.decoder.grid.cell
        rest = (images - sketch) * GAIN
        maps = self.maps(F.pad(rest, (0, missing, 0, missing)) if missing else rest, plan).float()
        fine, *others = map(self.decoder.grid.read, maps.chunk(1 + self.noisy[1], 1))
        fine_spread = others[0] * BRANCH + LOG_VARIANCE if others else None
        columns = (mean, fine, spread, fine_spread) if self.one_part else (mean, spread, fine, fine_spread)
        features = torch.cat([column for column in columns if column is not None], 1)
        return features, torch.cat([code, draw(fine, fine_spread)], 1), sketch, plan


@dataclass(frozen=True)
class TwoStages(ABC):
    """Builds the networks of a code whose first `sketch_width` numbers draw a sketch, and whose others hold its detail.

    `first` is the autoencoder of the first stage. `noisy` and `one_part` are as in `ResidualEncoder`.
    """

    first: Autoencoder
    sketch_width: int
    detail_width: int
    noisy: tuple[bool, bool]
    one_part: bool
    competition: bool
    faces: bool  # whether the middle of the picture gets more of the detail

    @abstractmethod
    def networks(self) -> tuple[ResidualEncoder, nn.ModuleList]:
        """The solvers are a `ResidualDecoder` and then, under competition, a `SketchAlone` and a `DetailAlone`."""

    @abstractmethod
    def initialise(self, encoder: ResidualEncoder, solvers: nn.ModuleList, colour: Tensor) -> None:
        """`colour` is a decoder's output for the data's mean colour."""

    def solvers(self, decoder: ResidualDecoder) -> nn.ModuleList:
        if not self.competition:
            return nn.ModuleList([decoder])
        detail_alone = DetailAlone(decoder.grid, self.first.size, self.first.channels)
        return nn.ModuleList([decoder, SketchAlone(decoder), detail_alone])


def sketch_of(decoder: nn.Module, codes: Tensor) -> Tensor:
    """Any joint decoder's raw N×C×H×W without detail. The codes may stop where the detail starts."""
    if isinstance(decoder, ResidualDecoder):
        return decoder.sketch(codes[:, : decoder.width])
    return decoder(codes)


def edited(decoder: nn.Module, before: Tensor, after: Tensor) -> Tensor:
    """Any joint decoder's raw N×C×H×W for the codes `after`, which were made from 1 or N codes `before`."""
    if isinstance(decoder, ResidualDecoder):
        return decoder.edit(sketch_of(decoder, before), after)
    return decoder(after)


def mean_only(mean: Tensor, log_variance: Tensor | None) -> Tensor:
    return mean


@torch.no_grad()
def keep_size(layers: Iterable[nn.Module]) -> None:
    """Start convolutions with weights that keep the size of their signal."""
    for layer in layers:
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
            fan = 4 * layer.in_channels if isinstance(layer, nn.ConvTranspose2d) else layer.weight[0].numel()
            layer.weight.normal_(0, fan**-0.5)

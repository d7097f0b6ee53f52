"""The prior: its networks and what it measured of the data, and the samples that they give."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ..base.appearance import SIDE
from . import flow
from .labels import resized, widened
from .networks import CONTEXT, Classifier, CodeNetwork, DetailNetwork

SAMPLE_STEPS = 16
CODE_TEMPERATURE, DETAIL_TEMPERATURE = 0.8, 0.85  # below 1, samples are cleaner and a little less varied
SAMPLE_GUIDANCE = 1.75


@dataclass(frozen=True)
class Layout:
    """A code is `numbers` for the whole picture, and then any `detail`: a map of `side`² cells of `cell_numbers`."""

    attributes: int
    size: int
    channels: int
    numbers: int
    detail: int = 0
    side: int = 0
    cell_numbers: int = 0
    width: int = 64
    depth: int = 4


@dataclass(frozen=True)
class Decoder:
    """What the prior needs of its model. Both give N×C×H×W in [0, 1], from whole codes or from those without detail."""

    picture: Callable[[Tensor], Tensor]
    sketch: Callable[[Tensor], Tensor]


class Prior(nn.Module):
    """p(code | labels) · p(detail | sketch, labels), with a classifier of the labels and each one's region."""

    mean: Tensor
    std: Tensor
    places: Tensor  # where each number of the detail lies, in a map that is flattened with its channels last
    regions: Tensor
    ties: Tensor

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.layout, count, width = layout, layout.attributes, layout.width
        self.code = CodeNetwork(layout.numbers, count, layout.channels, 5 * width, layout.depth)
        sizes = layout.cell_numbers, layout.side, count, layout.channels, width, layout.depth
        self.detail = DetailNetwork(*sizes) if layout.detail else None
        self.classifier = Classifier(count, layout.size, layout.channels, 3 * width // 4)
        self.register_buffer("mean", torch.zeros(layout.numbers + layout.detail))
        self.register_buffer("std", torch.ones(layout.numbers + layout.detail))
        self.register_buffer("places", torch.zeros(layout.detail, dtype=torch.int64))
        self.register_buffer("regions", torch.ones(count, SIDE, SIDE))
        self.register_buffer("ties", torch.zeros(count, count, dtype=torch.bool))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @property
    def reach(self) -> Tensor:
        """A×32×32: where an edit of each attribute may change the picture."""
        return widened(self.regions)

    def standardised(self, codes: Tensor) -> tuple[Tensor, Tensor]:
        """The code and its detail, as the flows see them."""
        code, detail = ((codes - self.mean) / self.std).tensor_split([self.layout.numbers], 1)
        return code, detail

    def restored(self, code: Tensor, detail: Tensor | None = None) -> Tensor:
        """The inverse. Without `detail`, it gives the code's first numbers alone."""
        joined = code if detail is None else torch.cat([code, detail], 1)
        return joined * self.std[: joined.shape[1]] + self.mean[: joined.shape[1]]

    def context(self, sketches: Tensor, regions: Tensor) -> Tensor:
        """What the code's network is told to keep: the sketches, outside their N×1×32×32 regions."""
        kept = (resized(regions, CONTEXT) < 0.5).float()
        return torch.cat([(resized(sketches, CONTEXT) * 2 - 1) * kept, kept / 2], 1)

    def per_number(self, maps: Tensor) -> Tensor:
        """N×1×H×W -> N×detail: the value at each number's place in the picture."""
        return resized(maps, self.layout.side).flatten(1).index_select(1, self.places // self.layout.cell_numbers)

    def code_velocity(self, labels: Tensor, context: Tensor) -> flow.Velocity:
        return lambda code, times: self.code(code, times, labels, context).float()

    def detail_velocity(self, labels: Tensor, sketches: Tensor) -> flow.Velocity:
        network, side, cell = self.detail, self.layout.side, self.layout.cell_numbers
        assert network
        small = resized(sketches, 2 * side)

        def velocity(detail: Tensor, times: Tensor) -> Tensor:
            maps = detail.new_zeros(len(detail), side**2 * cell).index_copy(1, self.places, detail)
            found = network(maps.view(-1, side, side, cell).permute(0, 3, 1, 2), times, labels, small)
            return found.permute(0, 2, 3, 1).flatten(1).index_select(1, self.places).float()

        return velocity

    def sample(self, decoder: Decoder, labels: Tensor, noise: Tensor, guidance: float = SAMPLE_GUIDANCE) -> Tensor:
        """Whole codes with these labels, from N×D standard normal noise."""
        code, detail = noise.tensor_split([self.layout.numbers], 1)
        nothing = noise.new_zeros(len(noise), self.layout.channels + 1, CONTEXT, CONTEXT)
        velocity = self.code_velocity(labels, nothing)
        if labels.any():
            both = self.code_velocity(torch.cat([labels, 0 * labels]), nothing.repeat(2, 1, 1, 1))
            velocity = flow.guided(both, guidance)
        code = flow.follow(velocity, CODE_TEMPERATURE * code, SAMPLE_STEPS)
        if not self.detail:
            return self.restored(code)

        sketches = decoder.sketch(self.restored(code))
        unasked = self.classifier(sketches).sign() * (labels == 0)
        velocity = self.detail_velocity(unasked, sketches)
        if labels.any():
            both = self.detail_velocity(torch.cat([unasked + labels, unasked]), sketches.repeat(2, 1, 1, 1))
            velocity = flow.guided(both, guidance)
        return self.restored(code, flow.follow(velocity, DETAIL_TEMPERATURE * detail, SAMPLE_STEPS))

"""The prior's networks: the velocity of the code, that of the detail map, and a classifier of the attributes.

Labels are N×A: +1 where a picture has an attribute, −1 where it has not, and 0 where that is not given.
"""

import math
import warnings

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..networks.layers import ToGrid, ToVector, average_to

WAVES = 8
CONTEXT = 12  # cells along the side of the small picture from which the code's network learns what to keep
SEEN = 64  # pixels, at most, along the side of what the classifier sees


def _zeroed(layer: nn.Linear | nn.Conv2d) -> nn.Linear | nn.Conv2d:
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def _of_labels(attributes: int, outputs: int, bias: bool = True) -> nn.Linear:
    """A layer on `_signs`. Data without labels gives it no inputs, of which torch would warn."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Initializing zero-element tensors")
        return nn.Linear(2 * attributes, outputs, bias)


def _signs(labels: Tensor) -> Tensor:
    return torch.cat([labels.relu(), labels.neg().relu()], 1)


class Condition(nn.Module):
    """N times and their labels -> N×width."""

    def __init__(self, attributes: int, width: int) -> None:
        super().__init__()
        self.time, self.labels = nn.Linear(2 * WAVES, width), _of_labels(attributes, width)
        self.mix = nn.Sequential(nn.SiLU(), nn.Linear(width, width), nn.SiLU())

    def forward(self, times: Tensor, labels: Tensor) -> Tensor:
        angles = times[:, None] * torch.arange(1, WAVES + 1, device=times.device) * (math.pi / 2)
        return self.mix(self.time(torch.cat([angles.sin(), angles.cos()], 1)) + self.labels(_signs(labels)))


class DenseBlock(nn.Module):
    def __init__(self, width: int, condition: int) -> None:
        super().__init__()
        self.modulate = _zeroed(nn.Linear(condition, 2 * width))
        self.spread, self.mix = nn.Linear(width, 2 * width), _zeroed(nn.Linear(width, width))

    def forward(self, hidden: Tensor, condition: Tensor) -> Tensor:
        scale, shift = self.modulate(condition).chunk(2, 1)
        gate, value = self.spread(F.layer_norm(hidden, hidden.shape[1:]) * (1 + scale) + shift).chunk(2, 1)
        return hidden + self.mix(F.silu(gate) * value)


class CodeNetwork(nn.Module):
    """The velocity of N×numbers codes. `context` is N×(C+1)×12×12: the part of the picture to keep, and its mask."""

    def __init__(self, numbers: int, attributes: int, channels: int, width: int, depth: int) -> None:
        super().__init__()
        self.condition = Condition(attributes, width // 3)
        self.lift, self.labels = nn.Linear(numbers, width), _of_labels(attributes, width, bias=False)
        self.context = nn.Linear((channels + 1) * CONTEXT**2, width, bias=False)
        self.blocks = nn.ModuleList(DenseBlock(width, width // 3) for _ in range(depth))
        self.out = _zeroed(nn.Linear(width, numbers))

    def forward(self, codes: Tensor, times: Tensor, labels: Tensor, context: Tensor) -> Tensor:
        condition = self.condition(times, labels)
        hidden = self.lift(codes) + self.labels(_signs(labels)) + self.context(context.flatten(1))
        for block in self.blocks:
            hidden = block(hidden, condition)
        return self.out(hidden)


class MapBlock(nn.Module):
    """With `mirror`, each place also sees the one across the picture, so that both sides of a thing can agree."""

    def __init__(self, width: int, condition: int, mirror: bool = False) -> None:
        super().__init__()
        self.modulate = _zeroed(nn.Linear(condition, 2 * width))
        self.spread, self.mix = nn.Conv2d(width, width, 3, padding=1), _zeroed(nn.Conv2d(width, width, 1))
        self.across = nn.Conv2d(width, width, 1, bias=False) if mirror else None

    def forward(self, maps: Tensor, condition: Tensor) -> Tensor:
        scale, shift = self.modulate(condition)[..., None, None].chunk(2, 1)
        hidden = self.spread(maps)
        if self.across:
            hidden = hidden + self.across(maps).flip(3)
        return maps + self.mix(F.silu(shift.addcmul(hidden, 1 + scale)))


class DetailNetwork(nn.Module):
    """The velocity of N×numbers×side×side detail maps: a small U-Net, which sees the sketch at twice that side."""

    def __init__(self, numbers: int, side: int, attributes: int, channels: int, width: int, depth: int) -> None:
        super().__init__()
        half, wide = math.ceil(side / 2), 2 * width
        self.condition = Condition(attributes, wide)
        self.lift = nn.Conv2d(numbers + 4 * channels, width, 3, padding=1)
        self.place = nn.Parameter(torch.zeros(side**2 * width))
        self.where = nn.Sequential(_of_labels(attributes, 16 * half**2), ToGrid(half), nn.Conv2d(16, wide, 1))
        self.before = nn.ModuleList(MapBlock(width, wide) for _ in range(math.ceil(depth / 4)))
        self.down, self.up = nn.Conv2d(width, wide, 3, 2, 1), nn.ConvTranspose2d(wide, width, 2, 2)
        self.middle = nn.ModuleList(MapBlock(wide, wide, mirror=number % 2 == 1) for number in range(depth))
        self.after = nn.ModuleList(MapBlock(width, wide) for _ in range(math.ceil(depth / 2)))
        self.out = _zeroed(nn.Conv2d(width, numbers, 3, padding=1))

    def forward(self, maps: Tensor, times: Tensor, labels: Tensor, sketches: Tensor) -> Tensor:
        condition, side = self.condition(times, labels), maps.shape[-1]
        seen = torch.cat([maps, F.pixel_unshuffle(sketches * 4 - 2, 2)], 1)
        fine = self.lift(seen.contiguous(memory_format=torch.channels_last))
        fine = fine + self.place.view(1, side, side, -1).permute(0, 3, 1, 2).to(fine.dtype)
        for block in self.before:
            fine = block(fine, condition)
        # The same as the layer's own padding. Without it, bfloat16 on a CPU gives a 1×1 map garbage for gradients.
        even = F.pad(fine, (0, 1, 0, 1)) if side % 2 else fine
        coarse = self.down(even) + self.where(_signs(labels))
        for block in self.middle:
            coarse = block(coarse, condition)
        fine = fine + self.up(coarse)[..., :side, :side]
        for block in self.after:
            fine = block(fine, condition)
        return self.out(fine)


class Classifier(nn.Module):
    """N×C×H×W in [0, 1] -> N×A logits. It tells an edit what a picture has to begin with."""

    def __init__(self, attributes: int, size: int, channels: int, width: int) -> None:
        super().__init__()
        self.side = min(SEEN, 16 * math.ceil(size / 16))
        self.layers = nn.Sequential()
        if not attributes:
            return
        self.layers = nn.Sequential(
            *(nn.Conv2d(channels, width, 4, 4), nn.SiLU(), nn.Conv2d(width, width, 3, padding=1), nn.SiLU()),
            *(nn.Conv2d(width, 2 * width, 3, 2, 1), nn.SiLU(), nn.Conv2d(2 * width, 2 * width, 3, 2, 1), nn.SiLU()),
            *(ToVector(), nn.Linear(2 * width * (self.side // 16) ** 2, 4 * width), nn.SiLU()),
            nn.Linear(4 * width, attributes),
        )
        for layer in self.layers[:-1].modules():
            if isinstance(layer, nn.Conv2d | nn.Linear):
                nn.init.kaiming_normal_(layer.weight)

    def forward(self, images: Tensor) -> Tensor:
        if not self.layers:
            return images.new_zeros(len(images), 0)
        return self.layers((average_to(images, self.side) * 4 - 2).contiguous(memory_format=torch.channels_last))

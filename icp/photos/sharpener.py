"""A small network that enlarges what was drawn on a face fourfold, so that teeth, lips and lashes are sharp.

`benchmarks/sharpener.py` trains it.
"""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from ..base.filters import blurred, grey, scaled
from ..prior.usual import usual_colours
from .scene import UNIT, to_array, to_tensor

WEIGHTS = Path(__file__).with_name("sharpener.safetensors")
FACTOR = 4
WIDTH, BLOCKS = 48, 7
CONTEXT = 6  # cells that it sees around what is wanted


class Sharpener(nn.Module):
    """N×3×H×W -> N×3×4H×4W, both in the units of `to_units`."""

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Conv2d(4, WIDTH, 3, padding=1, padding_mode="replicate")
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.Conv2d(WIDTH, WIDTH, 3, padding=1), nn.LeakyReLU(0.1), nn.Conv2d(WIDTH, WIDTH, 1))
            for _ in range(BLOCKS)
        )
        self.last = nn.Conv2d(WIDTH, 3 * FACTOR**2, 3, padding=1)
        nn.init.kaiming_normal_(self.first.weight)
        for parameter in self.last.parameters():
            nn.init.zeros_(parameter)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, small: Tensor, generator: torch.Generator) -> Tensor:
        return enlarged(small) + self.detail(small, generator)

    def detail(self, small: Tensor, generator: torch.Generator) -> Tensor:
        noise = 0.1 * torch.randn(small[:, :1].shape, generator=generator)
        maps = self.first(torch.cat([2 * small, noise], 1).contiguous(memory_format=torch.channels_last))
        for block in self.blocks:
            maps = maps + block(maps)
        return 0.1 * F.pixel_shuffle(self.last(maps), FACTOR).float()


def to_units(pictures: Tensor, colours: Tensor) -> Tensor:
    """It works on colours relative to the subject's usual one, so that dark and light skin are alike to it."""
    return 2.5 * (((pictures.clamp(0, 1) + 0.03) / (colours + 0.08)).sqrt() - 0.8)


def from_units(units: Tensor, colours: Tensor) -> Tensor:
    return ((units / 2.5 + 0.8).clamp(min=0).square() * (colours + 0.08) - 0.03).clamp(0, 1)


def enlarged(small: Tensor) -> Tensor:
    return F.interpolate(small, scale_factor=FACTOR, mode="bicubic")


@cache
def sharpener() -> Sharpener:
    with torch.random.fork_rng(devices=[]):
        network = Sharpener().eval().requires_grad_(False)
    network.load_state_dict(load_file(WEIGHTS))
    return network


def sharpened(small: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """A 128×128×3 picture, as large as the H×H mask `wanted`. It is sharp wherever that is above 0."""
    side = len(wanted)
    zoom = side // UNIT
    large = scaled(small, side)
    left, top, width, height = cv2.boundingRect((scaled(wanted, UNIT) > 0.01).view(np.uint8))
    if zoom == 1 or not width:
        return large
    spans = (top, height), (left, width)
    rows, columns = (slice(max(0, start - CONTEXT), min(UNIT, start + length + CONTEXT)) for start, length in spans)
    picture = to_tensor(small)
    colours = usual_colours(picture)
    units = sharpener()(to_units(picture[..., rows, columns], colours), torch.Generator().manual_seed(0))
    box = large[zoom * rows.start : zoom * rows.stop, zoom * columns.start : zoom * columns.stop]
    shade = blurred(grey(to_array(from_units(units, colours)[0])), 0.45)
    # Only its brightness is taken, since its finest colours are noise.
    box += (cv2.resize(shade, box.shape[1::-1], interpolation=cv2.INTER_AREA) - grey(box))[..., None]
    return large

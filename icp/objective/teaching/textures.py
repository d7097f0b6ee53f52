"""Hair, as side×side streaks from about −1 to 1. They are fixed, since a decoder would blur random ones away."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

# Each wave's pace across the streaks and along them. They have no common period, so that the streaks look irregular.
WAVES = ((29, 1.5), (53, -1.0), (79, 2.0), (101, -2.5))
FINE = 2.2  # how much finer long hair is than a fringe


def fringe(side: int) -> Tensor:
    """They fan out from above the head."""
    across, down = _places(side)
    return _streaks(torch.atan2(across - 0.56, (down + 0.02).sqrt()) + 0.12 * down, down)


def locks(side: int) -> Tensor:
    """They fall from a parting, and follow the outline of the face."""
    across, down = _places(side)
    outward = ((across - 0.47).abs() + 0.06).square() + 0.75 * (0.72 - down).relu().square()
    return _streaks(FINE * outward.sqrt(), 4 * across + 3 * down)


def bristles(side: int) -> Tensor:
    """Short and upright. They repeat every 16 pixels, as the decoder's cells do."""
    tile = torch.tensor(np.random.RandomState(0).standard_normal((8, 16)), dtype=torch.float32)
    repeats = -(-side // 16)
    tiled = F.interpolate(tile.repeat(1, 1, repeats, repeats), scale_factor=(2, 1), mode="bilinear")
    return tiled[0, 0, :side, :side]


def _places(side: int) -> tuple[Tensor, Tensor]:
    line = (torch.arange(side) + 0.5) / side
    return line, line[:, None]


def _streaks(crosswise: Tensor, lengthwise: Tensor) -> Tensor:
    return torch.stack([torch.sin(pace * (crosswise + 1) + drift * lengthwise) for pace, drift in WAVES]).sum(0) / 3

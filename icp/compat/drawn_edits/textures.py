"""Drawn patterns, side×side, from about −1 to 1. A decoder would blur random ones away."""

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


def frames(side: int) -> Tensor:
    """A pair of glasses over the eyes of an aligned face: 1 on the frames, −1 on the lenses, and 0 elsewhere."""
    across, down = _places(4 * side)
    outward, below = (across - 0.5).abs(), down - 0.54
    half_width = 0.1 - 0.13 * below  # lenses are wider at the top
    lens = (((outward - 0.136) / half_width).abs() ** 2.5 + (below / 0.075).abs() ** 2.5) ** (1 / 2.5)
    rims = (lens - 1).abs() < 0.13 - 0.45 * below
    bridge = ((below + 0.034 - 9 * outward.square()).abs() < 0.013) & (outward < 0.04)
    arms = ((below - 0.01 + 0.2 * outward).abs() < 0.012) & (lens > 1) & (outward > 0.2) & (outward < 0.282)
    return F.avg_pool2d(torch.where(rims | bridge | arms, 1.0, -(lens < 1).float())[None], 4)[0]


def _places(side: int) -> tuple[Tensor, Tensor]:
    line = (torch.arange(side) + 0.5) / side
    return line, line[:, None]


def _streaks(crosswise: Tensor, lengthwise: Tensor) -> Tensor:
    return torch.stack([torch.sin(pace * (crosswise + 1) + drift * lengthwise) for pace, drift in WAVES]).sum(0) / 3

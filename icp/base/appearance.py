"""A small summary of a picture, on which to measure where something changes it."""

import torch
from torch import Tensor
from torch.nn import functional as F

SIDE = 32


def appearance(images: Tensor) -> Tensor:
    """N×C×H×W in [0, 1] -> N×(C+1)×32×32: the colour, and how much edge there is."""
    small = F.interpolate(images, 2 * SIDE, mode="bilinear", antialias=True)
    grey = small.mean(1, keepdim=True)
    return F.avg_pool2d(torch.cat([small, (grey - blur(grey)).abs().sqrt()], 1), 2)


def blur(maps: Tensor) -> Tensor:
    return F.avg_pool2d(maps, 3, 1, 1, count_include_pad=False)

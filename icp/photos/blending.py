"""Putting an edit back into the photo that it was cut from, at the photo's own size."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torchvision.transforms.functional import gaussian_blur

from .frames import Frame, sample, square_grid

FEATHER = 0.2  # of the half side, over which the edit fades out towards the frame's edge
REPLACED = 0.08  # where an edit changes the picture this much, a third of the photo's own fine grain is left
STRIP = 2**20  # pixels at a time, so that a large photo needs little more memory than itself


def put_back(photo: Image.Image, frame: Frame, before: Tensor, after: Tensor) -> Image.Image:
    """`before` and `after` are C×H×W: the model's picture of what lies in `frame`, without and with the edit.

    What the model misses of the photo is kept wherever the edit changed little, so no edit gives the very photo.
    """
    size = before.shape[-1]
    change = gaussian_blur((after - before).abs().mean(0, keepdim=True), [size // 32 * 2 + 1] * 2)
    keep = (-(change / REPLACED).square()).exp()
    inside = ((1 - 1 / size - torch.view_as_real(square_grid(size)).abs()) / FEATHER).clamp(0, 1)
    shown = (inside.square() * (3 - 2 * inside)).prod(2)
    maps = torch.cat([shown * (keep - 1), shown * (after - keep * before) * 255])[None]

    result = photo.copy()
    left, top, right, bottom = frame.bounds(*photo.size)
    rows = max(1, STRIP // (right - left))
    for start in range(top, bottom, rows):
        box = left, start, right, min(start + rows, bottom)
        grid = frame.places(*box)
        found = sample(maps, grid[None], "bicubic")[0].permute(1, 2, 0) * (grid.abs().amax(2, keepdim=True) < 1)
        pixels = torch.tensor(np.asarray(photo.crop(box))) * (1 + found[..., :1]) + found[..., 1:]
        result.paste(Image.fromarray(pixels.round().clamp(0, 255).byte().numpy()), box)
    return result

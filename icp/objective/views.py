"""Changed views of a batch of images: a resized crop, other colours, and grey. No step goes back to the host."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

LEAST_AREA = 0.3  # of a crop, as a share of the picture
WIDEST = 4 / 3
JITTERED, GREYED = 0.8, 0.2  # shares of the images
JITTER, HUE = 0.4, 0.1  # the most that brightness, contrast and saturation change, and hue as a share of the circle
LUMA = (0.299, 0.587, 0.114)


def changed(images: Tensor, generator: torch.Generator | None, mirror: bool, scale: float = 1.0) -> Tensor:
    """N×C×H×W in [0, 1] -> images `scale` times as large, with other draws for each image."""
    return recoloured(cropped(images, generator, mirror, scale), generator)


def cropped(images: Tensor, generator: torch.Generator | None, mirror: bool, scale: float = 1.0) -> Tensor:
    """A random window that lies inside the picture, stretched to `scale` times its size."""
    area, shape, across, down, flip = torch.rand(5, len(images), device=images.device, generator=generator)
    side, stretch = (LEAST_AREA + (1 - LEAST_AREA) * area).sqrt(), WIDEST ** (shape - 0.5)
    width, height, zero = (side * stretch).clamp(max=1), (side / stretch).clamp(max=1), torch.zeros_like(side)
    sign = (flip < 0.5) * -2 + 1 if mirror else 1
    maps = torch.stack(
        [width * sign, zero, (2 * across - 1) * (1 - width), zero, height, (2 * down - 1) * (1 - height)]
    )
    size = round(scale * images.shape[-1])
    grid = F.affine_grid(maps.T.reshape(-1, 2, 3), [*images.shape[:2], size, size], align_corners=False)
    return F.grid_sample(images, grid, padding_mode="border", align_corners=False)


def recoloured(images: Tensor, generator: torch.Generator | None) -> Tensor:
    """Brightness, contrast, saturation, hue and grey are all linear in a pixel, so each image needs one matrix."""
    draws = torch.rand(6, len(images), 1, 1, device=images.device, generator=generator)
    amounts = (2 * draws[2:] - 1) * (draws[0] < JITTERED)
    brightness, contrast, saturation = 1 + JITTER * amounts[:3]
    pixels, matrix = images.flatten(2), brightness * contrast
    level = pixels.mean(2, keepdim=True)
    if images.shape[1] == 3:
        same = torch.eye(3, device=images.device)
        grey = torch.stack([same.new_full((3,), share) for share in LUMA], 1)
        angle, axis = amounts[3] * (2 * math.pi * HUE), (same.roll(1, 0) - same.roll(-1, 0)) / 3**0.5
        turn = angle.cos() * same + angle.sin() * axis  # about the line of greys
        matrix = matrix * (grey + saturation * (draws[1] >= GREYED) * turn @ (same - grey))
        level = grey @ level
    pixels = torch.baddbmm(brightness * (1 - contrast) * level, matrix, pixels).clamp_(0, 1)
    return pixels.view_as(images).contiguous(memory_format=torch.channels_last)

"""Augmentation that differs for each image but is done on whole batches, with no step back to the host."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from ..model.settings import Settings


def _uniform(images: Tensor, count: int, generator: torch.Generator) -> Tensor:
    """count×N in [−1, 1)."""
    return torch.empty(count, len(images), device=images.device).uniform_(-1, 1, generator=generator)


def move(images: Tensor, generator: torch.Generator, mirror: bool, shift: float, rotate: float = 0.0) -> Tensor:
    """Mirror half of the images, shift by whole pixels and rotate. Edges are filled by reflection."""
    if not (mirror or shift or rotate):
        return images
    flip, across, down, turn = _uniform(images, 4, generator)
    if not (shift or rotate):
        return torch.where(flip.view(-1, 1, 1, 1) < 0, images.flip(-1), images)
    size = images.shape[-1]
    reach = round(shift * size)
    across, down = ((draw * (reach + 0.4999)).round() * (2 / size) for draw in (across, down))
    cos, sin = (turn * math.radians(rotate)).cos(), (turn * math.radians(rotate)).sin()
    sign = (flip < 0) * -2 + 1 if mirror else 1
    maps = torch.stack([cos * sign, -sin, across, sin * sign, cos, down], 1).view(-1, 2, 3)
    grid = F.affine_grid(maps, list(images.shape), align_corners=False)
    moved = F.grid_sample(images, grid, mode="nearest", padding_mode="reflection", align_corners=False)
    return moved.contiguous(memory_format=torch.channels_last)


def corrupt(images: Tensor, generator: torch.Generator, erase: float, noise: float) -> Tensor:
    """Blank one square and add Gaussian noise. Only the encoder's input is corrupted, never the target."""
    if erase:
        line = torch.linspace(-1, 1, images.shape[-1], device=images.device)
        rows, columns = (line - _uniform(images, 2, generator)[..., None]).abs() < erase
        images = torch.where((rows[:, :, None] & columns[:, None, :])[:, None], 0.5, images)
    if noise:
        images = images + torch.empty_like(images).normal_(0, noise, generator=generator)
    return images


def second_view(images: Tensor, generator: torch.Generator, settings: Settings) -> Tensor:
    """Another look at each image, for infonce and vicreg: moved, with its brightness and contrast changed."""
    if settings.freeze:  # features can only be given other noise
        return corrupt(images, generator, 0.0, settings.noise)
    images = move(images, generator, settings.mirror, max(settings.shift, 1 / 16), settings.rotate)
    brightness, contrast = _uniform(images, 2, generator)[..., None, None, None]
    changed = ((images - 0.5) * (1 + 0.3 * contrast) + 0.5 + 0.15 * brightness).clamp(0, 1)
    return corrupt(changed, generator, settings.erase, settings.noise)

"""Augmentation that differs for each image but is done on whole batches, with no step back to the host."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from ..config.schema import TrainConfig
from ..objective.tasks.classify import UNLABELLED
from ..objective.terms.semi import SEMI
from ..objective.views import changed

PATCHES = 8  # along each side, for `mask`
CUT_OUT = 0.45  # the side of the square that a strong change blanks, as a share of the image's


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


def mask(images: Tensor, generator: torch.Generator, share: float) -> Tensor:
    """Make `share` of each image's patches grey, but never all of them."""
    if not share:
        return images
    order = _uniform(images, PATCHES**2, generator).argsort(0).T.reshape(-1, 1, PATCHES, PATCHES)
    hidden = order < min(max(1, round(share * PATCHES**2)), PATCHES**2 - 1)
    patch = torch.arange(images.shape[-1], device=images.device) * PATCHES // images.shape[-1]
    return torch.where(hidden[:, :, patch][..., patch], 0.5, images).contiguous(memory_format=torch.channels_last)


def strengthen(images: Tensor, generator: torch.Generator) -> Tensor:
    """A strong change: a crop, other colours and a blanked square. Of a frozen trunk's features, half are dropped."""
    if images.ndim == 2:
        return images * torch.empty_like(images).bernoulli_(0.5, generator=generator) * 2
    return corrupt(changed(images, generator, mirror=False), generator, CUT_OUT, 0.0)


def inputs(
    clean: Tensor, labels: Tensor | None, generator: torch.Generator, config: TrainConfig
) -> tuple[Tensor, Tensor]:
    """The images that the terms see, and the corrupted ones that the encoder does."""
    if config.pretext:
        moved = move(clean, generator, False, config.shift, config.rotate)
        images = changed(moved, generator, config.mirror, 1.0 if config.encoder else config.view_scale)
    else:
        images = move(clean, generator, config.mirror, config.shift, config.rotate)
    seen = mask(corrupt(images, generator, config.erase, config.noise), generator, config.mask)
    if config.semi and SEMI[config.semi].strong and labels is not None:
        hidden = (labels == UNLABELLED).view(-1, *[1] * (images.ndim - 1))
        seen = torch.where(hidden, strengthen(images, generator), seen)
    return images, seen


def second_view(images: Tensor, generator: torch.Generator, config: TrainConfig) -> Tensor:
    """Another look at each image, for infonce and vicreg: moved, with its brightness and contrast changed."""
    if config.pretext:
        return inputs(images, None, generator, config)[1]
    if config.freeze:  # features can only be given other noise
        return corrupt(images, generator, 0.0, config.noise)
    images = move(images, generator, config.mirror, max(config.shift, 1 / 16), config.rotate)
    brightness, contrast = _uniform(images, 2, generator)[..., None, None, None]
    lit = ((images - 0.5) * (1 + 0.3 * contrast) + 0.5 + 0.15 * brightness).clamp(0, 1)
    return corrupt(lit, generator, config.erase, config.noise)

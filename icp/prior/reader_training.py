"""Teaching the reader from the materials' masks and the labels, on pictures that are framed and lit as photos are."""

import math
from collections.abc import Callable, Iterable

import torch
from torch import Tensor
from torch.nn import functional as F

from ..base.appearance import blur
from .labels import resized
from .materials import Materials
from .reader import SIDE, Reader

MASKED_BATCH, LABELLED_BATCH = 10, 10
TRUNK_RATE, HEAD_RATE = 6e-4, 3e-3
SURFACE_WEIGHT, LABEL_WEIGHT = 6.0, 5.0  # beside the parts' loss


def chances_by_rarity(labels: Tensor) -> Tensor:
    """N: how often to draw each picture, so that half of the draws go to rare labels."""
    has = (labels > 0).float()
    rarity = (has / has.sum(0).clamp(min=1).square()).sum(1)
    return rarity / rarity.sum() + 1 / len(labels)


@torch.enable_grad()
def train_reader(
    reader: Reader,
    pictures: Tensor,
    labels: Tensor,
    masked: Tensor,
    materials: Materials,
    steps: int,
    progress: Callable[[range], Iterable[int]] = iter,
) -> None:
    """`pictures` are N×3×128×128 uint8, and `masked` the rows of those that `materials` describes."""
    generator, device = torch.Generator().manual_seed(0), reader.stem.weight.device
    trunk = [each for each in reader.stages.parameters() if each.requires_grad]
    heads = [each for name, each in reader.named_parameters() if not name.startswith(("stem", "stages"))]
    optimiser = torch.optim.AdamW([{"params": trunk}, {"params": heads}], betas=(0.9, 0.99), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, [TRUNK_RATE, HEAD_RATE], steps, pct_start=0.1, anneal_strategy="linear", cycle_momentum=False
    )
    chances = chances_by_rarity(labels)
    # A label's rarer value weighs more, though less than would make even odds of a picture that shows nothing.
    odds = ((labels < 0).sum(0).clamp(min=1) / (labels > 0).sum(0).clamp(min=1)).pow(0.3).to(device)
    for _ in progress(range(steps)):
        scenes, parts, surfaces = (each.to(device) for each in _scenes(pictures, masked, materials, generator))
        reading = reader(scenes)
        loss = F.cross_entropy(reading.parts, parts)
        if surfaces.numel():
            loss += SURFACE_WEIGHT * F.binary_cross_entropy_with_logits(reading.surfaces, surfaces)

        rows = torch.multinomial(chances, LABELLED_BATCH, replacement=True, generator=generator)
        grid = _grids(len(rows), (0.9, 1.12), 0.1, 0.12, generator)
        logits = reader.classify(_relit(_sampled(pictures[rows] / 255, grid), 0.3, generator).to(device))
        truth = labels[rows].float().to(device)
        loss += LABEL_WEIGHT * (F.softplus(-truth * logits) * truth.abs() * odds ** (truth / 2)).mean()

        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(trunk + heads, 3.0)
        optimiser.step()
        schedule.step()


def _scenes(
    pictures: Tensor, masked: Tensor, materials: Materials, generator: torch.Generator
) -> tuple[Tensor, Tensor, Tensor]:
    """Pictures at any place, each on a piece of another, with their parts and their surfaces.

    So the reader cannot go by where a thing lies in the square, and learns to read a whole photo.
    """
    front = _grids(MASKED_BATCH, (0.75, 1.3), 0.55, 0.3, generator)
    back = _grids(MASKED_BATCH, (0.35, 0.9), 1.0, math.pi, generator)
    layers = []
    for grid in (front, back):
        rows = torch.randint(len(masked), (MASKED_BATCH,), generator=generator)
        picture, surfaces = pictures[masked[rows]] / 255, materials.surfaces[rows]
        if surfaces.numel():  # a surface may have any colour, as it will after an edit
            dyed = picture.clamp(min=1e-3) ** (0.35 * _normal(MASKED_BATCH, 1, generator)).exp()
            picture = picture.lerp(dyed, resized(surfaces.amax(1, keepdim=True), SIDE))
        layers.append((_sampled(picture, grid), materials.parts[rows], surfaces, grid))

    inside = (front.abs().amax(3) < 1).float()[:, None]
    (picture, *near), (behind, *far) = layers
    found = [_relit(behind.lerp(picture, inside), 1.0, generator)]
    for number, side in enumerate((SIDE // 8, SIDE // 2)):
        maps = [_sampled(each[number], each[2], side) for each in (far, near)]
        found.append(maps[0].lerp(maps[1], resized(inside, side)))
    return found[0], found[1], found[2]


def _grids(count: int, spans: tuple[float, float], shift: float, tilt: float, generator: torch.Generator) -> Tensor:
    """N×128×128×2: random views, which span a share of the picture's side between `spans`. Half are mirrored."""
    span, x, y, angle, mirror = torch.rand(5, count, generator=generator)
    span = spans[0] * (spans[1] / spans[0]) ** span
    angle, mirror = tilt * (2 * angle - 1), (mirror - 0.5).sign()
    cos, sin = span * angle.cos(), span * angle.sin()
    matrices = torch.stack([mirror * cos, -sin, shift * (2 * x - 1), mirror * sin, cos, shift * (2 * y - 1)], 1)
    return F.affine_grid(matrices.view(-1, 2, 3), [count, 1, SIDE, SIDE], align_corners=False)


def _sampled(maps: Tensor, grid: Tensor, side: int = SIDE) -> Tensor:
    if not maps.numel():
        return maps.new_empty(len(maps), 0, side, side)
    if side != SIDE:
        grid = resized(grid.permute(0, 3, 1, 2), side).permute(0, 2, 3, 1)
    return F.grid_sample(maps, grid, padding_mode="reflection", align_corners=False)


def _relit(pictures: Tensor, strength: float, generator: torch.Generator) -> Tensor:
    """Other exposure, white balance, saturation, sharpness and noise."""
    count = len(pictures)
    grey = pictures.mean(1, keepdim=True)
    pictures = grey.lerp(pictures, (1 + 0.5 * strength * _normal(count, 1, generator)).clamp(min=0))
    pictures = pictures.lerp(blur(pictures), (0.8 * _normal(count, 1, generator)).clamp(-1.5, 1))
    gains = (strength * (0.15 * _normal(count, 1, generator) + 0.06 * _normal(count, 3, generator))).exp()
    pictures = (pictures * gains).clamp(1e-3, 1) ** (0.25 * strength * _normal(count, 1, generator)).exp()
    return pictures + 0.01 * _normal(count, 1, generator) * torch.randn(grey.shape, generator=generator)


def _normal(count: int, channels: int, generator: torch.Generator) -> Tensor:
    return torch.randn(count, channels, 1, 1, generator=generator)

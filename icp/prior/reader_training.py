"""Teaching the reader from the materials' masks and the labels, on pictures that are framed and lit as photos are."""

import math
from collections.abc import Callable, Iterable

import torch
from torch import Tensor
from torch.nn import functional as F

from .augmentation import normal, random_views, relit, sampled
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
    fast: torch.autocast,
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
        with fast:
            reading = reader(scenes)
        loss = F.cross_entropy(reading.parts.float(), parts)
        if surfaces.numel():
            loss += SURFACE_WEIGHT * F.binary_cross_entropy_with_logits(reading.surfaces.float(), surfaces)

        rows = torch.multinomial(chances, LABELLED_BATCH, replacement=True, generator=generator)
        grid = random_views(len(rows), (0.9, 1.12), 0.1, 0.12, generator)
        views = relit(sampled(pictures[rows] / 255, grid), 0.3, generator).to(device)
        with fast:
            logits = reader.classify(views).float()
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
    front = random_views(MASKED_BATCH, (0.75, 1.3), 0.55, 0.3, generator)
    back = random_views(MASKED_BATCH, (0.35, 0.9), 1.0, math.pi, generator)
    layers = []
    for grid in (front, back):
        rows = torch.randint(len(masked), (MASKED_BATCH,), generator=generator)
        picture, surfaces = pictures[masked[rows]] / 255, materials.surfaces[rows]
        if surfaces.numel():  # a surface may have any colour, as it will after an edit
            dyed = picture.clamp(min=1e-3) ** (0.35 * normal(MASKED_BATCH, 1, generator)).exp()
            picture = picture.lerp(dyed, resized(surfaces.amax(1, keepdim=True), SIDE))
        layers.append((sampled(picture, grid), materials.parts[rows], surfaces, grid))

    inside = (front.abs().amax(3) < 1).float()[:, None]
    (picture, *near), (behind, *far) = layers
    found = [relit(behind.lerp(picture, inside), 1.0, generator)]
    for number, side in enumerate((SIDE // 8, SIDE // 2)):
        maps = [sampled(each[number], each[2], side) for each in (far, near)]
        found.append(maps[0].lerp(maps[1], resized(inside, side)))
    return found[0], found[1], found[2]

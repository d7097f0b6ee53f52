"""Teaching the reader from the materials' masks and the labels, on pictures that look as photos do."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .augmentation import compressed, defocused, normal, random_views, relit, sampled
from .labels import resized
from .materials import Materials
from .reader import SIDE, Reader
from .registration import steady_parts

MASKED_BATCH, LABELLED_BATCH = 10, 10
DEFOCUSED, CUT_OUT = 6, 4  # of the masked batch
TRUNK_RATE, HEAD_RATE = 6e-4, 3e-3
SURFACE_WEIGHT, LABEL_WEIGHT = 6.0, 5.0  # beside the parts' loss
UNWANTED = 0.1  # the weight of a label that is not edited


def chances_by_rarity(labels: Tensor) -> Tensor:
    """N: how often to draw each picture, so that half of the draws go to rare labels."""
    has = (labels > 0).float()
    rarity = (has / has.sum(0).clamp(min=1).square()).sum(1)
    return rarity / rarity.sum() + 1 / len(labels)


class ReaderTraining(nn.Module):
    """`pictures` are N×3×128×128 uint8, and `masked` the rows of those that `materials` describes.

    It attends most to the `wanted` attributes, whose edits it is to check.
    """

    def __init__(
        self,
        reader: Reader,
        pictures: Tensor,
        labels: Tensor,
        wanted: Tensor,
        masked: Tensor,
        materials: Materials,
        bf16: bool,
    ) -> None:
        super().__init__()
        self.reader, self.device = reader, reader.stem.weight.device
        self.pictures, self.labels, self.masked, self.materials = pictures, labels, masked, materials
        self.fast = torch.autocast(self.device.type, torch.bfloat16, enabled=bf16)
        trunk = [each for each in reader.stages.parameters() if each.requires_grad]
        heads = [each for name, each in reader.named_parameters() if not name.startswith(("stem", "stages"))]
        self.optimiser = torch.optim.AdamW([{"params": trunk}, {"params": heads}], betas=(0.9, 0.99), fused=True)
        self.steady = steady_parts(materials.parts)
        self.chances = chances_by_rarity(labels[:, wanted])
        weights = torch.where(wanted, 1, UNWANTED)
        self.weights = (weights / weights.mean()).to(self.device)
        # A label's rarer value weighs more, though less than would make even odds of a picture that shows nothing.
        self.odds = ((labels < 0).sum(0).clamp(min=1) / (labels > 0).sum(0).clamp(min=1)).pow(0.3).to(self.device)

    @torch.enable_grad()
    def step(self, number: int, done: float) -> dict[str, float]:
        """`done` is the share of the training that lies behind."""
        generator, pace = torch.Generator().manual_seed(number), min(0.04 + 9.6 * done, (1 - done) / 0.9)
        for group, rate in zip(self.optimiser.param_groups, (TRUNK_RATE, HEAD_RATE), strict=True):
            group["lr"] = pace * rate

        batch = _scenes(self.pictures, self.masked, self.materials, self.steady, generator)
        scenes, parts, surfaces = (each.to(self.device) for each in batch)
        rows = torch.multinomial(self.chances, LABELLED_BATCH, replacement=True, generator=generator)
        grid = random_views(len(rows), (0.9, 1.12), 0.1, 0.12, generator)
        views = relit(sampled(self.pictures[rows] / 255, grid), 0.6, generator)
        views = compressed(views, generator).to(self.device)
        with self.fast:
            reading, logits = self.reader(scenes), self.reader.classify(views)

        truth = self.labels[rows].float().to(self.device)
        errors = F.softplus(-truth * logits.float()) * truth.abs() * self.weights * self.odds ** (truth / 2)
        terms = {"parts": F.cross_entropy(reading.parts.float(), parts), "labels": LABEL_WEIGHT * errors.mean()}
        if surfaces.numel():
            terms["surfaces"] = SURFACE_WEIGHT * F.binary_cross_entropy_with_logits(reading.surfaces.float(), surfaces)
        self.optimiser.zero_grad()
        torch.stack(list(terms.values())).sum().backward()
        nn.utils.clip_grad_norm_(self.reader.parameters(), 3.0)
        self.optimiser.step()
        return {name: each.item() for name, each in terms.items()}


class Layer(NamedTuple):
    """N pictures in [0, 1], with their parts at an eighth of their side and their surfaces at half of it."""

    pictures: Tensor
    parts: Tensor
    surfaces: Tensor


def _scenes(
    pictures: Tensor, masked: Tensor, materials: Materials, steady: Tensor, generator: torch.Generator
) -> Layer:
    """Pictures at any place, each on a piece of another.

    So the reader cannot go by where a thing lies in the square, and learns to read a whole photo. Some are cut out, and
    stand before a background that is out of focus, which has a surface's colours without being it.
    """
    grid = random_views(MASKED_BATCH, (0.8, 1.45), 0.55, 0.3, generator)
    front = _layer(pictures, masked, materials, grid, generator)
    # A surface that is in focus is never much enlarged, or any soft brown patch would pass for hair.
    soft = random_views(DEFOCUSED, (0.3, 1.2), 1.0, math.pi, generator)
    sharp = random_views(MASKED_BATCH - DEFOCUSED, (0.8, 1.3), 1.0, 0.5, generator)
    back = _layer(pictures, masked, materials, torch.cat([soft, sharp]), generator)

    inside = (grid.abs().amax(3) < 1).float()[:, None]
    back.pictures[:DEFOCUSED] = defocused(back.pictures[:DEFOCUSED], generator)
    back.surfaces[:DEFOCUSED] = 0
    back.parts[:DEFOCUSED] = 0  # which leaves them out of the loss
    if steady.any():
        inside[:CUT_OUT] *= _foreground(front, steady)[:CUT_OUT]
    scenes = Layer(*(far.lerp(near, resized(inside, near.shape[3])) for far, near in zip(back, front, strict=True)))
    return scenes._replace(pictures=compressed(relit(scenes.pictures, 1.0, generator), generator))


def _layer(pictures: Tensor, masked: Tensor, materials: Materials, grid: Tensor, generator: torch.Generator) -> Layer:
    rows = torch.randint(len(masked), (len(grid),), generator=generator)
    chosen, surfaces = pictures[masked[rows]] / 255, materials.surfaces[rows]
    if surfaces.numel():  # a surface may have any colour, as it will after an edit
        dyed = chosen.clamp(min=1e-3) ** (0.35 * normal(len(grid), 1, generator)).exp()
        chosen = chosen.lerp(dyed, resized(surfaces.amax(1, keepdim=True), SIDE))
    parts = sampled(materials.parts[rows], grid, SIDE // 8)
    return Layer(sampled(chosen, grid), parts, sampled(surfaces, grid, SIDE // 2))


def _foreground(layer: Layer, steady: Tensor) -> Tensor:
    """N×1×128×128: the surfaces, and all that lies near the steady parts."""
    near = F.max_pool2d(layer.parts[:, steady].sum(1, keepdim=True), 3, 1, 1)
    either = resized(near, SIDE) + resized(layer.surfaces.sum(1, keepdim=True), SIDE)
    return (2 * either - 0.4).clamp(0, 1)

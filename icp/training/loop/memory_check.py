"""Whether a run can fit in memory, from its settings alone."""

import torch

from ...base.images import Preprocessing
from ...base.memory import check_fits
from ...config.settings import Settings
from ...model.tasks import new_model
from ...networks import pretrained, trunks
from ...objective.architecture import Architecture
from .machine import SIDE_BY_SIDE, Machine

BYTES_A_WEIGHT = 20  # in float32: the weight, its gradient, the optimiser's two moments, and the kept copy
BYTES_A_VALUE = 16  # the least that a step holds for each value of each image: input, output, error and gradient
LARGE = 10**7  # weights
REMEDY = "Lower --z-width, --y-width, --image-size or --batch-size."


def check_memory(settings: Settings, images: int, machine: Machine) -> None:
    """Both counts are lower bounds, so nothing that could have run is refused. It trains on `images` images."""
    available = machine.memory or None
    batch = min(settings.batch_size, images) // machine.team.size
    step = batch * settings.channels * settings.image_size**2 * BYTES_A_VALUE
    widths = [part.width for part in settings.parts]
    check_fits(step + batch * sum(widths) * BYTES_A_VALUE, f"A batch of {batch:,}", REMEDY, available)
    if not (settings.encoder or settings.decoder):
        weights = _count_weights(settings)
        check_fits(step + weights * BYTES_A_WEIGHT, f"Training {weights:,} weights", REMEDY, available)


def side_by_side(settings: Settings, machine: Machine) -> int:
    """How many such runs share a GPU. Large networks keep it busy alone, and several would only risk its memory."""
    if not machine.graphs:
        return 1
    return 1 if not (settings.encoder or settings.decoder) and _count_weights(settings) > LARGE else SIDE_BY_SIDE


def _count_weights(settings: Settings) -> int:
    architecture = Architecture(
        settings.task,
        pretrained.network_name(settings.backbone) if settings.from_hub else settings.backbone,
        settings.parts,
        settings.competition,
        Preprocessing(settings.image_size, settings.channels),
        ("a", "b"),
        detail=settings.detail,
        trunk=trunks.describe(settings.backbone, settings.image_size) if settings.freeze else None,
        variant=settings.variant,
        network_width=settings.network_width,
        network_depth=settings.network_depth,
    )
    with torch.device("meta"):
        return sum(each.numel() for each in new_model(architecture).parameters())

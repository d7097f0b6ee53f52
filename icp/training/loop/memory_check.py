"""Whether a run can fit in memory, from its settings alone."""

import torch

from ...base.images import Preprocessing
from ...base.memory import check_fits
from ...config.settings import Settings
from ...model.core import Model
from ...objective.architecture import Architecture
from .machine import Machine

BYTES_A_WEIGHT = 20  # in float32: the weight, its gradient, the optimiser's two moments, and the kept copy
BYTES_A_VALUE = 16  # the least that a step holds for each value of each image: input, output, error and gradient
REMEDY = "Lower --z-width, --y-width, --image-size or --batch-size."


def check_memory(settings: Settings, images: int, machine: Machine) -> None:
    """Both counts are lower bounds, so nothing that could have run is refused. It trains on `images` images."""
    on_gpu = machine.device.type == "cuda"
    available = torch.cuda.get_device_properties(machine.device).total_memory if on_gpu else None
    batch = min(settings.batch_size, images) // machine.team.size
    step = batch * settings.channels * settings.image_size**2 * BYTES_A_VALUE
    widths = [part.width for part in settings.parts]
    check_fits(step + batch * sum(widths) * BYTES_A_VALUE, f"A batch of {batch:,}", REMEDY, available)
    if not (settings.from_hub or settings.encoder or settings.decoder):
        view = Preprocessing(settings.image_size, settings.channels)
        shape = settings.task, settings.backbone, settings.parts, settings.competition, view, ("a", "b")
        architecture = Architecture(*shape, detail=settings.detail, variant=settings.variant)
        with torch.device("meta"):
            weights = sum(each.numel() for each in Model(architecture).parameters())
        check_fits(step + weights * BYTES_A_WEIGHT, f"Training {weights:,} weights", REMEDY, available)

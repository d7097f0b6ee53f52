"""Whether a run can fit in memory, from its config alone."""

import torch

from ..base.images import Preprocessing
from ..base.memory import check_fits
from ..config.schema import TrainConfig
from ..model.tasks import new_model
from .initial import architecture_of
from .machine import Machine

BYTES_A_WEIGHT = 20  # in float32: the weight, its gradient, the optimiser's two moments, and the kept copy
BYTES_A_VALUE = 16  # the least that a step holds for each value of each image: input, output, error and gradient
REMEDY = "Lower --z-width, --y-width, --image-size or --batch-size."


def check_memory(config: TrainConfig, images: int, machine: Machine) -> None:
    """Both counts are lower bounds, so nothing that could have run is refused. It trains on `images` images."""
    available = machine.memory or None
    batch = min(config.batch_size, images) // machine.team.size // machine.accumulation
    if machine.memory:
        batch = min(batch, 2)  # a GPU that runs out takes its steps in more passes
    pixels = batch * config.channels * config.image_size**2 * BYTES_A_VALUE
    codes = batch * sum(part.width for part in config.parts) * BYTES_A_VALUE
    check_fits(pixels + codes, f"A batch of {batch:,}", REMEDY, available)
    if not (config.encoder or config.decoder):
        weights = count_weights(config)
        check_fits(pixels + weights * BYTES_A_WEIGHT, f"Training {weights:,} weights", REMEDY, available)


def count_weights(config: TrainConfig) -> int:
    architecture = architecture_of(config, Preprocessing(config.image_size, config.channels), ("a", "b"))
    with torch.device("meta"):
        return sum(each.numel() for each in new_model(architecture).parameters())

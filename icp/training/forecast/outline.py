"""The few lines with which a run starts."""

from ...base.errors import caution
from ...data import Dataset
from ...model.core import Model
from ..prior.stage import prior_steps
from ..runs.plans import Plan
from .augmentations import augmentations, harms


def data_line(data: Dataset) -> str:
    train, validation, test = (len(rows) for rows in data.splits.values())
    extra = f" {len(data.unlabelled):,} more have no label." if len(data.unlabelled) else ""
    return f"{data.description}: {train:,} training, {validation:,} validation and {test:,} test images.{extra}"


def run_lines(plan: Plan, model: Model, data: Dataset) -> list[str]:
    settings, weights = plan.settings, sum(each.numel() for each in model.parameters())
    batch = min(settings.batch_size, len(data.learnable))
    epochs = settings.steps / steps_an_epoch(settings.batch_size, data)
    passes = f"{epochs:,.0f}" if epochs >= 100 else f"{epochs:.3g}"
    split = data.scored_split
    stages = [f"{settings.steps:,} steps of {batch:,} images ({passes} epoch{'s' * (passes != '1')})"]
    if steps := prior_steps(settings, data):
        stages.append(f"{steps:,} steps of the prior")
    stages.append(f"scoring on {len(data.splits[split]):,} {split} images")
    for harm in harms(settings, data):
        caution(harm)
    return [
        f"{plan.folder}: the {settings.preset} preset and the {settings.variant} variant, with {weights:,} weights.",
        f"  {', then '.join(stages)}.",
        f"  Augmentations: {augmentations(settings)}.",
    ]


def steps_an_epoch(batch_size: int, data: Dataset) -> int:
    """An epoch leaves out the images that would not fill a batch."""
    return max(1, len(data.learnable) // batch_size)

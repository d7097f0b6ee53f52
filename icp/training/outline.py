"""The lines with which a run starts."""

from ..config.schema import TrainConfig
from ..data import Dataset
from ..model.core import Model
from .batches import steps_an_epoch
from .machine import Machine
from .planning import Plan
from .prior_stage import prior_steps
from .run import Run


def opening(machine: Machine, data: Dataset) -> str:
    lines = [f"Training on {machine.describe()}.", data_line(data)]
    if machine.accumulation > 1:
        lines.append(
            f"Each step takes its batch in {machine.accumulation} passes. Batch norm, and the terms that compare "
            "images, see the images of one pass. --batch-size counts those of a whole step."
        )
    return "\n".join(lines)


def data_line(data: Dataset) -> str:
    train, validation, test = (len(rows) for rows in data.splits.values())
    extra = f" {len(data.unlabelled):,} more have no label." if len(data.unlabelled) else ""
    return f"{data.description}: {train:,} training, {validation:,} validation and {test:,} test images.{extra}"


def start_of(run: Run) -> str:
    folder = run.plan.folder
    lines = plan_lines(run.plan, run.model, run.data)
    if run.progress.steps:
        lines.append(f"Resuming {folder} from step {run.progress.steps:,}.")
    elif run.origin_note:
        lines.append(f"  {run.origin_note}")
    lines += [f"  {note}" for note in (run.source.note, run.labels_used) if note]
    return "\n".join(lines)


def plan_lines(plan: Plan, model: Model, data: Dataset) -> list[str]:
    config = plan.config
    weights = sum(each.numel() for each in model.parameters())
    batch = min(config.batch_size, len(data.learnable))
    stages = [f"{config.steps:,} steps of {batch:,} images ({_epochs(config, data)})"]
    if steps := prior_steps(config, data):
        stages.append(f"{steps:,} steps of the prior")
    stages.append(f"scoring on {len(data.splits[data.scored_split]):,} {data.scored_split} images")
    return [
        f"{plan.folder}: the {config.preset} preset and the {config.variant} variant, with {weights:,} weights.",
        f"  {', then '.join(stages)}.",
        f"  Augmentations: {augmentations(config)}.",
        *(f"  {note}" for note in plan.notes),
    ]


def already_complete(plan: Plan) -> str:
    said = f"{plan.folder} is already complete, with {plan.config.steps:,} steps."
    if "steps" in plan.typed:
        return said
    return f"{said} For more, add --steps N --extend. For a new run, choose another --out."


def augmentations(config: TrainConfig) -> str:
    """In words, or "none"."""
    if config.freeze:
        return "noise on the trunk's features" if config.noise else "none"
    named = {
        "mirroring": config.mirror,
        "crops and changes of colour": config.pretext,
        f"shifts of up to {config.shift:.0%}": config.shift,
        f"turns of up to {config.rotate:g}°": config.rotate,
        "a blanked square": config.erase,
        "hidden patches": config.mask,
        "noise": config.noise,
    }
    return ", ".join(name for name, used in named.items() if used) or "none"


def _epochs(config: TrainConfig, data: Dataset) -> str:
    epochs = config.steps / steps_an_epoch(config.batch_size, data)
    number = f"{epochs:,.0f}" if epochs >= 100 else f"{epochs:.3g}"
    return "1 epoch" if number == "1" else f"{number} epochs"

"""From a finished model and its data to a prior that has been tried and checked."""

import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..analysis.attributes import try_attributes
from ..analysis.memorisation import check_copies
from ..analysis.passes import spread
from ..base.errors import caution
from ..base.inputs import batch_size, to_float
from ..config.options import Execution
from ..config.schema import TrainConfig
from ..data import Dataset
from ..data.attributes import Attributes, attribute_table
from ..data.progress import notify
from ..model.core import Model
from ..model.editing import NEGATION, decoder_of
from ..model.files import weights_mark
from ..networks.residual import ResidualDecoder
from ..prior.editing import Editor
from ..prior.labels import MOST_ATTRIBUTES, resized
from ..prior.learning import DETAIL_BATCH, Examples, Losses, measure
from ..prior.networks import CONTEXT
from ..prior.prior import Layout, Prior
from ..prior.records import TrainedPrior, Training
from .checkpoint import Checkpoint
from .machine import Machine
from .prior_retouching import RetouchJob, add_retoucher, retouching_time
from .prior_trainer import PriorTrainer, prior_schedule

FEWEST_PICTURES, MOST_PICTURES, MOST_HELD_OUT = 256, 40_000, 2_000
EXAMPLES = 12
WIDEST = 192  # it learns from codes and not from pixels, so it has less use for width than its model


@dataclass(frozen=True)
class PriorJob:
    """It saves its state in `folder`, should end within any `seconds`, and offers no attribute in `without`."""

    folder: Path
    steps: int
    execution: Execution
    seconds: float | None = None
    without: tuple[str, ...] = ()


def prior_steps(config: TrainConfig, data: Dataset) -> int:
    """Those of a run's last stage, or 0 if it has none. Data of known factors is for metrics, and needs none."""
    if data.factors is None or _rarer(attribute_table(data), data).any():
        return config.prior_length
    return 0


def prior_owner(model: Model, data: Dataset, steps: int) -> dict[str, Any]:
    """What a prior's saved state must have been for, to go on from it."""
    return {"model": weights_mark(model), "data": data.fingerprint, "attributes": learnable(data).names, "steps": steps}


def learnable(data: Dataset) -> Attributes:
    """The labels that training has both values of. Of very many, the commonest. "No beard" is learned as "beard"."""
    table = attribute_table(data)
    rarer = _rarer(table, data)
    kept = np.sort(np.argsort(-rarer, kind="stable")[: min(MOST_ATTRIBUTES, np.count_nonzero(rarer))])
    if np.count_nonzero(rarer) > MOST_ATTRIBUTES:
        caution(f"Edits are learned for the {MOST_ATTRIBUTES} commonest of the data's {len(rarer):,} attributes.")
    names, values = [table.names[number] for number in kept], table.values[:, kept]
    for number, name in enumerate(names):
        if name.startswith(NEGATION) and name.removeprefix(NEGATION) not in table.names:
            names[number] = name.removeprefix(NEGATION)
            values[:, number] *= -1
    return Attributes(names, values, [table.editable[number] for number in kept])


def _rarer(table: Attributes, data: Dataset) -> np.ndarray:
    """For each attribute, how many training pictures have its rarer value."""
    known = table.values[data.splits["train"]]
    return np.minimum((known > 0).sum(0), (known < 0).sum(0))


def pictures_for(width: int, steps: int) -> tuple[int, int]:
    """The most training and validation pictures that it learns from. A wide one would learn fewer by heart."""
    most = min(MOST_PICTURES * (2 if width >= 128 else 1), max(FEWEST_PICTURES, steps * DETAIL_BATCH // 4))
    return most, min(MOST_HELD_OUT, most // 2)


def tried_on(steps: int) -> int:
    """How many pictures each edit is tried on."""
    return min(24, 2 + steps // 30)


def learn_prior(model: Model, data: Dataset, machine: Machine, job: PriorJob) -> TrainedPrior:
    """Give `model` a prior, and samples as its examples where those had no detail."""
    seed, mirror = model.info["training"]["seed"], model.info["training"]["mirror"]
    table = learnable(data)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        prior = new_prior(model, len(table.names)).to(machine.device)
    most, most_held_out = pictures_for(prior.layout.width, job.steps)
    held_out = np.random.default_rng(0).permutation(data.splits["validation"])[:most_held_out]
    fast = torch.autocast(machine.device.type, torch.bfloat16, enabled=machine.bf16)
    with fast:
        training = examples(model, prior, data, table.values, spread(data.splits["train"], most), mirror)
        validation = examples(model, prior, data, table.values, held_out, False) if len(held_out) else None
    measure(prior, training)

    owner = prior_owner(model, data, job.steps)
    checks = Losses(prior, validation) if validation else None
    schedule = prior_schedule(job.steps, seed)
    trainer = PriorTrainer(
        Losses(prior, training), checks, schedule, machine, job.folder, owner, job.execution.log_with
    )
    retouching, began = retouching_time(model, len(table.names), job.steps), time.monotonic()
    _fit(trainer, replace(job, seconds=job.seconds and job.seconds / (1 + retouching)))
    prior.load_state_dict(trainer.kept)
    for parameter in prior.eval().parameters():
        parameter.data = parameter.data.half().float()
    prior.ties &= torch.tensor(table.editable, dtype=torch.bool, device=machine.device)  # no edit lets go of the others

    codes, labels = training.codes[:1], 0 * training.labels[:1]
    if validation:
        codes, labels = validation.codes, validation.labels
    with fast:
        editor = Editor(prior, decoder_of(model))
        attributes = try_attributes(editor, table, codes, labels, tried_on(job.steps), job.without)
    progress = trainer.progress
    taken = job.steps - progress.skipped
    record = Training(owner["model"], data.description, taken, seed, round(progress.seconds, 1), machine.describe())
    model.prior = TrainedPrior(prior, attributes, record)
    if retouching:
        seconds = job.seconds and max(1.0, job.seconds - (time.monotonic() - began))
        add_retoucher(model, data, table, machine, RetouchJob(job.folder, owner, job.steps, seconds, job.without))
    _check_samples(model, model.prior, training)
    if attributes:
        notify(summary(model.prior))
    return model.prior


def _fit(trainer: PriorTrainer, job: PriorJob) -> None:
    """From its saved state, unless that was for other weights, such as those before an `--extend`."""
    saved = Checkpoint.of_prior(job.folder)
    if saved and saved.record["identity"] == trainer.owner:
        trainer.restore(saved)
        notify(f"Resuming the prior of {job.folder} from step {trainer.progress.steps:,}.")
    try:
        trainer.fit(job.execution.save_every, job.seconds)
    finally:
        trainer.logs.close()


@torch.no_grad()
def examples(model: Model, prior: Prior, data: Dataset, labels: np.ndarray, rows: np.ndarray, mirror: bool) -> Examples:
    """Of these rows, on the model's device, and with `mirror` of their mirror images too. `labels` has every row."""
    decoder, numbers, count = decoder_of(model), prior.layout.numbers, batch_size(model.preprocessing)
    found = []
    for chunk in np.split(rows, range(count, len(rows), count)):
        images = to_float(data.batch(chunk)).to(model.device)
        known = torch.tensor(labels[chunk], device=model.device)
        for view in (images, images.flip(3))[: 1 + mirror]:
            codes, stds = (each.to(model.device) for each in model.read([view]))
            sketches = _small(decoder.sketch(codes), 2 * prior.layout.side or CONTEXT)
            found.append((codes, stds[:, :numbers].clone(), known, _small(view, prior.classifier.side), sketches))
    return Examples(*map(torch.cat, zip(*found, strict=True)))


def _small(images: Tensor, side: int) -> Tensor:
    return (resized(images, side).float() * 255).round().byte()


def summary(prior: TrainedPrior) -> str:
    lines = [f"Attributes that can be edited: {', '.join(prior.offered) or 'none'}."]
    faults: dict[str, list[str]] = {}
    for each in prior.attributes:
        if each.fault:
            faults.setdefault(each.fault, []).append(each.name)
    return "\n".join(lines + [f"  Not {', '.join(names)}: {fault}." for fault, names in faults.items()])


def new_prior(model: Model, attributes: int) -> Prior:
    view, architecture = model.preprocessing, model.architecture
    width = min(WIDEST, architecture.network_width) // (1 if view.size > 32 else 2)
    layout = Layout(attributes, view.size, view.channels, model.detail.start, width=width)
    layout = replace(layout, depth=2 * architecture.network_depth)
    decoder = model.solvers[0]
    if not isinstance(decoder, ResidualDecoder):
        return Prior(layout)
    grid = decoder.grid
    prior = Prior(replace(layout, detail=len(grid.places), side=grid.side, cell_numbers=grid.depth))
    prior.places.copy_(grid.places)
    return prior


def _check_samples(model: Model, prior: TrainedPrior, training: Examples) -> None:
    count = min(128, 16 + prior.training.steps // 5)
    samples = model.sample(count, seed=0)
    prior.memorisation = check_copies(model, samples, training.codes, training.pictures)
    if prior.private:
        cause = "it copies" if prior.memorisation else "it had too few different pictures to tell whether it copies"
        caution(f"The prior will be left out if the model is pushed, since {cause} its training pictures. Add more.")
    elif model.detail.start < model.width and not model.examples[:, model.detail].any():
        model.latents = replace(model.latents, examples=samples[:EXAMPLES].tolist())

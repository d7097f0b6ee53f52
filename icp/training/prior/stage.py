"""From a finished model and its labelled data to a prior that has been tried and checked."""

import sys
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from ...analysis.attributes import try_attributes
from ...analysis.memorisation import memorisation
from ...analysis.passes import spread
from ...base.errors import caution
from ...config.settings import Settings
from ...data import Dataset
from ...data.attributes import Attributes, attribute_table
from ...model.core import Model
from ...model.editing import decoder_of
from ...model.files import weights_mark
from ...objective.tasks import TASKS
from ...prior.editing import Editor
from ...prior.labels import MOST_ATTRIBUTES
from ...prior.learning import DETAIL_BATCH, Examples, Losses, measure
from ...prior.prior import Layout, Prior
from ...prior.records import TrainedPrior, Training
from ..loop.machine import Machine
from .examples import examples
from .fit import Fit

STATE = Path("state", "prior.safetensors")
FEWEST_PICTURES, MOST_PICTURES, MOST_HELD_OUT = 512, 40_000, 2_000
FEWEST_HELD_OUT = 5  # for telling whether samples are copies
EXAMPLES = 12
WIDEST = 192  # it learns from codes and not from pixels, so it has less use for width than its model


def prior_steps(settings: Settings, data: Dataset) -> int:
    """Those of a run's last stage, or 0 if it has none."""
    steps = settings.prior_length(settings.steps) if TASKS[settings.task].draws else 0
    return steps if steps and _rarer(attribute_table(data), data).any() else 0


def learnable(data: Dataset) -> Attributes | None:
    """The labels that training has both values of, if any. Of very many, the commonest."""
    table = attribute_table(data)
    rarer = _rarer(table, data)
    kept = np.sort(np.argsort(-rarer, kind="stable")[: min(MOST_ATTRIBUTES, np.count_nonzero(rarer))])
    if np.count_nonzero(rarer) > MOST_ATTRIBUTES:
        caution(f"Edits are learned for the {MOST_ATTRIBUTES} commonest of the data's {len(rarer):,} attributes.")
    names, editable = ([column[number] for number in kept] for column in (table.names, table.editable))
    return Attributes(names, table.values[:, kept], editable) if len(kept) else None  # type: ignore[arg-type]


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
    return min(24, 8 + steps // 200)


def learn_prior(
    model: Model,
    data: Dataset,
    table: Attributes,
    machine: Machine,
    steps: int,
    folder: Path | None,
    save_every: int | None = None,
    seconds: float | None = None,
    without: Collection[str] = (),
) -> TrainedPrior:
    """Give `model` a prior, and samples as its examples where those had no detail. It saves its state in `folder`."""
    settings, device = model.info["training"], machine.device
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(settings["seed"])
        prior = new_prior(model, len(table.names)).to(device)
    most, most_held_out = pictures_for(prior.layout.width, steps)
    held_out = np.random.default_rng(0).permutation(data.splits["validation"])[:most_held_out]
    fast = torch.autocast(device.type, torch.bfloat16, enabled=machine.bf16)
    with fast:
        training = examples(model, prior, data, table.values, spread(data.splits["train"], most), settings["mirror"])
        validation = examples(model, prior, data, table.values, held_out, False) if len(held_out) else None
    measure(prior, training)

    mark = weights_mark(model)
    identity = {"model": mark, "data": data.fingerprint, "attributes": table.names, "steps": steps}
    checks = Losses(prior, validation) if validation else None
    fit = Fit(Losses(prior, training), checks, machine, folder and folder / STATE, identity)
    progress = fit.run(steps, settings["seed"], save_every, seconds)
    for parameter in prior.eval().parameters():
        parameter.data = parameter.data.half().float()
    prior.ties &= torch.tensor(table.editable, device=device)  # no edit lets go of the others

    codes, labels = (
        (validation.codes, validation.labels) if validation else (training.codes[:1], 0 * training.labels[:1])
    )
    with fast:
        attributes = try_attributes(Editor(prior, decoder_of(model)), table, codes, labels, tried_on(steps), without)
    taken = steps - progress.skipped
    record = Training(mark, data.description, taken, settings["seed"], round(progress.seconds, 1), machine.describe())
    model.prior = trained = TrainedPrior(prior, attributes, record)
    _check_samples(model, trained, training, validation)
    print(summary(trained), file=sys.stderr, flush=True)
    return trained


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
    if (grid := model.variant.detail_grid(model.solvers)) is None:
        return Prior(layout)
    prior = Prior(replace(layout, detail=len(grid.places), side=grid.side, cell_numbers=grid.depth))
    prior.places.copy_(grid.places)
    return prior


def _check_samples(model: Model, prior: TrainedPrior, training: Examples, validation: Examples | None) -> None:
    count = min(128, 32 + prior.training.steps // 10)
    samples = model.sample(count, seed=0)
    if validation and len(validation.codes) >= FEWEST_HELD_OUT:
        drawn, held_out = (model.decode(codes).to(model.device) for codes in (samples, validation.codes[: 4 * count]))
        prior.memorisation = memorisation(drawn, held_out, training.pictures)
    if prior.private:
        cause = "it copies" if prior.memorisation else "too few pictures were held out to tell whether it copies"
        caution(f"The prior will be left out if the model is pushed, since {cause} its training pictures. Add more.")
    elif model.detail.start < model.width and not model.examples[:, model.detail].any():
        model.latents = replace(model.latents, examples=samples[:EXAMPLES].tolist())

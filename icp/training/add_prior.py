"""Adding a prior to a model that is finished."""

import os
import shlex
import time
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..analysis.data_loading import open_data
from ..base.errors import UserError, check_number, nearest
from ..base.setting import check_keys, declared, listed
from ..base.sizes import in_time, seconds_of
from ..config.options import Execution
from ..config.schema import MOST_PRIOR_STEPS
from ..data import Dataset
from ..model.core import Model
from ..model.files import write_model
from ..model.hub import PRIOR_FILE
from ..model.loading import load
from ..prior.records import read_prior
from ..publishing.saved import write_results
from . import folders
from .checkpoint import STATE, Checkpoint
from .deadline import PLANNED
from .machine import Machine
from .prior_retouching import FEWEST_STEPS, retouching_time
from .prior_stage import PriorJob, learn_prior, learnable, prior_owner
from .timing import AROUND_PRIOR, WRITING, time_prior
from .tracking import check_trackers


def add_prior(
    model: Model | str | os.PathLike[str],
    out: str | os.PathLike[str],
    data: object = None,
    *,
    steps: int | None = None,
    without: Sequence[str] = (),
    **options: Any,
) -> Model:
    """Learn edits and samples for a finished model from `data`, and write both to the new folder `out`.

    The model's weights stay as they are. `steps` defaults to those that it was trained for. After any stop, the same
    call continues. The attributes in `without` are learned, so that edits hold them fixed, but are not offered.
    `options` are those of `icp.train` for how steps are computed, such as `device`, `threads` and `max_time`.
    """
    execution = _execution(options)
    given = model if isinstance(model, Model) else load(model)
    if not given.draws:
        raise UserError("Only a model with a decoder can have a prior. Give one that reconstructs.")
    if steps is not None:
        check_number("--steps", steps, 1, whole=True)
    folder = Path(out).expanduser()
    begun = _begun(folder)
    machine = Machine.start(execution.fp32, execution.threads, execution.device)
    pictures = open_data(given, data, labelled=False)
    without = _known_attributes(without, pictures)

    result = deepcopy(given).to(machine.device)
    began = time.monotonic()
    steps = _length(result, pictures, machine.alone, execution, steps, begun)
    if begun and begun != prior_owner(result, pictures, steps):
        raise UserError(f"{folder} holds a prior for another model, other data or other steps. Choose another folder.")
    if execution.dry_run:
        seconds = _seconds(result, pictures, steps, time_prior(result, pictures, machine.alone))
        print(f"A dry run on {machine.describe()}. {steps:,} steps of the prior would take about {in_time(seconds)}.")
        return given
    if not machine.team.leads:
        return given

    left = None
    if execution.max_time:
        left = max(1.0, (seconds_of(execution.max_time) - (time.monotonic() - began)) / (1 + AROUND_PRIOR))
    with folders.locked(folder):
        _learn(result, pictures, machine.alone, PriorJob(folder, steps, execution, left, without))
    return result


def _learn(model: Model, data: Dataset, machine: Machine, job: PriorJob) -> None:
    command = f"icp add-prior MODEL --data DATA --steps {job.steps} --out NEW"
    if job.without:
        command += f" --without {shlex.join(job.without)}"
    if (job.folder / "README.md").exists() and read_prior(job.folder / PRIOR_FILE).training.command != command:
        raise UserError(f"{job.folder} already has this prior, with other attributes left out. Choose another folder.")
    prior = learn_prior(model, data, machine, job)
    prior.training = replace(prior.training, command=command)
    if data.keys is not None and model.learned_from is not None:
        model.learned_from = np.union1d(model.learned_from, data.keys[data.splits["train"]])
    if data.terms not in model.info["data"]["terms"]:
        model.info["data"]["terms"] += f" The terms of its prior's data apply too: {data.terms}"
    write_model(model.cpu(), job.folder)
    write_results(model, job.folder)


def _execution(options: dict[str, Any]) -> Execution:
    known = declared(Execution)
    check_keys(options, known)
    execution = Execution(**{name: known[name].parse(value) for name, value in options.items() if value is not None})
    check_trackers(execution.log_with)
    return execution


def _begun(folder: Path) -> dict[str, Any] | None:
    """Whose prior this command has begun in `folder`. A folder with anything else in it is refused."""
    taken = UserError(f"{folder} already exists and is not empty. Choose another folder.")
    if folder.is_file() or (folder / STATE).exists():
        raise taken
    if checkpoint := Checkpoint.of_prior(folder):
        return checkpoint.record["identity"]
    if folder.exists() and {each.name for each in folder.iterdir()} - folders.HARMLESS:
        raise taken
    return None


def _known_attributes(without: Sequence[str], data: Dataset) -> tuple[str, ...]:
    names = learnable(data).names
    for name in listed(without):
        if name not in names:
            raise UserError(f"This data has no attribute {name!r} to leave out.{nearest(str(name), names)}")
    return listed(without)


def _length(
    model: Model, data: Dataset, machine: Machine, execution: Execution, steps: int | None, begun: dict[str, Any] | None
) -> int:
    """Beside `--max-time`, `steps` is a limit."""
    if begun and (steps is None or execution.max_time):
        return begun["steps"]
    if not execution.max_time:
        return steps or min(MOST_PRIOR_STEPS, model.info["run"]["steps"])
    a_step = (1 + AROUND_PRIOR) * time_prior(model, data, machine)
    fitting = max(1, int((PLANNED * seconds_of(execution.max_time) - WRITING) / a_step))
    if retouching := retouching_time(model, len(learnable(data).names), fitting):
        fitting = max(FEWEST_STEPS - 1, int(fitting / (1 + retouching)))
    return min(fitting, steps or fitting)


def _seconds(model: Model, data: Dataset, steps: int, a_step: float) -> float:
    retouching = retouching_time(model, len(learnable(data).names), steps)
    return (1 + AROUND_PRIOR + retouching) * steps * a_step + WRITING

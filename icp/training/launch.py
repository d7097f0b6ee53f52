"""From a recipe and options to finished models."""

import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from .. import data as sources
from .. import hub, naming
from ..data import Dataset
from ..errors import UserError
from ..evaluation import evaluate
from ..model import Model, load, write_model, write_results
from ..objective.parts import Part
from ..tables import scores_table
from . import folders
from .loop import fit
from .machine import SIDE_BY_SIDE, Machine
from .options import Options, Plan, plan
from .run import Run
from .settings import Settings


def train(recipe: str, *, parts: Sequence[Part] | None = None, **options: Any) -> list[Model]:
    """`icp train RECIPE` from Python: each flag is a keyword. Gives a model for each β, method and seed.

        (model,) = icp.train("folder", data="photos", out="runs/photos", method="icp", steps=2000)

    `parts` trains a competition among any number of your own parts, under the name `method` (default "custom").
    """
    for name in ("method", "seed", "beta"):
        if name in options:
            value = options[name]
            options[name] = (value,) if isinstance(value, str | int | float) else tuple(value)
    return [load(folder) for folder in launch(recipe, Options(**options), parts)]


def launch(recipe: str, options: Options, parts: Sequence[Part] | None = None) -> list[Path]:
    plans = plan(recipe, options, parts)
    for each in plans:
        folders.is_complete(each, None)  # a refusal should not wait for the data
    repos = _repos(plans, options.push_to_hub)
    machine = Machine.start(options.fp32, options.threads)
    main = machine.accelerator.is_main_process
    for repo in repos.values() if main else ():
        hub.check_access(repo)
    data = open_data(plans[0].settings, options.data)

    waiting = [each for each in plans if not folders.is_complete(each, data)]
    for each in plans:
        if main and each not in waiting:
            load(each.folder)
            _say(f"{each.folder} is already complete.")
    placed = machine.place(data) if waiting else data
    together = SIDE_BY_SIDE if machine.graphs else 1
    failures: list[UserError] = []
    for start in range(0, len(waiting), together):
        failures += _train(waiting[start : start + together], data, placed, machine, options.save_every)
    for folder, repo in repos.items() if main else ():
        if (folder / "metrics.json").exists():
            _say(f"Pushed {folder} to {hub.push(folder, repo)}")
    machine.accelerator.wait_for_everyone()
    if failures:
        raise UserError("\n".join(map(str, failures)))
    return [each.folder for each in plans]


def open_data(settings: Settings, path: str | os.PathLike[str] | None) -> Dataset:
    classes = settings.recipe == "folder" and settings.task == "classify"
    size, channels = settings.image_size, settings.channels
    return sources.load(settings.recipe, path, size=size, channels=channels, crop=settings.crop, classes=classes)


def finish(run: Run) -> Model:
    """Name the dimensions, score the test split, and write the model's folder."""
    with run.active():
        model = run.deliverable()
        model.latents = naming.measure(model, run.placed)
        write_model(model, run.plan.folder)
        split = next(name for name in ("test", "validation", "train") if len(run.data.splits[name]))
        model.metrics = evaluate(model, run.placed, split)
        write_results(model, run.plan.folder)
    return model


def _train(plans: list[Plan], data: Dataset, placed: Dataset, machine: Machine, save_every: int | None) -> list[Any]:
    main = machine.accelerator.is_main_process
    with ExitStack() as stack:
        runs = []
        for each in plans:
            if main:
                stack.callback(folders.lock(each.folder).release)
            runs.append(run := Run(each, data, placed, machine))
            stack.callback(run.close)
            if machine.any(run.progress.steps == 0) and machine.any(run.progress.steps > 0):
                raise UserError(f"Only some machines can see {each.folder}. Put --out on storage that they share.")
            if main and run.progress.steps:
                _say(f"Resuming {each.folder} from step {run.progress.steps:,}.")
        machine.accelerator.wait_for_everyone()
        failures = fit(runs, machine, save_every)
        for run in runs if main else ():
            if run.progress.history and run.progress.history[-1]["step"] == run.settings.steps:
                _say(f"Scoring {run.plan.folder}")
                scores = finish(run).metrics
                _say(f"{scores['data']}, {scores['split']} split:\n{scores_table(scores)}\n")
    machine.accelerator.free_memory()
    return failures


def _repos(plans: list[Plan], name: str | None) -> dict[Path, str]:
    """A repository holds one model, so several runs each get a suffix for what sets them apart."""
    if name is None:
        return {}
    tails = [each.folder.parts[-3:] for each in plans]
    varying = [index for index, column in enumerate(zip(*tails, strict=True)) if len(set(column)) > 1]
    return {p.folder: "-".join([name, *(tail[i] for i in varying)]) for p, tail in zip(plans, tails, strict=True)}


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)

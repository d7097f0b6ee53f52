"""From a job to finished models."""

import sys
from contextlib import ExitStack

from .. import data as sources
from ..analysis import naming
from ..analysis.calibrating import calibrate
from ..analysis.evaluation import evaluate
from ..base.deep import stated
from ..base.errors import UserError
from ..base.images import Preprocessing
from ..data import Dataset
from ..data.splits import READING
from ..model import hub
from ..model.core import Model
from ..model.files import write_model
from ..model.settings import Settings
from ..networks import perception, trunks
from ..publishing.saved import load, write_results
from ..publishing.tables import scores_table
from . import folders
from .extending import keep_earlier
from .loop import fit
from .machine import SIDE_BY_SIDE, Machine
from .plans import Job, Plan
from .room import check_room
from .run import Diverged, Run
from .tracking import check_trackers


def launch(job: Job) -> None:
    plans, repos = job.plans, job.repos
    check_trackers(job.trackers)
    for each in plans:
        # A refusal should not wait for the data.
        if not folders.is_complete(each, None):
            _fetch_pretrained(each.settings)
    machine = Machine.start(job.fp32, job.threads, job.device)
    main = machine.accelerator.is_main_process
    for repo in repos.values() if main else ():
        hub.check_access(repo)
    # A new run splits the data as the command's earlier runs did, so that they can be compared.
    begun = [folders.reading_of(each.folder) or each.reading for each in plans]
    readings = [reading or next(filter(None, begun), READING) for reading in begun]
    failures: list[UserError] = []
    for reading in dict.fromkeys(readings):
        own = [each for each, its in zip(plans, readings, strict=True) if its == reading]
        failures += _train_all(own, open_data(own[0].settings, job.data, reading), machine, job)
    for folder, repo in repos.items() if main else ():
        if (folder / "metrics.json").exists():
            _say(f"Pushed {folder} to {hub.push(folder, repo)}")
    machine.accelerator.wait_for_everyone()
    if failures:
        raise UserError("\n".join(map(str, failures)))


def open_data(settings: Settings, path: object, reading: int = READING) -> Dataset:
    view = Preprocessing(
        settings.image_size, settings.channels, settings.crop, fit=settings.fit, levels=stated(settings.pixel_range)
    )
    return sources.load_as(settings.recipe, path, view, settings.labelled, True, reading)


def settle(run: Run) -> Model:
    """The model to deliver, with its dimensions measured and, if it classifies, its calibration."""
    model = run.deliverable()
    model.latents = naming.measure(model, run.placed, detailed_examples=run.settings.detailed_examples)
    if model.classifies:
        calibrate(model, run.placed)
    return model


def finish(run: Run) -> Model:
    """Score the test split, and write the model's folder."""
    with run.active():
        model = settle(run)
        write_model(model, run.plan.folder)
        split = next(name for name in ("test", "validation", "train") if len(run.data.splits[name]))
        model.metrics = evaluate(model, run.placed, split)
        write_results(model, run.plan.folder)
    return model


def _fetch_pretrained(settings: Settings) -> None:
    if settings.perceptual:
        perception.fetch()
    if settings.freeze:
        trunks.describe(settings.backbone, settings.image_size)


def _train_all(plans: list[Plan], data: Dataset, machine: Machine, job: Job) -> list[Diverged]:
    waiting = [each for each in plans if not folders.is_complete(each, data)]
    for each in plans:
        if each in waiting:
            check_room(each.settings, len(data.splits["train"]), machine)
        elif machine.accelerator.is_main_process:
            load(each.folder, **each.own.given)
            _say(f"{each.folder} is already complete.")
    placed = machine.place(data) if waiting else data
    together = SIDE_BY_SIDE if machine.graphs and not job.trackers else 1  # most trackers follow one run at a time
    groups = (waiting[start : start + together] for start in range(0, len(waiting), together))
    return [failure for group in groups for failure in _train(group, data, placed, machine, job)]


def _train(plans: list[Plan], data: Dataset, placed: Dataset, machine: Machine, job: Job) -> list[Diverged]:
    main = machine.accelerator.is_main_process
    with ExitStack() as stack:
        runs = []
        for each in plans:
            if main:
                stack.callback(folders.lock(each.folder).release)
            # Another command may have used the folder while this run waited, so only a look under the lock counts.
            if machine.any(main and folders.is_complete(each, data)):
                _say(f"{each.folder} is already complete.")
                continue
            runs.append(run := Run(each, data, placed, machine, job.trackers))
            if main and folders.is_extension(each):
                keep_earlier(each.folder)
            stack.callback(run.close)
            if machine.any(run.progress.steps == 0) and machine.any(run.progress.steps > 0):
                raise UserError(f"Only some machines can see {each.folder}. Put --out on storage that they share.")
            if main and run.progress.steps:
                _say(f"Resuming {each.folder} from step {run.progress.steps:,}.")
            elif main and run.borrowed:
                _say(f"{each.folder}: {run.borrowed}")
        machine.accelerator.wait_for_everyone()
        failures = fit(runs, machine, job.save_every)
        for run in runs if main else ():
            if run.progress.history and run.progress.history[-1]["step"] == run.settings.steps:
                _say(f"Scoring {run.plan.folder}")
                scores = finish(run).metrics
                _say(f"{scores['data']}, {scores['split']} split:\n{scores_table(scores)}\n")
    machine.accelerator.free_memory()
    return failures


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)

"""From a job to finished models."""

import sys
from contextlib import ExitStack

from .. import data as sources
from ..base.bit_depth import stated
from ..base.devices import out_of_host_memory, out_of_memory
from ..base.errors import UserError
from ..base.images import Preprocessing
from ..config.recipes import recipe_of
from ..config.settings import Settings
from ..data import Dataset
from ..data.splits import READING
from ..model import hub
from ..model.loading import load
from ..networks import perception, trunks
from .finishing import ending, finish
from .forecast.outline import data_line, run_lines
from .loop.fit import fit
from .loop.machine import Machine
from .loop.memory_check import REMEDY, check_memory, side_by_side
from .loop.processes import arrange
from .loop.run import Diverged, Run
from .runs import folders
from .runs.extending import keep_earlier
from .runs.plans import Job, Plan
from .runs.tracking import check_trackers

OUT_OF_MEMORY = (
    "The GPU ran out of memory. What was trained is saved. To go on with it, free the GPU of other programs, name one "
    "--method and --seed at a time, or add --device cpu. Or start again in another --out with a smaller --batch-size."
)


def check_ahead(job: Job, machine: Machine, pushes: bool) -> None:
    """What can be refused before the runs' lengths are known, and so without waiting for the data."""
    check_trackers(job.trackers)
    for repo in job.repos.values() if pushes and machine.team.leads else ():
        hub.check_access(repo)


def launch(job: Job, machine: Machine) -> None:
    plans, repos, everyone = job.plans, job.repos, machine.team
    for each in plans:
        # A refusal should not wait for the data.
        if not folders.is_complete(each, None):
            _fetch_pretrained(each.settings)
    readings = _readings(plans)
    new = [its for each, its in zip(plans, readings, strict=True) if not folders.reading_of(each.folder)]
    if everyone.leads and min(new, default=READING) < READING and recipe_of(plans[0].settings.recipe).own_data:
        _say(f"The data is read as release {min(new)} read it, to match the runs that these repeat or join.")
    machine, turns, said = arranged(job, machine)
    if said and everyone.leads:
        _say(said)
    failures: list[UserError] = []
    for reading in dict.fromkeys(readings[turns]):
        own = [each for each, its in zip(plans[turns], readings[turns], strict=True) if its == reading]
        try:
            failures += _train_all(own, data_of(job, reading), machine, job)
        except RuntimeError as error:
            if out_of_memory(error):
                raise UserError(OUT_OF_MEMORY) from error
            if out_of_host_memory(error):
                raise UserError(f"There is not enough memory. {REMEDY}") from error
            raise
    for each in plans[turns] if machine.team.leads else ():
        if each.folder in repos and (each.folder / "metrics.json").exists():
            _say(f"Pushed {each.folder} to {hub.push(each.folder, repos[each.folder])}")
    everyone.wait()
    if failures:
        raise UserError("\n".join(map(str, failures)))


def _readings(plans: list[Plan]) -> list[int]:
    """A new run splits the data as the command's earlier runs did, so that they can be compared."""
    begun = [folders.reading_of(each.folder) or each.reading for each in plans]
    return [reading or next(filter(None, begun), READING) for reading in begun]


def arranged(job: Job, machine: Machine) -> tuple[Machine, slice, str]:
    """The machine as this process uses it, which of the job's runs fall to it, and a sentence on that."""
    everyone = machine.team
    if everyone.size == 1:
        return machine, slice(None), ""
    batch = min(each.settings.batch_size for each in job.plans)
    together, said = arrange(job.spread, everyone.size, machine.device.type == "cuda", len(job.plans), batch)
    if together:
        return machine, slice(None), said
    return machine.alone, slice(everyone.rank, None, everyone.size), said


def data_of(job: Job, reading: int | None = None) -> Dataset:
    """It is opened once for each reading, by default that of the first run."""
    if (reading := reading or _readings(job.plans)[0]) not in job.opened:
        job.opened[reading] = open_data(job.plans[0].settings, job.data, reading)
    return job.opened[reading]


def open_data(settings: Settings, path: object, reading: int = READING) -> Dataset:
    view = Preprocessing(
        settings.image_size, settings.channels, settings.crop, fit=settings.fit, levels=stated(settings.pixel_range)
    )
    return sources.load_as(settings.recipe, path, view, settings.labelled, True, reading)


def _fetch_pretrained(settings: Settings) -> None:
    if settings.perceptual:
        perception.fetch()
    if settings.freeze:
        trunks.describe(settings.backbone, settings.image_size)


def _train_all(plans: list[Plan], data: Dataset, machine: Machine, job: Job) -> list[Diverged]:
    waiting = [each for each in plans if not folders.is_complete(each, data)]
    for each in plans:
        if each in waiting:
            check_memory(each.settings, len(data.splits["train"]), machine)
        elif machine.team.leads:
            load(each.folder, **each.own.given)
            _say(f"{each.folder} is already complete.")
    if waiting and machine.team.leads:
        _say(f"Training on {machine.describe()}.")
        _say(data_line(data))
    placed = machine.place(data) if waiting else data
    # Most trackers follow one run at a time.
    together = 1 if job.trackers else min((side_by_side(each.settings, machine) for each in waiting), default=1)
    groups = (waiting[start : start + together] for start in range(0, len(waiting), together))
    return [failure for group in groups for failure in _train(group, data, placed, machine, job)]


def _train(plans: list[Plan], data: Dataset, placed: Dataset, machine: Machine, job: Job) -> list[Diverged]:
    main = machine.team.leads
    with ExitStack() as stack:
        runs = []
        for each in plans:
            if main:
                stack.callback(folders.lock(each.folder).release)
            # Another command may have used the folder while this run waited, so only a look under the lock counts.
            if machine.team.any(main and folders.is_complete(each, data)):
                _say(f"{each.folder} is already complete.")
                continue
            runs.append(run := Run(each, data, placed, machine, job.trackers))
            if main and folders.is_extension(each):
                keep_earlier(each.folder)
            stack.callback(run.close)
            if machine.team.any(run.progress.steps == 0) and machine.team.any(run.progress.steps > 0):
                raise UserError(f"Only some machines can see {each.folder}. Put --out on storage that they share.")
            if main:
                _say("\n".join(run_lines(each, run.model, data)))
            if main and run.progress.steps:
                _say(f"Resuming {each.folder} from step {run.progress.steps:,}.")
            elif main and run.borrowed:
                _say(f"{each.folder}: {run.borrowed}")
            if main and each.choice:
                _say(f"{each.folder}: {each.choice}")
            if main and run.labels_used:
                _say(f"{each.folder}: {run.labels_used}")
        machine.team.wait()
        table, places = job.timetable, [each.folder for each in plans]
        failures = fit(runs, machine, job.save_every, table.begin("steps", places) if table else None)
        for run in runs if main else ():
            if run.progress.history and run.progress.history[-1]["step"] == run.settings.steps:
                if skipped := run.progress.skipped:
                    _say(f"{run.plan.folder} fell behind, and passed over {skipped:,} of its steps to end on time.")
                _say(f"Scoring {run.plan.folder}")
                seconds = table.begin("prior", [run.plan.folder]) if table else None
                _say(ending(finish(run, job.save_every, seconds), run.plan))
            if table:
                table.end(run.plan.folder)
    machine.team.accelerator.free_memory()
    return failures


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)

"""From a request to finished models: plan the runs, share them out among the processes, and train each in turn."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from ..base.devices import out_of_host_memory, out_of_memory
from ..base.errors import UserError
from ..config.request import Request
from ..data import Dataset
from ..data.progress import notify
from ..data.survey import surveying
from ..model.loading import load
from ..networks import perception
from ..publishing.pushing import check_push, push_runs
from . import folders, outline
from .deadline import Timetable
from .dry_run import forecast
from .ending import conclude
from .finishing import finish
from .initial import trunk_of
from .job import Job
from .length import set_length
from .memory_check import REMEDY, check_memory
from .planning import Plan
from .run import Run
from .run_data import check_unchanged
from .tracking import check_trackers
from .trainer import Diverged

OUT_OF_MEMORY = (
    "The GPU ran out of memory. What was trained is saved. To go on with it, free the GPU of other programs, launch "
    "with a higher --gradient_accumulation_steps, or add --device cpu. Or start again in another --out with a smaller "
    "--batch-size."
)


def launch(request: Request, *, summary: bool = True) -> list[Path]:
    """Train all that the request asks for, and give each run's folder. A dry run gives none."""
    check_trackers(request.log_with)
    with surveying(request.dry_run):
        job = Job.of(request)
        run_folders = [plan.folder for plan in job.plans]
        if request.push_to_hub and job.leads and not request.dry_run:
            check_push(request.push_to_hub, run_folders, public=request.public)
        if not request.dry_run:
            _fetch_pretrained(job.plans)  # a refusal should not wait for the data
        job.spare_labels()
        timetable = set_length(job)
        if request.dry_run:
            forecast(job)
            return []

    try:
        failures = _train_all(job, timetable)
    except RuntimeError as error:
        if out_of_memory(error):
            raise UserError(OUT_OF_MEMORY) from error
        if out_of_host_memory(error):
            raise UserError(f"There is not enough memory. {REMEDY}") from error
        raise
    finished = [plan.folder for plan in job.own_plans if (plan.folder / folders.COMPLETE).exists()]
    if request.push_to_hub and job.machine.team.leads:
        push_runs(request.push_to_hub, run_folders, finished, public=request.public, own=request.own)
    job.everyone.wait()
    if job.leads and summary:
        conclude(job)
    if failures:
        raise UserError("\n".join(map(str, failures)))
    return run_folders


def _train_all(job: Job, timetable: Timetable | None) -> list[Diverged]:
    """A run that diverges stops no other."""
    waiting = []
    for plan in job.own_plans:
        data = job.data(plan)
        check_unchanged(plan, data)
        if not plan.is_complete:
            check_memory(plan.config, len(data.splits["train"]), job.machine)
            waiting.append(plan)
        elif job.machine.team.leads:
            load(plan.folder, **plan.own.given)  # which refuses a damaged one
            notify(outline.already_complete(plan))
    if job.leads and job.arrangement:
        notify(job.arrangement)
    if waiting and job.machine.team.leads:
        notify(outline.opening(job.machine, job.data(waiting[0])))

    failures = []
    for plan in waiting:
        try:
            _train(plan, job.data(plan), job, timetable)
        except Diverged as failure:
            failures.append(failure)
        if timetable:
            timetable.end(plan.folder)
        job.machine.team.accelerator.free_memory()
    return failures


def _train(plan: Plan, data: Dataset, job: Job, timetable: Timetable | None) -> None:
    request, team = job.request, job.machine.team
    with ExitStack() as stack:
        if team.leads:
            stack.enter_context(folders.locked(plan.folder))
        # Another command may have used the folder while this run waited, so only a look under the lock counts.
        team.wait()
        if saved := folders.saved_run(plan.folder):
            plan = plan.resuming(saved)
        if team.any(saved is None) and team.any(saved is not None):
            raise UserError(f"Only some machines can see {plan.folder}. Put --out on storage that they share.")
        if plan.is_complete:
            check_unchanged(plan, data)
            notify(outline.already_complete(plan))
            return

        run = Run(plan, data, job.machine, request.log_with)
        stack.callback(run.logs.close)
        team.wait()
        if team.leads:
            notify(outline.start_of(run))
            _prepare_folder(run)
        run.fit(request.save_every, timetable.begin("steps", plan.folder) if timetable else None)
        if team.leads:
            finish(run, timetable.begin("prior", plan.folder) if timetable else None)


def _prepare_folder(run: Run) -> None:
    """Keep whatever going on would replace."""
    plan, saved = run.plan, run.plan.saved
    if saved is None:
        return
    if run.lost:
        kept = folders.keep_copy(plan.folder, saved.steps, with_state=True)
        notify(f"{plan.folder} goes on without {run.lost}. Its files were copied to {kept}.")
    if plan.extends and (plan.folder / "config.json").exists():
        folders.reopen(plan.folder, saved.steps)
    if plan.config != saved.config:
        run.save_state()


def _fetch_pretrained(plans: Sequence[Plan]) -> None:
    for plan in plans:
        if plan.is_complete:
            continue
        if plan.config.perceptual:
            perception.fetch()
        if plan.config.freeze:
            trunk_of(plan.config)

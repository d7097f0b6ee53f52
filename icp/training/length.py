"""`--epochs` and `--max-time`: a length in passes or in time becomes a number of steps, which every run then has."""

import math
import time
from bisect import bisect_right
from dataclasses import replace

from ..analysis.features import features
from ..base.errors import caution
from ..base.sizes import in_time, seconds_of
from ..data.progress import notify
from .batches import steps_an_epoch
from .deadline import LEAST, PLANNED, Timetable
from .initial import trunk_of
from .job import Job

MOST_STEPS = 10**9


def set_length(job: Job) -> Timetable | None:
    """Give the job's runs their steps. With `--max-time`, there is a timetable that keeps them to it."""
    request, first = job.request, job.plans[0]
    asked = request.settings.get("steps")
    if request.epochs:
        an_epoch = steps_an_epoch(first.config.batch_size, job.data(first))
        asked = max(1, math.ceil(round(request.epochs * an_epoch, 6)))
    if request.max_time:
        return _fit_into(job, seconds_of(request.max_time), asked)
    if request.epochs and asked:
        job.plans = [plan.with_steps(asked) for plan in job.plans]
    return None


def _fit_into(job: Job, seconds: float, limit: int | None) -> Timetable | None:
    """The clock starts once the data is ready. Runs that have begun keep their steps, and set those of the rest."""
    request, first = job.request, job.plans[0]
    data = job.data(first)
    if first.config.freeze and not request.dry_run:
        features(trunk_of(first.config), data, data.learnable, job.machine.device)
    ends = time.monotonic() + seconds

    begun = [plan.saved.config.steps for plan in job.plans if plan.saved]
    if limit and request.extend:
        steps = limit
    elif begun:
        steps = begun[0]
    else:
        for plan in job.own_plans:
            job.pace(plan)  # which takes some of the time
        left = seconds if request.dry_run else ends - time.monotonic()
        steps = job.everyone.least(_steps_within(left, job))
    steps = min(steps, limit or steps)
    job.plans = [plan.with_steps(steps) for plan in job.plans]

    waiting = [plan for plan in job.own_plans if not plan.is_complete]
    if not waiting:
        return None
    if job.leads:
        kept = " They began with those." if steps in begun else ""
        notify(f"All is to end in {in_time(seconds)}, with {steps:,} steps for each run.{kept}")
    return Timetable(ends, {plan.folder: job.seconds(plan) for plan in waiting})


def _steps_within(seconds: float, job: Job) -> int:
    """The most with which this process's runs all end in time, with their priors and scoring."""

    def total(steps: int) -> float:
        plans = [replace(plan, config=replace(plan.config, steps=steps, earlier=())) for plan in job.own_plans]
        return sum(sum(job.seconds(plan).values()) for plan in plans)

    steps = bisect_right(range(1, MOST_STEPS), PLANNED * seconds, key=total)
    a_step_of_each = sum(job.pace(plan).step for plan in job.own_plans)
    least = max(1, int(LEAST * seconds / max(1e-9, a_step_of_each)))
    if steps >= min(least, MOST_STEPS - 1):
        return steps
    if total(least) > seconds:
        caution(
            f"--max-time is too short for all the checks and scoring. This will take about {in_time(total(least))}."
        )
    return least

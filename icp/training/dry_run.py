"""`--dry-run`: all that a command would do, with what it would take."""

import json
import textwrap

from ..base.sizes import free_space, in_bytes, in_time
from ..data import Dataset, cache
from ..data.survey import Unprepared
from .job import Job
from .machine import DEVICE_SHARE
from .outline import data_line, plan_lines
from .planning import Plan
from .run_data import check_unchanged

STAGES = {"steps": "steps and checks", "prior": "prior", "scoring": "scoring"}


def forecast(job: Job) -> None:
    """Every process must call it, since those that share a run also time it together."""
    data = job.data(job.plans[0])
    settings = [plan.config.to_json() | {"parts": plan.config.shown("parts")} for plan in job.plans]
    shared = {name: value for name, value in settings[0].items() if all(own[name] == value for own in settings)}
    lines = [f"A dry run on {job.machine.describe()}. Nothing is trained.", data_line(data), *_disk(data), ""]
    lines += ["The settings of every run:", _listed(shared), ""]
    for plan, own in zip(job.plans, settings, strict=True):
        if not isinstance(job.data(plan), Unprepared):
            check_unchanged(plan, job.data(plan))
        lines += plan_lines(plan, job.pace(plan).model, job.data(plan))
        if apart := {name: value for name, value in own.items() if name not in shared}:
            lines.append(_listed(apart))
        lines += _time_lines(job, plan)
    lines += _total(job, data)
    if job.leads:
        print("\n".join(lines))


def _time_lines(job: Job, plan: Plan) -> list[str]:
    if plan.is_complete:
        return ["  It is already complete."]
    pace, seconds = job.pace(plan), job.seconds(plan)
    timed = f"{in_time(pace.step)} a step"
    if seconds["prior"]:
        timed += f", and {in_time(pace.prior_step)} for the prior's"
    stages = ", ".join(f"{STAGES[stage]} {in_time(time)}" for stage, time in seconds.items() if time)
    resumes = [f"  It resumes from step {plan.saved.steps:,}."] if plan.saved else []
    return [*resumes, f"  {timed}: {stages}."]


def _total(job: Job, data: Dataset) -> list[str]:
    waiting = [plan for plan in job.plans if not plan.is_complete]
    if not waiting:
        return []
    teams = job.everyone.size // job.machine.team.size  # each takes its share of the runs in turn
    times = [sum(job.seconds(plan).values()) for plan in waiting]
    total = max(sum(times[team::teams]) for team in range(teams))
    runs = "1 run" if len(waiting) == 1 else f"{len(waiting):,} runs"
    lines = ["", f"In all: {runs}, about {in_time(total)}, and {_memory(job, waiting, data)}."]
    if trunk := job.pace(waiting[0]).trunk:
        features = in_time(trunk * len(data))
        lines.append(f"The frozen trunk's features take about {features} more, unless they are cached.")
    lines.append("That is an estimate from a few timed steps. Downloading and preparing the data are not counted.")
    return lines


def _disk(data: Dataset) -> list[str]:
    size, root = in_bytes(data.nbytes), cache.root()
    if not isinstance(data, Unprepared):
        return [f"Download: none. Cache: {size}, already in {root}." if data.cached else f"It takes {size} in memory."]
    free = free_space(root)
    download = in_bytes(data.download) if data.download else "none"
    line = f"Download: {download}. Cache: {size}, to be written to {root}, where {in_bytes(free)} is free."
    if data.nbytes > free:
        line += " It will not fit, so set ICP_CACHE."
    return [line, "The size of a split that the data does not give is an estimate until then.", *data.notices]


def _memory(job: Job, plans: list[Plan], data: Dataset) -> str:
    peak, gpu = max(job.pace(plan).memory for plan in plans), job.machine.memory
    if not gpu:
        return f"{in_bytes(peak)} of memory for the steps"
    if data.nbytes < DEVICE_SHARE * gpu:
        peak += data.nbytes
    return f"{in_bytes(peak)} of the GPU's {in_bytes(gpu)}"


def _listed(settings: dict[str, object]) -> str:
    words = (f"{name}={json.dumps(value, separators=(',', ':'))}" for name, value in settings.items())
    return textwrap.fill("  ".join(words), 118, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False)

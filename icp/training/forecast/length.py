"""`--epochs` and `--max-time`: a length in passes or in time becomes a number of steps, which every run then has."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...base.errors import UserError, caution
from ...base.sizes import in_time
from ...config.options import Options
from ...config.settings import Settings
from ...data import Dataset
from ..runs import folders
from ..runs.deadline import LEAST, PLANNED, Timetable
from ..runs.plans import Plan
from .outline import steps_an_epoch
from .timing import Paces
from .workload import seconds

MOST_STEPS = 10**9


def with_one_length(flags: Options, config: Options) -> Options:
    """The flags over the config. --steps or --epochs as a flag replaces either of the config's."""
    asked = flags.over(config.but(steps=None, epochs=None) if flags.steps or flags.epochs else config)
    if asked.steps is not None and asked.epochs is not None:
        raise UserError("--steps and --epochs both set the length. Leave one out.")
    if asked.extend and asked.max_time and not (asked.steps or asked.epochs):
        raise UserError("--extend needs the length to reach. Give --steps or --epochs.")
    return asked


def steps_of(epochs: float, settings: Settings, data: Dataset) -> int:
    return max(1, math.ceil(round(epochs * steps_an_epoch(settings.batch_size, data), 6)))


def steps_within(time: float, plans: Sequence[Plan], paces: Paces) -> int:
    """The most with which these runs all end in `time` seconds, with their priors and scoring."""

    def total(steps: int) -> float:
        costs = (seconds(replace(each.settings, steps=steps, earlier=()), paces.data, paces.of(each)) for each in plans)
        return sum(sum(cost.values()) for cost in costs)

    steps = bisect_right(range(1, MOST_STEPS), PLANNED * time, key=total)
    least = max(1, int(LEAST * time / max(1e-9, sum(paces.of(each).step for each in plans))))
    if steps >= min(least, MOST_STEPS - 1):
        return steps
    if total(least) > time:
        caution(
            f"--max-time is too short for all the checks and scoring. This will take about {in_time(total(least))}."
        )
    return least


def timetable(ends: float, plans: Sequence[Plan], paces: Paces) -> Timetable:
    costs = {
        each.folder: seconds(each.settings, paces.data, paces.of(each), folders.steps_done(each)) for each in plans
    }
    return Timetable(ends, {(folder, stage): cost[stage] for folder, cost in costs.items() for stage in cost})


def rescaled(settings: Settings, steps: int, begun: Settings | None) -> dict[str, Any]:
    """The paper's schedules change at fixed steps. Those are moved, so that a run of `steps` passes them all."""
    if settings.schedule != "steps":
        return {}
    scale, last = steps / settings.steps, settings.full_weight_from
    found = {
        "drops": tuple(round(drop * scale) for drop in settings.drops),
        "full_weight_from": last and round(last * scale),
    }
    found = {name: getattr(begun, name) for name in found} if begun else found
    return {name: value for name, value in found.items() if value != getattr(settings, name)}

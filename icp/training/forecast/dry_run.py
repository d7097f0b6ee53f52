"""`--dry-run`: all that a command would do, with what it would take."""

import json
import textwrap
from collections.abc import Sequence

from ...base.sizes import free_space, in_bytes, in_time
from ...data import Dataset, cache
from ...data.survey import Unprepared
from ..loop.machine import DEVICE_SHARE, Machine
from ..loop.memory_check import side_by_side
from ..runs import folders
from ..runs.plans import Plan
from .outline import data_line, run_lines
from .timing import Paces
from .workload import prior_pictures, seconds

STAGES = {"steps": "steps and checks", "prior": "prior", "scoring": "scoring"}


def forecast(plans: Sequence[Plan], paces: Paces, teams: int) -> str:
    """`teams` of processes each take their share of the runs in turn."""
    data, machine = paces.data, paces.machine
    settings = [each.settings.to_json() | {"parts": each.settings.shown("parts")} for each in plans]
    shared = {name: value for name, value in settings[0].items() if all(own[name] == value for own in settings)}
    lines = [f"A dry run on {machine.describe()}. Nothing is trained.", data_line(data), *_disk(data), ""]
    lines += ["The settings of every run:", _listed(shared), ""]
    times, memories = [], []
    for each, own in zip(plans, settings, strict=True):
        pace = paces.of(each)
        lines += run_lines(each, pace.model, data) + [f"  {each.choice}"] * bool(each.choice)
        lines += [_listed({name: own[name] for name in own if name not in shared})] * (len(own) > len(shared))
        if not folders.is_waiting(each):
            lines.append("  It is already complete.")
            continue
        cost = seconds(each.settings, data, pace, done := folders.steps_done(each))
        lines += [f"  It resumes from step {done:,}."] * bool(done)
        timed = f"{in_time(pace.step)} a step"
        if pace.prior and cost["prior"]:
            timed += f", and {in_time(pace.prior.step)} for the prior's {pace.prior.weights:,} weights"
        stages = ", ".join(f"{STAGES[stage]} {in_time(time)}" for stage, time in cost.items() if time)
        lines.append(f"  {timed}: {stages}.")
        times.append(sum(cost.values()))
        # The prior's pictures are held twice while they are joined.
        memories.append(pace.memory + 2 * prior_pictures(each.settings, data, pace) * getattr(pace.prior, "example", 0))
    if not times:
        return "\n".join(lines)
    total = max(sum(times[team::teams]) for team in range(teams))
    lines += ["", f"In all: {len(times):,} run{'s' * (len(times) > 1)}, about {in_time(total)}"]
    lines[-1] += f", and {_memory(plans, memories, data, machine)}."
    if trunk := paces.of(plans[0]).trunk:
        lines.append(
            f"The frozen trunk's features take about {in_time(trunk * len(data))} more, unless they are cached."
        )
    lines.append("That is an estimate from a few timed steps. Downloading and preparing the data are not counted.")
    return "\n".join(lines)


def _disk(data: Dataset) -> list[str]:
    size, root = in_bytes(data.nbytes), cache.root()
    if not isinstance(data, Unprepared):
        return [f"Download: none. Cache: {size}, already in {root}." if data.cached else f"It takes {size} in memory."]
    free = free_space(root)
    return [
        f"Download: {in_bytes(data.download) if data.download else 'none'}. Cache: {size}, to be written to {root}, "
        f"where {in_bytes(free)} is free.{' It will not fit, so set ICP_CACHE.' * (data.nbytes > free)}",
        "The size of a split that the data does not give is an estimate until then.",
        *data.notices,
    ]


def _memory(plans: Sequence[Plan], memories: list[int], data: Dataset, machine: Machine) -> str:
    if machine.device.type != "cuda":
        return f"{in_bytes(max(memories))} of memory"
    together = sum(sorted(memories)[-side_by_side(plans[0].settings, machine) :])
    placed = data.nbytes * (data.nbytes < DEVICE_SHARE * machine.memory)
    return f"{in_bytes(together + placed)} of the GPU's {in_bytes(machine.memory)}"


def _listed(settings: dict[str, object]) -> str:
    words = (f"{name}={json.dumps(value, separators=(',', ':'))}" for name, value in settings.items())
    return textwrap.fill("  ".join(words), 118, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False)

"""A few timed steps of a run, and of its prior, on noise. Nothing of them is kept."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
import torch

from ...analysis.cost import is_costly
from ...analysis.passes import answers, encode_rows
from ...base.inputs import to_float
from ...data import Dataset
from ...data.survey import miniature
from ...model.core import Model
from ...prior.learning import Losses, measure
from ..loop.machine import Machine
from ..loop.memory_check import check_memory
from ..loop.run import Run
from ..loop.step import CHECKED_STEPS, EAGER_STEPS
from ..prior.examples import examples
from ..prior.fit import Fit
from ..prior.stage import learnable, new_prior
from ..runs.plans import Plan

SECONDS, MOST_CALLS = 1.0, 20  # of each timing
IMAGES, FEW = 128, 8


@dataclass(frozen=True)
class PriorPace:
    step: float
    weights: int
    width: int
    edits: int  # how many attributes are tried
    example: int  # bytes of each picture that it learns from


@dataclass(frozen=True)
class Pace:
    """Seconds for a step, and for each image to `encode`, to `answer` and score, and to pass a frozen `trunk`."""

    model: Model
    step: float
    encode: float
    answer: float
    trunk: float
    prior: PriorPace | None
    memory: int  # bytes at the peak: of a CUDA GPU, or else of the process


class Paces:
    """Runs whose networks are alike are timed once. Processes that share their runs must all ask for the same ones."""

    def __init__(self, data: Dataset, machine: Machine) -> None:
        self.data, self.machine = data, machine
        self._known: dict[object, Pace] = {}

    def of(self, plan: Plan) -> Pace:
        if (key := (plan.settings.method, plan.settings.parts)) not in self._known:
            check_memory(plan.settings, len(self.data.splits["train"]), self.machine)
            with TemporaryDirectory(prefix="icp-") as scratch:
                settings = replace(plan.settings, steps=1_000, earlier=())
                self._known[key] = self._time(replace(plan, settings=settings, folder=Path(scratch)))
            self.machine.team.accelerator.free_memory()
        return self._known[key]

    def _time(self, plan: Plan) -> Pace:
        machine, settings, alone = self.machine, plan.settings, self.machine.alone
        if machine.device.type == "cuda":
            torch.cuda.reset_peak_memory_stats(machine.device)
        noise = miniature(self.data, max(settings.batch_size, IMAGES))
        run = Run(plan, noise, machine.place(noise), machine)
        with run.active():
            step = _timed(run.advance, machine, EAGER_STEPS + CHECKED_STEPS if machine.graphs else 1)
            model = run.model.eval()
            slow = machine.device.type == "cpu" and (is_costly(model) or step > SECONDS / 10)
            rows = noise.splits["train"][: FEW if slow else IMAGES]
            codes = encode_rows(model, noise, rows)[0]
            encode = _timed(lambda: encode_rows(model, noise, rows), alone, 0, 3) / len(rows)
            answer = _timed(lambda: model.solving.scores(answers(model, noise, rows, codes)), alone, 1, 3) / len(rows)
            images, frozen = to_float(noise.batch(rows[:FEW])).to(machine.device), model.trunk
            trunk = _timed(lambda: frozen.features(images), alone, 0, 3) / len(images) if frozen else 0.0
            prior = self._time_prior(model, noise) if model.draws and settings.prior_steps != 0 else None
            return Pace(model.cpu(), step, encode, answer, trunk, prior, _peak_memory(machine.device))

    def _time_prior(self, model: Model, noise: Dataset) -> PriorPace | None:
        if (table := learnable(self.data)) is None:
            return None
        machine, seeds = self.machine.alone, count()
        with torch.random.fork_rng(devices=[]):
            prior = new_prior(model, len(table.names)).to(machine.device)
        labels = np.random.default_rng(0).choice(np.array([-1, 1], np.int8), (len(noise), len(table.names)))
        seen = examples(model, prior, noise, labels, noise.splits["train"][:FEW], False)
        measure(prior, seen)
        fit = Fit(Losses(prior, seen), None, machine, None, {})
        step, weights = _timed(lambda: fit.step(next(seeds)), machine, 1), sum(p.numel() for p in prior.parameters())
        each = sum(column[0].nbytes for column in vars(seen).values())
        return PriorPace(step, weights, prior.layout.width, sum(table.editable), each)


def _timed(work: Callable[[], object], machine: Machine, warm_up: int, most: int = MOST_CALLS) -> float:
    """The mean seconds of a call."""

    def now() -> float:
        torch.zeros(1, device=machine.device).cpu()  # waits for the device
        return time.perf_counter()

    for _ in range(warm_up):
        work()
    began, calls = now(), 0
    while calls < min(2, most - 2) or (calls < most and machine.team.any(time.perf_counter() - began < SECONDS)):
        work()
        calls += 1
    return (now() - began) / calls


def _peak_memory(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.max_memory_reserved(device)
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)

"""How long a run will take, from a few timed steps on noise. Nothing of them is kept."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
import torch

from ..analysis.cost import is_costly
from ..analysis.passes import affordable, answers, encode_rows
from ..base.inputs import to_float
from ..config.schema import TrainConfig
from ..data import Dataset
from ..data.survey import miniature
from ..model.core import Model
from ..prior.learning import Losses, measure
from .cuda_graph import CHECKED_STEPS, EAGER_STEPS
from .deadline import Stage
from .machine import Machine
from .memory_check import check_memory
from .planning import Plan
from .prior_retouching import retouching_time
from .prior_stage import examples, learnable, new_prior, prior_steps
from .prior_trainer import PriorTrainer, prior_schedule
from .run import Run, check_rows

SECONDS, MOST_CALLS = 1.0, 20  # of each timing
IMAGES, FEW = 128, 8

# What follows the steps is not counted pass by pass. These allowances were fitted to the clock.
MEASURED_IMAGES = 10_000  # the most training images that one measurement uses
PASSES = 4  # over the test images and those training images
AROUND_PRIOR = 0.25  # encoding its pictures and trying its edits, as a share of its steps' time
WRITING = 5.0  # seconds, for probes, plots and files
FACTOR_METRICS = 10.0  # seconds, for MIG, DCI and their like


@dataclass(frozen=True)
class Pace:
    """The seconds for a step, for one of the prior's, to encode and score an image, and to pass it through a trunk."""

    model: Model
    step: float
    prior_step: float
    image: float
    trunk: float
    memory: int  # bytes at the peak: of a CUDA GPU, or else of the process

    def seconds(self, config: TrainConfig, data: Dataset, done: int = 0) -> dict[Stage, float]:
        """Of each stage of a run that has taken `done` steps. Checks count with the steps."""
        checked = min(config.checks, config.steps) * min(check_rows(config, self.model), len(data))
        training = config.steps * self.step + checked * self.image
        steps = prior_steps(config, data)
        prior = steps * self.prior_step
        retouching = prior * retouching_time(self.model, len(learnable(data).names), steps) if steps else 0.0
        measured = affordable(self.model, MEASURED_IMAGES, config.steps * config.batch_size)
        images = len(data.splits[data.scored_split]) + min(measured, len(data.splits["train"]))
        scoring = PASSES * images * self.image + AROUND_PRIOR * prior + WRITING
        if data.factors is not None:
            scoring += FACTOR_METRICS
        return {"steps": training * max(0, 1 - done / config.steps), "prior": prior + retouching, "scoring": scoring}


class Paces:
    """Runs whose networks are alike are timed once. Processes that share their runs must all ask for the same ones."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self._known: dict[object, Pace] = {}

    def of(self, plan: Plan, data: Dataset) -> Pace:
        key = plan.config.method, plan.config.parts
        if key not in self._known:
            check_memory(plan.config, len(data.splits["train"]), self.machine)
            with TemporaryDirectory(prefix="icp-") as scratch:
                config = replace(plan.config, steps=1_000, earlier=())
                self._known[key] = self._time(replace(plan, config=config, folder=Path(scratch), saved=None), data)
            self.machine.team.accelerator.free_memory()
        return self._known[key]

    def _time(self, plan: Plan, data: Dataset) -> Pace:
        machine, config = self.machine, plan.config
        if machine.device.type == "cuda":
            torch.cuda.reset_peak_memory_stats(machine.device)
        noise = miniature(data, max(config.batch_size, IMAGES))
        run = Run(plan, noise, machine)
        step = _timed(run.advance, machine, warm_up=EAGER_STEPS + CHECKED_STEPS if machine.graphs else 1)

        model = run.model.eval()
        slow = machine.device.type == "cpu" and (is_costly(model) or step > SECONDS / 10)
        rows = noise.splits["train"][: FEW if slow else IMAGES]

        def score() -> None:
            model.solving.scores(answers(model, noise, rows, encode_rows(model, noise, rows)[0]))

        image = _timed(score, machine.alone, warm_up=1, most=3) / len(rows)
        trunk = 0.0
        if frozen := model.trunk:
            images = to_float(noise.batch(rows[:FEW])).to(machine.device)
            trunk = _timed(lambda: frozen.features(images), machine.alone, warm_up=0, most=3) / len(images)
        prior_step = time_prior(model, data, machine.alone) if prior_steps(config, data) else 0.0
        return Pace(model.cpu(), step, prior_step, image, trunk, _peak_memory(machine.device))


def time_prior(model: Model, data: Dataset, machine: Machine) -> float:
    """The seconds of one step of the prior that this model would learn from this data."""
    attributes = len(learnable(data).names)
    noise = miniature(data, FEW)
    with torch.random.fork_rng(devices=[]):
        prior = new_prior(model, attributes).to(machine.device)
    labels = np.random.default_rng(0).choice(np.array([-1, 1], np.int8), (len(noise), attributes))
    seen = examples(model, prior, noise, labels, noise.splits["train"], False)
    measure(prior, seen)
    never_saved = Path()
    trainer = PriorTrainer(Losses(prior, seen), None, prior_schedule(1_000, 0), machine, never_saved, {})
    return _timed(trainer.advance, machine, warm_up=1)


def _timed(work: Callable[[], object], machine: Machine, warm_up: int, most: int = MOST_CALLS) -> float:
    """The mean seconds of a call."""
    for _ in range(warm_up):
        work()
    began = machine.now()
    for calls in range(1, most + 1):
        work()
        if calls >= 2 and machine.team.any(machine.now() - began > SECONDS):
            break
    return (machine.now() - began) / calls


def _peak_memory(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.max_memory_reserved(device)
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)

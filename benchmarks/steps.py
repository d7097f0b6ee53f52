"""Training speed, data loading included: the library's step against the baseline's, in interleaved pairs."""

import statistics
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from icp.base.images import Preprocessing
from icp.config.options import Options
from icp.config.settings import Settings
from icp.data.dataset import Contents, Dataset
from icp.training.launch import open_data
from icp.training.loop.machine import SIDE_BY_SIDE, Machine
from icp.training.loop.run import Run
from icp.training.runs.planning import plan
from icp.training.runs.plans import Plan

from .plain import Plain

# Name -> recipe, and the preset whose step is timed against the baseline on the paper's networks.
CASES = {
    "paper, 64 px": ("faces3d", "paper"),
    "quick, 64 px": ("faces3d", "quick"),
    "paper, ResNet20": ("cifar10", "paper"),
    "paper, 128 px": ("celeba", "paper"),
    "sharp, 128 px, half the batch": ("celeba", "sharp"),
}
PAIRS = 5


def icp_plan(recipe: str, preset: Any, **options: Any) -> Plan:
    with TemporaryDirectory() as unused:  # these runs never save
        return plan(recipe, Options(out=Path(unused), method=("icp",), preset=preset, **options))[0]


def noise_data(settings: Settings, count: int = 2048) -> Dataset:
    """A step takes as long on noise as on photographs, and noise needs no download."""
    random, size = np.random.default_rng(0), settings.image_size
    pixels = random.integers(0, 256, (count, size, size, settings.channels), np.uint8)
    contents = Contents("noise", "", np.zeros(count, int), random.integers(0, 10, count), list("0123456789"))
    return Dataset("folder", Preprocessing(size, settings.channels), pixels, contents, "")


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    wait = torch.cuda.synchronize if torch.cuda.is_initialized() else lambda: None
    wait()
    start = time.perf_counter()
    for _ in range(repeats):
        work()
    wait()
    return (time.perf_counter() - start) / repeats


def matrix_rate(machine: Machine) -> float:
    """FLOP/s of a large matrix product, in the precision that the tuned path uses."""
    side = 8192 if machine.device.type == "cuda" else 1536
    matrix = torch.randn(side, side, device=machine.device, dtype=torch.bfloat16 if machine.bf16 else torch.float32)
    return 2 * side**3 / min(seconds(lambda: matrix @ matrix, 3) for _ in range(4))


def compare(recipe: str, preset: str, machine: Machine) -> dict[str, float]:
    """Median seconds a step of each, the median of the pairs' ratios, and the tuned step's FLOP/s."""
    paper = icp_plan(recipe, "paper")
    data = noise_data(paper.settings)
    plain = Plain(Run(paper, data, data, machine).stepper.learner, machine.device)
    batches = plain.batches(data)
    run = Run(icp_plan(recipe, preset), data, machine.place(data), machine)
    with FlopCounterMode(display=False) as counter:
        run.advance()
    works: list[Callable[[], object]] = [lambda: plain.step(next(batches)), run.advance]
    for work in works:
        seconds(work, 8 if machine.graphs else 1)
    repeats = [max(1, round(0.4 / seconds(work))) for work in works]
    pairs = [[seconds(work, count) for work, count in zip(works, repeats, strict=True)] for _ in range(PAIRS)]
    slow, fast = map(statistics.median, zip(*pairs, strict=True))
    ratio = statistics.median(first / second for first, second in pairs)
    return {"baseline": slow, "tuned": fast, "ratio": ratio, "flops": counter.get_total_flops() / fast}


def sharing(machine: Machine) -> tuple[float, float]:
    """Steps a second of one `quick` run alone on a GPU, and of several together."""
    each = icp_plan("faces3d", "quick")
    data = noise_data(each.settings)
    runs = [Run(each, data, machine.place(data), machine) for _ in range(SIDE_BY_SIDE)]

    def advance_all() -> None:
        for run in runs:
            run.advance()

    seconds(advance_all, 8)
    return 1 / seconds(runs[0].advance, 300), len(runs) / seconds(advance_all, 300)


def race(machine: Machine, faces: Path | None, steps: int = 2_000, window: int = 100) -> dict[str, float]:
    """How soon `quick` reaches the baseline's reconstruction loss after `steps` on 3D Faces, at equal weights."""
    paper = icp_plan("faces3d", "paper")
    data = open_data(paper.settings, faces)
    plain = Plain(Run(paper, data, data, machine).stepper.learner, machine.device)
    batches, losses = plain.batches(data), []
    slow = steps * seconds(lambda: losses.append(plain.step(next(batches))), steps)
    goal = float(torch.stack(losses[-window:]).mean())

    quick = icp_plan("faces3d", "quick")
    weights = ("alpha", "beta", "gamma", "solver_weight", "full_weight_from")
    equal = replace(quick.settings, **{name: getattr(paper.settings, name) for name in weights})
    run = Run(replace(quick, settings=equal), data, machine.place(data), machine)
    start, found = time.perf_counter(), []
    with run.active():
        for step in range(run.settings.steps):
            found.append(float(run.stepper(step, run.batches[step])[run.stepper.names.index("synergy")]))
            if step >= window and statistics.mean(found[-window:]) <= goal:
                return {"goal": goal, "baseline": slow, "tuned": time.perf_counter() - start, "steps": step + 1}
    return {"goal": goal, "baseline": slow, "tuned": float("inf"), "steps": len(found)}

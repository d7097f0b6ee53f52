"""Training speed, data loading included: the library's step against the baseline's, in interleaved pairs."""

import statistics
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from icp.base.images import Preprocessing
from icp.config.schema import TrainConfig
from icp.data.dataset import Contents, Dataset
from icp.training.machine import Machine
from icp.training.planning import Plan, plan_unsaved
from icp.training.run import Run
from icp.training.run_data import open_data

from .plain import Plain

# Name -> recipe, and the preset whose step is timed against the baseline on the paper's networks.
CASES = {
    "paper, 64 px": ("faces3d", "paper"),
    "quick, 64 px": ("faces3d", "quick"),
    "paper, ResNet20": ("cifar10", "paper"),
    "paper, 128 px": ("celeba", "paper"),
    "base, 128 px, half the batch": ("celeba", "base"),
}
PAIRS = 5


def icp_plan(recipe: str, preset: Any, **options: Any) -> Plan:
    return plan_unsaved(recipe, {"method": "icp", "preset": preset, **options})[0]


def noise_data(settings: TrainConfig, count: int = 2048) -> Dataset:
    """A step takes as long on noise as on photographs, and noise needs no download."""
    random, size = np.random.default_rng(0), settings.image_size
    pixels = random.integers(0, 256, (count, size, size, settings.channels), np.uint8)
    contents = Contents("noise", "", np.zeros(count, int), random.integers(0, 10, count), list("0123456789"))
    return Dataset("folder", Preprocessing(size, settings.channels), pixels, contents, "")


def seconds(work: Callable[[], object], repeats: int = 1, clock: Callable[[], float] = time.perf_counter) -> float:
    wait = torch.cuda.synchronize if torch.cuda.is_initialized() else lambda: None
    wait()
    start = clock()
    for _ in range(repeats):
        work()
    wait()
    return (clock() - start) / repeats


def compare(recipe: str, preset: str, machine: Machine) -> dict[str, float]:
    """Median seconds a step of each, the median of the pairs' ratios, and the tuned step's FLOP/s."""
    paper = icp_plan(recipe, "paper")
    data = noise_data(paper.config)
    plain = Plain(Run(paper, data, machine).learner, machine.device)
    batches = plain.batches(data)
    run = Run(icp_plan(recipe, preset), data, machine)
    without_kernels = patch("icp.networks.convolutions.kernels_for", return_value=None)  # which torch cannot count
    with without_kernels, FlopCounterMode(display=False) as counter:
        run.advance()
    works: list[Callable[[], object]] = [lambda: plain.step(next(batches)), run.advance]
    for work in works:
        seconds(work, 8 if machine.graphs else 1)
    repeats = [max(1, round(0.4 / seconds(work))) for work in works]
    # On one thread, CPU time leaves out what other programs take.
    one_thread = machine.device.type == "cpu" and torch.get_num_threads() == 1
    clock = time.process_time if one_thread else time.perf_counter
    pairs = [[seconds(work, count, clock) for work, count in zip(works, repeats, strict=True)] for _ in range(PAIRS)]
    slow, fast = map(statistics.median, zip(*pairs, strict=True))
    ratio = statistics.median(first / second for first, second in pairs)
    return {"baseline": slow, "tuned": fast, "ratio": ratio, "flops": counter.get_total_flops() / fast}


def race(machine: Machine, faces: Path | None, steps: int = 2_000, window: int = 100) -> dict[str, float]:
    """How soon `quick` reaches the baseline's reconstruction loss after `steps` on 3D Faces, at equal weights."""
    paper = icp_plan("faces3d", "paper")
    data = open_data(paper.config, faces)
    plain = Plain(Run(paper, data, machine).learner, machine.device)
    batches, losses = plain.batches(data), []
    slow = steps * seconds(lambda: losses.append(plain.step(next(batches))), steps)
    goal = float(torch.stack(losses[-window:]).mean())

    quick = icp_plan("faces3d", "quick")
    weights = ("alpha", "beta", "gamma", "solver_weight", "full_weight_after")
    equal = replace(quick.config, **{name: getattr(paper.config, name) for name in weights})
    run = Run(replace(quick, config=equal), data, machine)
    start, found = time.perf_counter(), []
    for step in range(run.config.steps):
        run.advance()
        found.append(run.flush()["synergy"])
        if step >= window and statistics.mean(found[-window:]) <= goal:
            return {"goal": goal, "baseline": slow, "tuned": time.perf_counter() - start, "steps": step + 1}
    return {"goal": goal, "baseline": slow, "tuned": float("inf"), "steps": len(found)}

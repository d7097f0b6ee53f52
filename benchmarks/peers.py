"""How soon this library matches the β-VAE of pythae and of disent on 3D Faces. It needs `pip install -e ".[peers]"`.

A peer trains for a fixed time, through its own trainer and with its own defaults. This library's β-VAE then
trains for more and more steps, until its validation MSE and MIG are both as good. Scoring is not timed on either side.
"""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils import data as loading

import icp
from icp.training.machine import Machine
from icp.training.planning import plan_unsaved
from icp.training.run import Run
from icp.training.run_data import open_data

from .steps import seconds

BUDGETS = (50, 70, 100, 140, 200, 280, 340, 400, 560, 800, 1100, 1600, 2200, 3200, 4500, 6400, 10_000)
BETAS = (4.0, 1.0)  # this library's default, and pythae's
SHAPE = (1, 64, 64)

Answer = Callable[[Tensor], tuple[Tensor, Tensor, Tensor]]  # images -> means, standard deviations and pictures


class Result(NamedTuple):
    seconds: float
    steps: int
    mse: float
    mig: float


class Items(loading.Dataset):
    def __init__(self, data: icp.data.Dataset, wrap: Callable[[Tensor], Any]) -> None:
        self.pixels, self.wrap = data.batch(data.splits["train"]), wrap

    def __len__(self) -> int:
        return len(self.pixels)

    def __getitem__(self, index: int) -> Any:
        return self.wrap(self.pixels[index] / 255)


class TimeIsUp(Exception):
    pass


def measure(machine: Machine, faces: Path | None, allowed: float) -> dict[str, tuple[Result, list[Result | None]]]:
    """For each peer: what it reached in `allowed` seconds, and for each of `BETAS` the first run that is as good."""
    data = open_data(plan_unsaved("faces3d", {})[0].config, faces)
    ours = cache(lambda beta, steps: _scored(data, *_ours(data, beta, steps, machine)))
    found = {}
    for name, train in (("pythae", _pythae), ("disent", _disent)):
        torch.manual_seed(0)
        goal = _scored(data, *train(data, allowed))
        found[name] = goal, [first_as_good(goal, (ours(beta, steps) for steps in BUDGETS)) for beta in BETAS]
    return found


def first_as_good(goal: Result, runs: Iterable[Result]) -> Result | None:
    in_time = takewhile(lambda run: run.seconds <= goal.seconds, runs)
    return next((run for run in in_time if run.mse <= goal.mse and run.mig >= goal.mig), None)


@torch.no_grad()
def _scored(data: icp.data.Dataset, took: float, steps: int, answer: Answer) -> Result:
    rows = data.splits["validation"]
    assert data.factors is not None
    images = data.batch(rows) / 255
    mean, std, drawn = (torch.cat(column) for column in zip(*map(answer, images.split(256)), strict=True))
    mig = icp.metrics.mig(mean, std, data.factors[rows][:, data.scored_factors])
    return Result(took, steps, float(icp.metrics.mse(images, drawn.clamp(0, 1)).mean()), mig)


def _ours(data: icp.data.Dataset, beta: float, steps: int, machine: Machine) -> tuple[float, int, Answer]:
    with TemporaryDirectory() as out:
        (each,) = plan_unsaved("faces3d", {"out": Path(out), "method": ("beta-vae",), "beta": (beta,), "steps": steps})
        run = Run(each, data, machine)
    took, model = steps * seconds(run.advance, steps), run.model.eval()
    return took, steps, lambda images: (*(found := model.posterior(images)), model.decode(found[0]))


def _pythae(data: icp.data.Dataset, allowed: float) -> tuple[float, int, Answer]:
    from pythae.data.datasets import DatasetOutput
    from pythae.models import BetaVAE, BetaVAEConfig
    from pythae.trainers import BaseTrainer, BaseTrainerConfig
    from pythae.trainers.training_callbacks import TrainingCallback

    model, times = BetaVAE(BetaVAEConfig(input_dim=SHAPE)), list[float]()

    class Clock(TrainingCallback):
        def on_train_step_end(self, *_: object, **__: object) -> None:
            times.append(time.perf_counter())
            if times[-1] - times[0] > allowed:
                raise TimeIsUp

    items = Items(data, lambda image: DatasetOutput(data=image))
    with TemporaryDirectory() as out, suppress(TimeIsUp):
        BaseTrainer(model, items, training_config=BaseTrainerConfig(output_dir=out), callbacks=[Clock()]).train()

    def answer(images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        found = model.cpu().eval().encoder(images)
        return found.embedding, (found.log_covariance / 2).exp(), model.decoder(found.embedding).reconstruction

    return times[-1] - times[0], len(times), answer


def _disent(data: icp.data.Dataset, allowed: float) -> tuple[float, int, Answer]:
    """Its networks, code and batch have no defaults, and are those of its README."""
    import lightning
    from disent.frameworks.vae import BetaVae
    from disent.model import AutoEncoder
    from disent.model.ae import DecoderConv64, EncoderConv64

    model = BetaVae(AutoEncoder(EncoderConv64(SHAPE, 10, z_multiplier=2), DecoderConv64(SHAPE, 10)), BetaVae.cfg())
    batches = loading.DataLoader(Items(data, lambda image: {"x_targ": (image,)}), 128, shuffle=True)
    quiet = dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False)
    trainer = lightning.Trainer(max_time={"seconds": round(allowed)}, devices=1, **quiet)  # type: ignore[arg-type]
    took = seconds(lambda: trainer.fit(model, batches))

    def answer(images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        posterior, _ = model.cpu().eval().encode_dists(images)
        return posterior.mean, posterior.stddev, model.decode(posterior.mean)

    return took, trainer.global_step, answer

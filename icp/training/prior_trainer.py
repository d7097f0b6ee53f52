"""The prior's trainer. Each of its networks keeps its last weights from before it began to overfit."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..config.settings import Optimisation
from ..prior.learning import Losses
from .checkpoint import PRIOR_STATE
from .machine import Machine, autocast
from .tracking import Logs
from .trainer import Diverged, Terms, Trainable, Trainer

MOST_CHECKS = 20
STEPS_BETWEEN_CHECKS = 25  # at least
OVERFITS = 1.02  # a network's validation loss over its lowest so far, from which earlier weights are kept


def prior_schedule(steps: int, seed: int) -> Optimisation:
    checks = min(MOST_CHECKS, max(1, steps // STEPS_BETWEEN_CHECKS))
    return Optimisation(
        steps=steps,
        optimiser="muon",
        lr=5e-3,
        weight_decay=0.05,
        schedule="linear",
        warm_up=50,
        checks=checks,
        seed=seed,
    )


class PriorLearner(Trainable):
    """`losses` draws its own batches. Each loss has the name of the network that it trains."""

    def __init__(self, losses: Losses) -> None:
        super().__init__()
        self.prior = losses.prior
        self.losses = losses

    def forward(self, generator: torch.Generator, precision: torch.dtype, *batch: Tensor) -> tuple[Tensor, Terms]:
        with autocast(generator.device, precision):
            terms = self.losses(generator)
        return torch.stack(list(terms.values())).sum(), terms


class PriorTrainer(Trainer):
    """`owner` says which model, data and length its state is for. Without `validation`, the last weights are kept."""

    learner: PriorLearner

    def __init__(
        self,
        training: Losses,
        validation: Losses | None,
        schedule: Optimisation,
        machine: Machine,
        folder: Path,
        owner: dict[str, Any],
        trackers: Sequence[str] = (),
    ) -> None:
        logs = Logs(folder, trackers, {"steps": schedule.steps, "seed": schedule.seed}, stage="prior")
        super().__init__("prior", PriorLearner(training), schedule, machine, folder / PRIOR_STATE, logs)
        self.validation = validation
        self.owner = owner
        self.kept = {name: each.clone() for name, each in training.prior.state_dict().items()}

    def batch(self, step: int) -> list[Tensor]:
        return []

    def identity(self) -> dict[str, Any]:
        return {"identity": self.owner}

    @torch.no_grad()
    def validate(self) -> dict[str, float]:
        scorer = PriorLearner(self.validation) if self.validation else self.learner
        seeds = range(min(8, 1 + self.schedule.steps // 100))
        batches = [scorer(self.generator.manual_seed(seed), self.machine.precision)[1] for seed in seeds]
        found = {network: float(torch.stack([each[network] for each in batches]).mean()) for network in batches[0]}
        for network, loss in found.items():
            if not math.isfinite(loss):
                raise self.diverged(f"the {network} term on validation data", self.progress.steps)
            lowest = min(loss, self.progress.lowest.get(network, loss))
            self.progress.lowest[network] = lowest
            if self.validation is None or loss <= OVERFITS * lowest + 1e-3:
                weights = self.learner.prior.get_submodule(network).state_dict(prefix=f"{network}.")
                self.kept |= {name: each.clone() for name, each in weights.items()}
        self.log({f"validation/{network}": loss for network, loss in found.items()})
        return found

    def diverged(self, what: str, step: int) -> Diverged:
        remedy = "Try --fp32, or go without a prior: --prior-steps 0."
        return Diverged(f"In the prior, {what} stopped being finite at step {step}. {remedy}")

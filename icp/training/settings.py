"""Everything that decides what a run learns. A folder resumes only under the settings that it began with."""

import json
import math
from dataclasses import asdict, dataclass
from typing import Any, Literal

from ..errors import UserError
from ..objective.parts import Estimator, Part

WARM_UP = 200  # steps, for the cosine schedule; a short run warms up for its first quarter
SMALLEST = {"steps": 1, "batch_size": 2, "checks": 1, "seed": 0, "alpha": 0, "beta": 0, "gamma": 0, "noise": 0}


@dataclass(frozen=True)
class Settings:
    recipe: str
    preset: str
    method: str
    seed: int
    parts: tuple[Part, ...]
    competition: bool
    steps: int

    task: Literal["reconstruct", "classify"] = "reconstruct"
    backbone: str = "lean"
    image_size: int = 64
    channels: int = 3
    crop: float | None = 1.0
    likelihood: Literal["squared", "bernoulli"] = "squared"

    alpha: float = 1.0
    beta: float = 1.0
    gamma: float = 1.0
    kl_weight: float = 1.0
    solver_weight: float = 1.0
    full_weight_from: int | None = None  # the step at which the solvers' weight becomes 1
    infomax: Estimator = "js"
    smoothing: float = 0.0
    labelled_fraction: float = 1.0

    batch_size: int = 64  # over all processes
    optimiser: Literal["adam", "sgd", "muon"] = "adam"
    lr: float = 1e-3
    weight_decay: float = 0.0
    schedule: Literal["cosine", "steps"] = "cosine"
    drops: tuple[int, ...] = ()  # the steps at which the `steps` schedule divides the rate by ten

    mirror: bool = False
    shift: float = 0.0  # as a share of the side
    rotate: float = 0.0  # degrees
    erase: float = 0.0  # side of a blanked square, as a share of the image's
    noise: float = 0.0

    checks: int = 10  # how often validation data is scored
    half_weights: bool = False

    def __post_init__(self) -> None:
        for name, least in (SMALLEST | {"kl_weight": 0, "solver_weight": 0}).items():
            if not least <= getattr(self, name) < math.inf:
                raise UserError(f"{flag(name)} must be {least} or more, not {getattr(self, name)}.")
        if not 0 < self.lr < math.inf:
            raise UserError(f"--lr must be above 0, not {self.lr}.")
        if not 0 < self.labelled_fraction <= 1:
            raise UserError(f"--labelled-fraction must be above 0 and at most 1, not {self.labelled_fraction}.")
        if self.labelled_fraction < 1 and self.task != "classify":
            raise UserError("--labelled-fraction is for classifiers; reconstruction uses no labels. Leave it out.")

    def rate(self, step: int) -> float:
        """The learning rate of step `step`, counted from 0."""
        if self.schedule == "steps":
            return self.lr * 0.1 ** sum(step >= drop for drop in self.drops)
        warm = min(1.0, (step + 1) / min(WARM_UP, self.steps / 4))
        return self.lr * warm * (1 + math.cos(math.pi * step / self.steps)) / 2

    def weight(self, step: int) -> float:
        """w, the solvers' weight."""
        return 1.0 if self.full_weight_from is not None and step >= self.full_weight_from else self.solver_weight

    def is_check(self, steps_done: int) -> bool:
        return steps_done * self.checks // self.steps > (steps_done - 1) * self.checks // self.steps

    def to_json(self) -> dict[str, Any]:
        return json.loads(json.dumps(asdict(self)))


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")

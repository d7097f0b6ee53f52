"""Everything that decides what a run learns. A folder resumes only under the settings that it began with."""

import json
import math
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal

from ..base.errors import UserError, check_number
from ..objective.parts import Estimator, Part

WARM_UP = 200  # steps, or a short run's first quarter; the `steps` schedule has none
DECAYING = 0.6  # the last share of the steps, over which the linear schedule falls to 0
COUNTS = {"steps": 1, "batch_size": 2, "checks": 1}  # and the least of each
WEIGHTS = ("lr", "alpha", "beta", "gamma", "noise", "kl_weight", "solver_weight", "perceptual", "labelled_fraction")


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """The settings that a preset chooses. A new one needs a default that means what runs did before it existed."""

    steps: int
    task: Literal["reconstruct", "classify"] = "reconstruct"
    backbone: str = "lean"
    freeze: bool = False  # whether a pretrained backbone stays as it is
    image_size: int = 64
    channels: int = 3
    crop: float | None = 1.0
    fit: Literal["crop", "pad", "stretch"] = "crop"
    pixel_range: tuple[float, float] | None = None
    likelihood: Literal["squared", "bernoulli"] = "squared"
    focus: bool = False  # whether the losses favour the middle of an aligned face

    alpha: float = 1.0
    beta: float = 1.0
    gamma: float = 1.0
    kl_weight: float = 1.0
    solver_weight: float = 1.0
    full_weight_from: int | None = None  # the step at which the solvers' weight becomes 1
    infomax: Estimator = "js"
    smoothing: float = 0.0
    labelled_fraction: float = 1.0
    perceptual: float = 0.0
    teaching: float = 0.0  # the weight of the taught edits

    batch_size: int = 64  # over all processes
    optimiser: Literal["adam", "sgd", "muon"] = "adam"
    lr: float = 1e-3
    weight_decay: float = 0.0
    schedule: Literal["cosine", "steps", "linear"] = "cosine"
    drops: tuple[int, ...] = ()  # the steps at which the `steps` schedule divides the rate by ten

    mirror: bool = False
    shift: float = 0.0  # as a share of the side
    rotate: float = 0.0  # degrees
    erase: float = 0.0  # side of a blanked square, as a share of the image's
    noise: float = 0.0

    checks: int = 10  # how often validation data is scored
    half_weights: bool = False
    detailed_examples: bool = False


@dataclass(frozen=True, kw_only=True)
class Settings(Tuning):
    recipe: str
    preset: str
    method: str
    seed: int
    parts: tuple[Part, ...]
    competition: bool
    detail: int = 0  # how many of the code's last numbers are a detail map

    def __post_init__(self) -> None:
        for name, least in COUNTS.items():
            check_number(flag(name), getattr(self, name), least, whole=True)
        for name in WEIGHTS:
            check_number(flag(name), getattr(self, name), 0)
        check_number("--seed", self.seed, 0, 2**64 - 1, whole=True)
        if not self.lr:
            raise UserError(f"--lr must be above 0, not {self.lr}.")
        if not 0 < self.labelled_fraction <= 1:
            raise UserError(f"--labelled-fraction must be above 0 and at most 1, not {self.labelled_fraction}.")
        if self.labelled_fraction < 1 and not self.labelled:
            raise UserError("--labelled-fraction is for classifiers; reconstruction uses no labels. Leave it out.")
        if self.freeze and not self.from_hub:
            raise UserError(
                "--freeze is for classifying on a pretrained backbone. Use it with cifar10, cifar100 or "
                "`folder --classify`, and with no --backbone or one from the Hub, such as timm/resnet18.a1_in1k."
            )
        if self.perceptual and (self.labelled or self.likelihood != "squared"):
            raise UserError(
                "--perceptual is for reconstructing photos, with the celeba or folder recipe. Leave it out."
            )

    @property
    def labelled(self) -> bool:
        """Whether the run learns from the data's classes."""
        return self.task == "classify"

    @property
    def rewards_correlation(self) -> bool:
        """Whether total correlation, whose weight is β less `kl_weight`, would be rewarded."""
        return self.beta < self.kl_weight and any(part.constraint == "bottleneck-tc" for part in self.parts)

    @property
    def from_hub(self) -> bool:
        """Whether `backbone` names a pretrained trunk."""
        return self.labelled and "/" in self.backbone

    def rate(self, step: int) -> float:
        """The learning rate of step `step`, counted from 0."""
        if self.schedule == "steps":
            return self.lr * 0.1 ** sum(step >= drop for drop in self.drops)
        warm = min(1.0, (step + 1) / min(WARM_UP, self.steps / 4))
        if self.schedule == "linear":
            return self.lr * warm * min(1.0, (1 - step / self.steps) / DECAYING)
        return self.lr * warm * (1 + math.cos(math.pi * step / self.steps)) / 2

    def weight(self, step: int) -> float:
        """w, the solvers' weight."""
        return 1.0 if self.full_weight_from is not None and step >= self.full_weight_from else self.solver_weight

    def is_check(self, steps_done: int) -> bool:
        return steps_done * self.checks // self.steps > (steps_done - 1) * self.checks // self.steps

    def to_json(self) -> dict[str, Any]:
        return json.loads(json.dumps(asdict(self)))

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Settings":
        """A setting that an older release did not write takes its default."""
        values = {field.name: saved[field.name] for field in fields(cls) if field.name in saved}
        values["parts"] = tuple(Part(**part) for part in saved["parts"])
        values["drops"] = tuple(saved["drops"])
        values["pixel_range"] = tuple(saved["pixel_range"]) if saved.get("pixel_range") else None
        return cls(**values)

    def differences(self, other: "Settings") -> list[str]:
        """The names of the settings that are not the same in both."""
        return [field.name for field in fields(self) if getattr(self, field.name) != getattr(other, field.name)]

    def shown(self, name: str) -> str:
        """One setting's value, for people."""
        if name == "parts":
            return " + ".join(f"{part.name} {part.width} {part.constraint}" for part in self.parts)
        value = getattr(self, name)
        return str(list(value) if isinstance(value, tuple) else value)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")

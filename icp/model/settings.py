"""Everything that decides what a run learns. A folder resumes only under the settings that it began with."""

import json
import math
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Literal, get_args, get_origin

from ..base.errors import UserError, check_number
from ..objective.parts import Estimator, Part

WARM_UP = 200  # steps, or a short run's first quarter; the `steps` schedule has none
DECAYING = 0.6  # the last share of the steps, over which the linear schedule falls to 0
COUNTS = {"steps": 1, "batch_size": 2, "checks": 1}  # and the least of each
WEIGHTS: tuple[str, ...] = (
    "lr",
    "alpha",
    "beta",
    "gamma",
    "noise",
    "kl_weight",
    "solver_weight",
    "perceptual",
    "labelled_fraction",
)
WEIGHTS += ("weight_decay", "teaching")
SHARES = {"smoothing": 1, "shift": 1, "erase": 1, "rotate": 180}  # and the most of each
RESTART = 0.5  # an extension's peak rate, as a share of the first stage's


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
    earlier: tuple[int, ...] = ()  # the steps at which the run ended before each `--extend`
    start: str = ""  # a checksum of the model that it started from
    encoder: str = ""  # these two are as in `Architecture`
    decoder: str = ""

    def __post_init__(self) -> None:
        for name, least in COUNTS.items():
            check_number(flag(name), getattr(self, name), least, whole=True)
        for name in WEIGHTS:
            check_number(flag(name), getattr(self, name), 0)
        self._check_the_rest()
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

    def _check_the_rest(self) -> None:
        """The settings that only a config can give."""
        for each in fields(Tuning):
            value, choices = getattr(self, each.name), get_args(each.type) if get_origin(each.type) is Literal else ()
            if choices and value not in choices:
                raise UserError(f"{each.name} cannot be {value!r}. Use one of {', '.join(choices)}.")
            if each.type is bool and not isinstance(value, bool):
                raise UserError(f"{each.name} must be true or false, not {value!r}.")
        for name, most in SHARES.items():
            check_number(name, getattr(self, name), 0, most)
        if not isinstance(self.drops, tuple):
            raise UserError(f"drops must be a list of steps, not {self.drops!r}.")
        for step in self.drops:
            check_number("Each of drops", step, 0, whole=True)
        check_number("full_weight_from", 0 if self.full_weight_from is None else self.full_weight_from, 0, whole=True)
        if self.freeze and self.from_hub and (self.mirror or self.shift or self.rotate or self.erase or self.encoder):
            raise UserError(
                "A frozen trunk's features are computed once, so it takes no augmentation or other encoder."
            )
        if self.backbone == "sharp" and (self.encoder or self.decoder):
            raise UserError("The sharp networks cannot be mixed with others. Use --preset quick.")

    @property
    def stages(self) -> tuple[int, ...]:
        """The last step of the run, and before it those of the shorter runs that it extends."""
        return (*self.earlier, self.steps)

    @property
    def first_steps(self) -> int:
        """Phases are shares of these, so that extending a run does not move them."""
        return self.stages[0]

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
        """The learning rate of step `step`, counted from 0. An extension warms up again, to half as high."""
        if self.schedule == "steps":
            return self.lr * 0.1 ** sum(step >= drop for drop in self.drops)
        begin, length = self._stage(step)
        step, peak = step - begin, self.lr * (RESTART if begin else 1)
        warm = min(1.0, (step + 1) / min(WARM_UP, length / 4))
        if self.schedule == "linear":
            return peak * warm * min(1.0, (1 - step / length) / DECAYING)
        return peak * warm * (1 + math.cos(math.pi * step / length)) / 2

    def _stage(self, step: int) -> tuple[int, int]:
        """The first step and the length of the stage that holds `step`."""
        begin = max((end for end in self.earlier if end <= step), default=0)
        return begin, min(end for end in self.stages if end > begin) - begin

    def weight(self, step: int) -> float:
        """w, the solvers' weight."""
        return 1.0 if self.full_weight_from is not None and step >= self.full_weight_from else self.solver_weight

    def is_check(self, steps_done: int) -> bool:
        begin, length = self._stage(steps_done - 1)
        done = steps_done - begin
        return done * self.checks // length > (done - 1) * self.checks // length

    def extends(self, other: "Settings") -> bool:
        return self.earlier == other.stages and replace(self, steps=other.steps, earlier=other.earlier) == other

    def to_json(self) -> dict[str, Any]:
        return json.loads(json.dumps(asdict(self)))

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Settings":
        """A setting that an older release did not write takes its default."""
        values = {field.name: saved[field.name] for field in fields(cls) if field.name in saved}
        values["parts"] = tuple(Part(**part) for part in saved["parts"])
        values["drops"], values["earlier"] = tuple(saved["drops"]), tuple(saved.get("earlier", ()))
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

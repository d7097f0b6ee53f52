"""Everything that decides what a run learns. A folder resumes only under the settings that it began with."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Literal, get_args, get_origin

from ..base.errors import UserError, check_number
from ..objective.parts import Correlation, Estimator, Part, PretextName, SemiName, TaskName

Optimiser = Literal["adam", "sgd", "muon"]
WARM_UP = 200  # steps, or a short run's first quarter; the `steps` schedule has none
DECAYING = 0.6  # the last share of the steps, over which the linear schedule falls to 0
COUNTS = {"steps": 1, "batch_size": 2, "checks": 1}  # and the least of each
WEIGHTS: tuple[str, ...] = ("lr", "alpha", "beta", "gamma", "noise", "kl_weight", "solver_weight", "perceptual")
WEIGHTS += ("labelled_fraction", "weight_decay", "teaching", "semi_weight", "information", "capacity")
SHARES = {"smoothing": 1, "shift": 1, "erase": 1, "rotate": 180, "mask": 1, "parting": 1, "labelled_share": 1}  # maxima
RISING = 0.8  # the share of the steps over which the capacity grows
RESTART = 0.5  # an extension's peak rate, as a share of the first stage's


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """The settings that a preset chooses. A new one's default, or `_before`, means what runs did before it existed."""

    steps: int
    task: TaskName = "reconstruct"
    pretext: PretextName | None = None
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
    correlation: Correlation = "moments"  # how total correlation is estimated
    information: float = 0.0  # a `bottleneck-tc` part's cost for what each dimension keeps, as a share of β
    squeeze: tuple[float, ...] = ()  # what multiplies the bottleneck's weights, at even intervals from start to end
    capacity: float = 25.0  # nats, for annealed-vae
    parting: float = 0.0  # the share of the steps after which y joins, to hold what z cannot predict; 0 for the game
    solver_weight: float = 1.0
    full_weight_from: int | None = None  # the step at which the solvers' weight becomes 1
    infomax: Estimator = "js"
    smoothing: float = 0.0
    labelled_fraction: float = 1.0
    labelled_share: float = 0.25  # the least share of a batch that has labels, where some training images have none
    semi: SemiName | None = None
    semi_weight: float = 1.0
    perceptual: float = 0.0
    teaching: float = 0.0  # the weight of the taught edits

    batch_size: int = 64  # over all processes
    optimiser: Optimiser = "adam"
    lr: float = 1e-3
    weight_decay: float = 0.0
    schedule: Literal["cosine", "steps", "linear"] = "cosine"
    drops: tuple[int, ...] = ()  # the steps at which the `steps` schedule divides the rate by ten

    mirror: bool = False
    shift: float = 0.0  # as a share of the side
    rotate: float = 0.0  # degrees
    erase: float = 0.0  # side of a blanked square, as a share of the image's
    noise: float = 0.0
    view_scale: float = 1.0  # the side of a pretext's views, as a share of the image's, unless the encoder is borrowed
    mask: float = 0.0  # the share of the patches that are hidden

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
        self._check_the_task()
        check_number("--seed", self.seed, 0, 2**64 - 1, whole=True)
        if not self.lr:
            raise UserError(f"--lr must be above 0, not {self.lr}.")
        if not 0 < self.labelled_fraction <= 1:
            raise UserError(f"--labelled-fraction must be above 0 and at most 1, not {self.labelled_fraction}.")
        if self.freeze and not self.from_hub:
            raise UserError(
                "--freeze is for classifying on a pretrained backbone. Use it with cifar10, cifar100 or "
                "`folder --classify`, and with no --backbone or one from the Hub, such as timm/resnet18.a1_in1k."
            )
        if self.perceptual and (self.task != "reconstruct" or self.likelihood != "squared"):
            raise UserError(
                "--perceptual is for reconstructing photos, with the celeba or folder recipe. Leave it out."
            )

    def _check_the_task(self) -> None:
        """The settings that only one task has a use for."""
        if self.labelled_fraction < 1 and not self.labelled:
            raise UserError("--labelled-fraction is for classifiers; this task uses no labels. Leave it out.")
        for name, task in {"pretext": "embed", "semi": "classify", "mask": "reconstruct"}.items():
            if getattr(self, name) and self.task != task:
                raise UserError(f"{flag(name)} is for --task {task}, and this run would {self.task}. Change one.")
        if self.task == "embed" and not self.pretext:
            raise UserError(f"--task embed needs a --pretext: one of {', '.join(get_args(PretextName))}.")
        if not (isinstance(self.view_scale, int | float) and 0.5 <= self.view_scale <= 1):
            raise UserError(f"view_scale must be from 0.5 to 1, not {self.view_scale!r}.")
        if self.mask == 1:
            raise UserError("--mask must be below 1, or nothing of the picture is left to see.")

    def _check_the_rest(self) -> None:
        """The settings that only a config can give."""
        for each in fields(Tuning):
            value, choices = getattr(self, each.name), _choices(each.type)
            if choices and value not in choices and not (value is None and each.default is None):
                raise UserError(f"{each.name} cannot be {value!r}. Use one of {', '.join(choices)}.")
            if each.type is bool and not isinstance(value, bool):
                raise UserError(f"{each.name} must be true or false, not {value!r}.")
        for name, most in SHARES.items():
            check_number(name, getattr(self, name), 0, most)
        if not isinstance(self.drops, tuple):
            raise UserError(f"drops must be a list of steps, not {self.drops!r}.")
        for step in self.drops:
            check_number("Each of drops", step, 0, whole=True)
        if not (
            isinstance(self.squeeze, tuple) and all(isinstance(x, int | float) and 0 < x < 1e6 for x in self.squeeze)
        ):
            raise UserError(f"squeeze must be a list of numbers above 0, not {self.squeeze!r}.")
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

    def squeezing(self, step: int) -> float:
        """What multiplies the bottleneck's weights. It moves geometrically from each of `squeeze` to the next."""
        place = min(1, step / self.first_steps) * (len(self.squeeze) - 1)
        before, after = self.squeeze[math.floor(place)], self.squeeze[math.ceil(place)]
        return before * (after / before) ** (place % 1)

    def capacity_at(self, step: int) -> float:
        return self.capacity * min(1, step / (RISING * self.first_steps))

    @property
    def parted(self) -> bool:
        """Whether two parts take turns, in place of the paper's game."""
        return bool(self.parting and self.competition and len(self.parts) == 2 and not self.detail)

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
        given = {**_before(saved), **saved}
        values = {field.name: given[field.name] for field in fields(cls) if field.name in given}
        values["squeeze"] = tuple(saved.get("squeeze", ()))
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


def _before(saved: Mapping[str, Any]) -> dict[str, object]:
    """What a run did before these settings existed, where today's default would change its course."""
    correlated = any(part["constraint"] == "bottleneck-tc" for part in saved["parts"])
    found: dict[str, object] = {"correlation": "mixture"} if correlated else {}
    return found | ({"labelled_share": 0.0} if saved.get("labelled_fraction", 1) < 1 else {})


def _choices(kind: object) -> tuple[str, ...]:
    """The values of a Literal, which may be optional."""
    return next((get_args(each) for each in (kind, *get_args(kind)) if get_origin(each) is Literal), ())


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")

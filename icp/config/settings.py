"""Everything that decides what a run learns. A folder resumes only under the settings that it began with."""

import json
import math
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from ..base.errors import UserError
from ..compat.settings import implied
from ..objective.parts import Part
from ..objective.tasks import TASKS
from ..variants.registry import choose
from .groups import SETTINGS, Tuning
from .options import FLAGS

WARM_UP = 200  # steps, or a short run's first quarter; the `steps` schedule has none
DECAYING = 0.6  # the last share of the steps, over which the linear schedule falls to 0
RISING = 0.8  # the share of the steps over which the capacity grows
RESTART = 0.5  # an extension's peak rate, as a share of the first stage's


@dataclass(frozen=True, kw_only=True)
class Settings(Tuning):
    """The groups of `Tuning`, with what planning derives for one run."""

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
    terms: tuple[str, ...] = ()  # a mark for each of the user's own terms

    def __post_init__(self) -> None:
        for each in (*SETTINGS.values(), FLAGS["seed"]):
            each.check(getattr(self, each.name))
        for each in (each for each in SETTINGS.values() if each.task):
            changed = getattr(self, each.name) != each.default
            if changed and self.task != each.task:
                raise UserError(f"{each.shown} is for --task {each.task}, and this run would {self.task}. Change one.")
            if each.required and not changed and self.task == each.task:
                raise UserError(f"--task {each.task} needs a {each.shown}: one of {', '.join(each.choices)}.")
        self._check_together()

    def _check_together(self) -> None:
        """Settings that are each within their limits, but rule one another out."""
        if self.freeze and not self.from_hub:
            raise UserError(
                "--freeze is for classifying on a pretrained backbone. Use it with cifar10, cifar100 or "
                "`folder --classify`, and with no --backbone or one from the Hub, such as timm/resnet18.a1_in1k."
            )
        if self.freeze and (self.mirror or self.shift or self.rotate or self.erase or self.encoder):
            raise UserError(
                "A frozen trunk's features are computed once, so it takes no augmentation or other encoder."
            )
        if self.perceptual and self.likelihood != "squared":
            raise UserError(
                "--perceptual is for reconstructing photos, with the celeba or folder recipe. Leave it out."
            )

    @property
    def variant(self) -> str:
        """The name of the variant that these settings call for."""
        return choose(vars(self))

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
        return TASKS[self.task].labelled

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

    def squeezing(self, step: int) -> float:
        """What multiplies the bottleneck's weights. It moves geometrically from each of `squeeze` to the next."""
        place = min(1, step / self.first_steps) * (len(self.squeeze) - 1)
        before, after = self.squeeze[math.floor(place)], self.squeeze[math.ceil(place)]
        return before * (after / before) ** (place % 1)

    def capacity_at(self, step: int) -> float:
        return self.capacity * min(1, step / (RISING * self.first_steps))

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
        given = {**implied(saved), **saved}
        values: dict[str, Any] = {field.name: given[field.name] for field in fields(cls) if field.name in given}
        values = {name: tuple(value) if isinstance(value, list) else value for name, value in values.items()}
        values["parts"] = tuple(Part(**part) for part in saved["parts"])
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

"""`TrainConfig`: all that decides what one run learns."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

from ..base.errors import UserError
from ..base.setting import declared, setting
from ..objective.methods import METHODS, is_debiased, stays_standard
from ..objective.parts import Part, parse_parts
from . import settings as groups

TWO_STAGE_NETWORKS = ("gated", "sharp")  # the backbones that have a detail map
RISING = 0.8  # the share of the steps over which AnnealedVAE's capacity grows
FEWEST_PRIOR_STEPS = 25  # unless others are asked for. A shorter run has no codes worth learning.
MOST_PRIOR_STEPS = 20_000


@dataclass(frozen=True, kw_only=True)
class TrainConfig(
    groups.Optimisation,
    groups.Images,
    groups.Networks,
    groups.Target,
    groups.LossWeights,
    groups.Compression,
    groups.Labels,
    groups.Augmentation,
    groups.DetailMap,
    groups.Finishing,
):
    """The groups of settings joined, with what tells this run from others. It refuses a wrong value as it is made."""

    recipe: str = setting("", "The data set.", derived=True)
    preset: str = setting("", "The preset that gave the defaults.", derived=True)
    method: str = setting("icp", "A key of `METHODS`, or the name of the user's own parts.", derived=True)
    own_parts: tuple[Part, ...] = setting((), "The user's, in place of a method's.", derived=True, parser=parse_parts)
    start: str = setting("", "A checksum of the model that it started from.", derived=True)
    encoder: str = setting("", "As in `Architecture`.", derived=True)
    decoder: str = setting("", "As in `Architecture`.", derived=True)
    terms: tuple[str, ...] = setting((), "A mark for each of the user's own terms.", derived=True)
    unrecorded: tuple[str, ...] = setting((), "Settings whose values here were only inferred.", derived=True)

    def __post_init__(self) -> None:
        for each in SETTINGS.values():
            value = each.parse(getattr(self, each.name))
            object.__setattr__(self, each.name, value)
            if each.task not in (None, self.task) and value != each.default:
                raise UserError(f"{each.shown} is for --task {each.task}, and this run would {self.task}. Change one.")
        self._check_together()

    def _check_together(self) -> None:
        """Settings that are each within their limits, but rule one another out."""
        if not self.own_parts and self.method not in METHODS:
            raise UserError(f"There is no method {self.method!r}. Use one of {', '.join(METHODS)}.")
        if self.task == "embed" and not self.pretext:
            raise UserError(f"--task embed needs a --pretext: one of {', '.join(SETTINGS['pretext'].choices)}.")
        if self.freeze and not self.from_hub:
            raise UserError(
                "--freeze is for classifying on a pretrained backbone. Use it with cifar10, cifar100 or "
                "`folder --classify`, and with no --backbone or one from the Hub, such as timm/resnet18.a1_in1k."
            )
        if is_debiased(self.method) and not self.freeze:
            raise UserError(f"{self.method} classifies on a frozen trunk. Add --freeze, and --classify for a folder.")
        if self.freeze and (self.mirror or self.shift or self.rotate or self.erase or self.encoder):
            raise UserError(
                "A frozen trunk's features are computed once, so it takes no augmentation or other encoder."
            )
        if self.perceptual and self.likelihood != "squared":
            raise UserError(
                "--perceptual is for reconstructing photos, with the celeba or folder recipe. Leave it out."
            )
        if self.backbone in TWO_STAGE_NETWORKS and (self.encoder or self.decoder):
            raise UserError(f"The {self.backbone} networks cannot be mixed with others. Use --preset quick.")

    @property
    def parts(self) -> tuple[Part, ...]:
        return self.own_parts or METHODS[self.method].parts(self.z_width, self.y_width)

    @property
    def competition(self) -> bool:
        """Whether each part must also solve the task alone."""
        if self.own_parts:
            return len(self.own_parts) > 1
        return METHODS[self.method].competition

    @property
    def detail(self) -> int:
        """How many of the code's last numbers are a detail map."""
        if self.own_parts or stays_standard(self.method) or not METHODS[self.method].full_width:
            return 0
        borrowed_network = self.encoder.partition(":")[2]
        if self.backbone in TWO_STAGE_NETWORKS or borrowed_network in TWO_STAGE_NETWORKS:
            return self.y_width
        return 0

    @property
    def can_part(self) -> bool:
        """Whether `parting` would make its two parts take turns."""
        return self.competition and len(self.parts) == 2 and not self.detail and not stays_standard(self.method)

    @property
    def variant(self) -> str:
        if self.detail:
            return "residual"
        if self.parting and self.can_part:
            return "sequential"
        return "standard"

    @property
    def labelled(self) -> bool:
        """Whether the run learns from the data's classes."""
        return self.task == "classify"

    @property
    def draws(self) -> bool:
        return self.task == "reconstruct"

    @property
    def from_hub(self) -> bool:
        """Whether `backbone` names a pretrained trunk."""
        return self.labelled and "/" in self.backbone

    @property
    def prior_length(self) -> int:
        """The steps of its prior, if its data gives it one."""
        if not self.draws:
            return 0
        if self.prior_steps is not None:
            return self.prior_steps
        if self.steps < FEWEST_PRIOR_STEPS:
            return 0
        return min(self.steps, MOST_PRIOR_STEPS)

    @property
    def full_weight_step(self) -> int | None:
        """The step from which the solvers' weight is 1, if there is one."""
        if self.full_weight_from is None and self.full_weight_after:
            return round(self.full_weight_after * self.first_steps)
        return self.full_weight_from

    def weight(self, step: int) -> float:
        """w, the weight of synergy and solo."""
        if self.full_weight_step is not None and step >= self.full_weight_step:
            return 1.0
        return self.solver_weight

    def squeezing(self, step: int) -> float:
        """What multiplies the bottleneck's weights. It moves geometrically from each of `squeeze` to the next."""
        place = min(1, step / self.first_steps) * (len(self.squeeze) - 1)
        before = self.squeeze[math.floor(place)]
        after = self.squeeze[math.ceil(place)]
        return before * (after / before) ** (place % 1)

    def capacity_at(self, step: int) -> float:
        return self.capacity * min(1, step / (RISING * self.first_steps))

    def to_json(self) -> dict[str, Any]:
        """The `training` record of config.json. It spells out the parts, whether or not they are the user's own."""
        record = asdict(self)
        del record["own_parts"]
        record["parts"] = [asdict(part) for part in self.parts]
        return json.loads(json.dumps(record))

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> "TrainConfig":
        values = {field.name: record[field.name] for field in fields(cls) if field.name in record}
        if record["method"] not in METHODS:
            values["own_parts"] = record["parts"]
        return cls(**values)

    def differences(self, other: "TrainConfig") -> list[str]:
        """The names of the settings that are not the same in both."""
        return [name for name in SETTINGS if getattr(self, name) != getattr(other, name)]

    def shown(self, name: str) -> str:
        """One setting's value, for people."""
        if name in ("parts", "own_parts"):
            return " + ".join(f"{part.name} {part.width} {part.constraint}" for part in self.parts)
        value = getattr(self, name)
        return str(list(value) if isinstance(value, tuple) else value)


SETTINGS = declared(TrainConfig)

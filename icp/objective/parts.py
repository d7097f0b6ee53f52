"""What a representation is made of: named parts, each with a width and a constraint."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, get_args

from ..base.errors import UserError
from ..base.setting import check_keys

Constraint = Literal["none", "bottleneck", "bottleneck-tc", "infomax"]
Estimator = Literal["js", "infonce", "vicreg"]
Correlation = Literal["moments", "mixture"]
Discriminator = Literal["small", "published"]
TaskName = Literal["reconstruct", "classify", "embed"]
PretextName = Literal["simclr", "moco", "simsiam", "byol", "swav", "vicreg"]
SemiName = Literal["entropy", "pseudo-label", "fixmatch"]
JOINT = "joint"


@dataclass(frozen=True)
class Part:
    """`width` dimensions of the representation.

    A `bottleneck` part is Gaussian and pays for its KL. A `bottleneck-tc` part pays mostly for its total
    correlation. An `infomax` part is deterministic and is pushed to describe the image. A `none` part is free.
    """

    name: str
    width: int
    constraint: Constraint = "none"

    def __post_init__(self) -> None:
        if (
            not (isinstance(self.name, str) and re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,31}", self.name))
            or self.name == JOINT
        ):
            raise UserError(f"A part cannot be named {self.name!r}. Use letters, digits and _, and not {JOINT!r}.")
        if type(self.width) is not int or not 1 <= self.width <= 10**9:
            raise UserError(f"Part {self.name} has width {self.width!r}. Give it a whole number from 1 to a billion.")
        if self.constraint not in get_args(Constraint):
            raise UserError(f"Unknown constraint {self.constraint!r}. Use one of {', '.join(get_args(Constraint))}.")

    @property
    def stochastic(self) -> bool:
        return self.constraint.startswith("bottleneck")

    @property
    def features(self) -> int:
        """How many numbers the encoder gives for this part: the mean, then a log-variance if it is stochastic."""
        return self.width * (2 if self.stochastic else 1)


def check_parts(parts: Sequence[Part]) -> None:
    if not isinstance(parts, Sequence) or not all(isinstance(part, Part) for part in parts):
        raise UserError(f"The parts must be a list of icp.Part, not {parts!r}.")
    names = [part.name for part in parts]
    if not names or len(set(names)) < len(names):
        raise UserError(f"A representation needs at least one part, each with its own name, but has {names}.")


def parse_parts(given: Any, allow_none: bool = True) -> tuple[Part, ...]:
    """From a list of parts, or of the tables that a config writes them as."""
    if not isinstance(given, Sequence) or isinstance(given, str):
        raise UserError(f"The parts must be a list, not {given!r}.")
    parts = tuple(map(_parse_part, given))
    if parts or not allow_none:
        check_parts(parts)
    return parts


def _parse_part(given: Any) -> Part:
    if isinstance(given, Part):
        return given
    if isinstance(given, Mapping):
        check_keys(given, [each.name for each in fields(Part)])
        if {"name", "width"} <= given.keys():
            return Part(**given)
    raise UserError("Each of the parts is an icp.Part, or a table with a name, a width and perhaps a constraint.")

"""Declaring a setting once: its type, default, help and limits. Flags, config keys and checks all follow from that.

@dataclass(frozen=True, kw_only=True)
class Optimisation:
    lr: float = setting(1e-3, "Peak learning rate.", above=True, flag=True)
"""

import difflib
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from .errors import LARGEST, UserError, check_number


@dataclass(frozen=True, kw_only=True)
class Setting:
    """One row of the table of settings. A number, or each number of a list, lies from `least` to `most`."""

    help: str
    least: float = 0
    most: float = LARGEST
    above: bool = False  # whether `least` itself is refused
    below: bool = False  # whether `most` itself is refused
    validate: Callable[[Any], object] | None = None  # takes the place of the checks that follow from the type
    flag: bool = False  # whether it is a flag and a keyword of `icp.train`, as well as a key of a config
    several: bool = False  # whether the flag takes several values
    sweep: int = 0  # if several values make a sweep, its place in the name of the sweep's folder, from 1
    task: str | None = None  # the only task that has a use for it. Any other refuses all but the default.
    required: bool = False  # whether that task cannot do without it

    # `declared` reads these from the group.
    name: str = ""
    kind: Any = None  # the type, less any `| None`
    default: Any = None
    optional: bool = False
    group: type = object

    @property
    def shown(self) -> str:
        """Its name as a user would write it."""
        return flag(self.name) if self.flag else self.name

    @property
    def choices(self) -> tuple[Any, ...]:
        return get_args(self.kind) if get_origin(self.kind) is Literal else ()

    def check(self, value: Any) -> None:
        """Refuse one value that is of another type, or past the limits."""
        if value is None and self.optional:
            return
        if self.validate:
            self.validate(value)
        elif get_origin(self.kind) is not tuple:
            self._check_one(self.shown, self.kind, value)
        elif not isinstance(value, tuple):
            raise UserError(f"{self.shown} must be a list of numbers, not {value!r}.")
        else:
            for each in value:
                self._check_one(f"Each of {self.shown}", get_args(self.kind)[0], each)

    def _check_one(self, name: str, kind: Any, value: Any) -> None:
        if self.choices:
            if not isinstance(value, str | int) or value not in self.choices:
                raise UserError(f"{name} cannot be {value!r}. Use one of {', '.join(map(str, self.choices))}.")
        elif kind in (int, float):
            check_number(name, value, self.least, self.most, whole=kind is int)
            if self.above and value == self.least:
                raise UserError(f"{name} must be above {self.least:,}, not {value!r}.")
            if self.below and value == self.most:
                raise UserError(f"{name} must be below {self.most:,}, not {value!r}.")
        elif kind is bool and not isinstance(value, bool):
            raise UserError(f"{name} must be true or false, not {value!r}.")
        elif not isinstance(value, str | os.PathLike if kind is Path else kind):
            raise UserError(f"{name} cannot be {value!r}.")


def setting(default: Any, help: str, **rules: Any) -> Any:
    """A field of a group. `rules` are fields of `Setting`, and a default of `dataclasses.MISSING` means none."""
    rules.setdefault("several", bool(rules.get("sweep")))
    return field(default=default, metadata={"setting": Setting(help=help, **rules)})


def declared(*groups: type) -> dict[str, Setting]:
    """The settings of some groups by name. A class that joins several groups has theirs, in the order of its bases."""
    found: dict[str, Setting] = {}
    for group in (base for each in groups for base in each.__mro__ if "__dataclass_fields__" in vars(base)):
        for each in fields(group):
            if "setting" in each.metadata and each.name in vars(group).get("__annotations__", ()):
                kinds = get_args(each.type) if get_origin(each.type) in (Union, UnionType) else (each.type,)
                read = {"kind": kinds[0], "optional": NoneType in kinds, "default": each.default, "group": group}
                found[each.name] = replace(each.metadata["setting"], name=each.name, **read)
    return found


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def check_keys(keys: Iterable[str], known: Iterable[str]) -> None:
    names = sorted(known)
    for key in keys:
        if key not in names:
            (nearest,) = difflib.get_close_matches(key, names, 1, cutoff=0)
            raise UserError(f"There is no option {key!r}. The nearest is {nearest!r}.")

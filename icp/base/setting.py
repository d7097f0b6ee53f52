"""Declaring a setting once: its type, default, help and limits. Flags, config keys and checks all follow from that.

@dataclass(frozen=True, kw_only=True)
class Optimisation:
    lr: float = setting(1e-3, "Peak learning rate.", above=True, flag=True)
"""

import difflib
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin

from .errors import LARGEST, UserError, check_number

Value = TypeVar("Value")


@dataclass(frozen=True, kw_only=True)
class Setting:
    """One row of the table of settings. A number, or each number of a list, lies from `least` to `most`."""

    help: str
    least: float = 0
    most: float = LARGEST
    above: bool = False  # whether `least` itself is refused
    below: bool = False  # whether `most` itself is refused
    parser: Callable[[Any], object] | None = None  # takes the place of the checks that follow from the type
    flag: bool = False  # whether it is a flag, as well as a key of a config
    derived: bool = False  # whether the library fills it in, so that a user cannot
    late: bool = False  # whether it acts only after the last step, and so may change until then
    sweep: int = 0  # if several values make a sweep, its place in the name of the sweep's folder, from 1
    task: str | None = None  # the only task that has a use for it. Any other refuses all but the default.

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

    @property
    def is_list(self) -> bool:
        return get_origin(self.kind) is tuple

    def parse(self, value: Any) -> Any:
        """The value as a config holds it. One of another type, or past the limits, is refused."""
        if value is None and self.optional:
            return None
        if self.parser:
            return self.parser(value)
        if self.is_list:
            return tuple(self._parse_one(get_args(self.kind)[0], each) for each in listed(value))
        return self._parse_one(self.kind, value)

    def _parse_one(self, kind: Any, value: Any) -> Any:
        name = self.shown
        if getattr(value, "shape", None) == ():  # one of NumPy's numbers
            value = value.item()
        if kind is bool:
            if not isinstance(value, bool):
                raise UserError(f"{name} must be true or false, not {value!r}.")
        elif isinstance(value, bool):
            raise UserError(f"{name} cannot be true or false, and is {value!r}.")
        elif self.choices:
            if not isinstance(value, str | int) or value not in self.choices:
                raise UserError(f"{name} cannot be {value!r}. Use one of {', '.join(map(str, self.choices))}.")
        elif kind in (int, float):
            self._check_number(value, whole=kind is int)
        elif kind is Path and isinstance(value, str | os.PathLike):
            return Path(value)
        elif not isinstance(value, kind):
            raise UserError(f"{name} cannot be {value!r}.")
        return value

    def _check_number(self, value: Any, whole: bool) -> None:
        check_number(self.shown, value, self.least, self.most, whole=whole)
        if self.above and value == self.least:
            raise UserError(f"{self.shown} must be above {self.least:,}, not {value!r}.")
        if self.below and value == self.most:
            raise UserError(f"{self.shown} must be below {self.most:,}, not {value!r}.")


def setting(default: Value, help: str, **rules: Any) -> Value:
    """A field of a group. `rules` are fields of `Setting`."""
    return cast(Value, field(default=default, metadata={"setting": Setting(help=help, **rules)}))


def declared(*groups: type) -> dict[str, Setting]:
    """The settings of some groups by name. A class that joins several groups has theirs, in the order of its bases."""
    found: dict[str, Setting] = {}
    for joined in groups:
        for group in joined.__mro__:
            found |= _declared_in(group)
    return found


def _declared_in(group: type) -> dict[str, Setting]:
    own_names = vars(group).get("__annotations__", ())
    found = {}
    for each in fields(group) if own_names else ():
        if each.name not in own_names or "setting" not in each.metadata:
            continue
        kinds = get_args(each.type) if get_origin(each.type) in (Union, UnionType) else (each.type,)
        found[each.name] = replace(
            each.metadata["setting"],
            name=each.name,
            kind=kinds[0],
            optional=NoneType in kinds,
            default=each.default,
            group=group,
        )
    return found


def listed(value: Any) -> tuple[Any, ...]:
    """Where several values may be given, so may one."""
    single = isinstance(value, str | bytes | Mapping) or getattr(value, "shape", None) == ()
    if isinstance(value, Iterable) and not single:
        return tuple(value)
    return (value,)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def check_keys(keys: Iterable[object], known: Iterable[str]) -> None:
    names = sorted(known)
    for key in keys:
        if key not in names:
            (nearest,) = difflib.get_close_matches(str(key), names, 1, cutoff=0)
            raise UserError(f"There is no option {key!r}. The nearest is {nearest!r}.")

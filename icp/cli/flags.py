"""The flags of the commands that train, made from the table of settings, with a heading for each group."""

import re
from collections.abc import Iterable
from dataclasses import field, make_dataclass
from typing import TYPE_CHECKING, Annotated, Any

import tyro

from ..base.datasets import DATASETS
from ..base.setting import Setting
from ..config.options import FLAGS, OPTIONS, Execution

PARSING = (tyro.conf.FlagCreatePairsOff, tyro.conf.DisallowNone)
Field = tuple[str, Any, Any]  # as `make_dataclass` takes it


def _flag(setting: Setting) -> Field:
    """Each defaults to being left out, since the saved run or the preset has the real default."""
    kind: Any = tuple[setting.kind, ...] if setting.sweep else setting.kind  # type: ignore[name-defined]
    metavar = None
    if setting.sweep or (setting.is_list and setting.name in OPTIONS):
        word = {tuple[int, ...]: "INT", tuple[float, ...]: "FLOAT"}.get(kind, "NAME")
        metavar = f"{word} [{word} ...]"
    about = tyro.conf.arg(metavar=metavar, help=setting.help, help_behavior_hint="", prefix_name=False)
    if kind is bool:
        return setting.name, Annotated[bool, about], field(default=False)
    return setting.name, Annotated[kind | None, about], field(default=None)


def _heading(group: type) -> Field:
    flags = [_flag(each) for each in FLAGS.values() if each.group is group]
    kind = make_dataclass(group.__name__, flags, frozen=True, namespace={"__doc__": group.__doc__})
    name = re.sub(r"\B[A-Z]", r"_\g<0>", group.__name__).lower()
    return name, kind, field(default_factory=kind)


def _flags(groups: Iterable[type]) -> Any:
    headings = map(_heading, dict.fromkeys(groups))
    return Annotated[make_dataclass("Flags", headings, namespace={"__doc__": " "}), tyro.conf.arg(name="")]


if TYPE_CHECKING:
    Recipe = str
    Flags = Any
    ExecutionFlags = Any
else:
    Recipe = tyro.extras.literal_type_from_choices(DATASETS)
    Flags = _flags(each.group for each in FLAGS.values())
    ExecutionFlags = _flags([Execution])


def typed_flags(flags: Flags) -> dict[str, Any]:
    """Those that the user gave, by name."""
    values = {name: value for group in vars(flags).values() for name, value in vars(group).items()}
    return {name: value for name, value in values.items() if value is not None and value is not False}

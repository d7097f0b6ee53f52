"""The flags of `icp train` and `icp study`, made from the table of settings, with a heading for each group."""

import re
from dataclasses import field, make_dataclass
from typing import TYPE_CHECKING, Annotated, Any

import tyro

from ..base.datasets import DATASETS
from ..base.setting import Setting
from ..config.options import FLAGS, Options


def _flag(setting: Setting) -> tuple[str, Any, Any]:
    """Each defaults to being left out, since the recipe's preset has the real default."""
    word = {int: "INT", float: "FLOAT"}.get(setting.kind, "NAME")
    metavar = f"{word} [{word} ...]" if setting.several else None
    about = tyro.conf.arg(metavar=metavar, help=setting.help, help_behavior_hint="", prefix_name=False)
    if setting.kind is bool:
        return setting.name, Annotated[bool, about], field(default=False)
    kind: Any = tuple[setting.kind, ...] if setting.several else setting.kind  # type: ignore[name-defined]
    return setting.name, Annotated[kind | None, about], field(default=None)


def _heading(group: type) -> tuple[str, Any, Any]:
    flags = [_flag(each) for each in FLAGS.values() if each.group is group]
    kind = make_dataclass(group.__name__, flags, frozen=True, namespace={"__doc__": group.__doc__})
    return re.sub(r"\B[A-Z]", r"_\g<0>", group.__name__).lower(), kind, field(default_factory=kind)


if TYPE_CHECKING:
    Recipe = str
    Flags = Any
else:
    Recipe = tyro.extras.literal_type_from_choices(DATASETS)
    _headings = map(_heading, dict.fromkeys(each.group for each in FLAGS.values()))
    Flags = Annotated[make_dataclass("Flags", _headings, namespace={"__doc__": " "}), tyro.conf.arg(name="")]


def options_of(flags: Flags) -> Options:
    return Options(**{name: value for group in vars(flags).values() for name, value in vars(group).items()})

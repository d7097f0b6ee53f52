"""The command that makes a run again. It goes on the card, so it names no path, and its config is the card's own."""

import shlex
from typing import Any

from ..base.setting import flag
from ..config.options import FLAGS, KEYS
from ..config.presets import presets_of, recipe_of
from ..config.request import Request, Typed
from ..config.schema import SETTINGS, TrainConfig
from .finetune import Origin
from .folders import SavedRun

CONFIG = "config.json"


def command_line(
    request: Request, config: TrainConfig, typed: Typed, origin: Origin | None, saved: SavedRun | None
) -> str:
    """A run that resumes keeps its command. One that is extended gets one more for each stage."""
    arguments = _arguments(request, config, typed, origin)
    if not saved or not saved.command or "config" in arguments:
        return _spelled(request, config, arguments)
    if config == saved.config or CONFIG in saved.command:
        return saved.command
    if config.steps == saved.config.steps:  # a late setting has changed, which its first command does not show
        return _spelled(request, config, _sources(request, origin) | {"config": CONFIG})
    separator = "; " if _is_python(request, config) else " && "
    return saved.command + separator + _spelled(request, config, arguments | {"extend": True})


def _sources(request: Request, origin: Origin | None) -> dict[str, Any]:
    found: dict[str, Any] = {}
    if request.data is not None:
        found["data"] = "DATA"
    if origin:
        found["init_from"] = origin.name
    return found


def _arguments(request: Request, config: TrainConfig, typed: Typed, origin: Origin | None) -> dict[str, Any]:
    arguments = _sources(request, origin)
    given = {name: value for name, value in typed.items() if name in KEYS and not SETTINGS[name].derived}
    no_mirror = given.get("mirror") is False
    if no_mirror:
        del given["mirror"]
    if request.classify or given["task"] == recipe_of(config.recipe).default_task:
        del given["task"]
    if not all(name in FLAGS and value is not False for name, value in given.items()):
        return arguments | {"config": CONFIG}

    # A command names its preset to mean it for good, unless the recipe has only ever defaulted to `quick`.
    if config.preset != "quick" or next(iter(presets_of(config.recipe, config.task))) != "quick":
        arguments["preset"] = config.preset
    arguments |= {"method": config.method, "seed": config.seed, **given}
    switches = {"classify": request.classify, "no_mirror": no_mirror, "fp32": request.fp32}
    return arguments | {name: True for name, on in switches.items() if on}


def _is_python(request: Request, config: TrainConfig) -> bool:
    return bool(config.own_parts or request.own or config.terms)


def _spelled(request: Request, config: TrainConfig, arguments: dict[str, Any]) -> str:
    if _is_python(request, config):
        return _as_call(request, config, arguments)
    words = ["icp", "train", config.recipe]
    for name, value in arguments.items():
        words.append(flag(name))
        if isinstance(value, tuple):
            words += map(str, value)
        elif value is not True:
            words.append(str(value))
    return shlex.join(words)


def _as_call(request: Request, config: TrainConfig, arguments: dict[str, Any]) -> str:
    written = [repr(config.recipe)]
    if config.own_parts:
        written.append(f"parts={list(config.own_parts)}")
    written += [f"{name}={name.upper()}" for name in request.own.given]
    if config.terms:
        written.append("terms=TERMS")
    written += [f"{name}={value!r}" for name, value in arguments.items()]
    return f"icp.train({', '.join(written)})"

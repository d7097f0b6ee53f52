"""The one way into training, for the command and for Python: options become a job, and the job is launched."""

from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from ..base.errors import UserError
from ..model.settings import Settings
from ..objective.parts import Part
from ..publishing.saved import Model, load
from . import folders
from .launch import launch
from .options import Options, plan
from .plans import Job, Plan


def train(recipe: str, *, parts: Sequence[Part] | None = None, **options: Any) -> list[Model]:
    """`icp train RECIPE` from Python: each flag is a keyword. Gives a model for each β, method and seed.

        (model,) = icp.train("folder", data="photos", out="runs/photos", method="icp", steps=2000)

    `parts` trains a competition among any number of your own parts, under the name `method` (default "custom").
    """
    if unknown := options.keys() - {field.name for field in fields(Options)}:
        raise UserError(f"There is no option {min(unknown)!r}. `icp train --help` lists them.")
    for name in options.keys() & {"method", "seed", "beta"}:
        value = options[name]
        options[name] = tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)
    return [load(folder) for folder in start(recipe, Options(**options), parts)]


def start(recipe: str, options: Options, parts: Sequence[Part] | None = None) -> list[Path]:
    """Train, and give each run's folder."""
    plans = plan(recipe, options, parts)
    # `quick` was once every recipe's default, and its runs go on under the commands that began them.
    if options.preset is None and any(old and old.preset == "quick" for old in map(_settings_there, plans)):
        plans = plan(recipe, replace(options, preset="quick"), parts)
    plans = [_as_begun(each) for each in plans]
    repos = _repos(plans, options.push_to_hub)
    launch(Job(plans, options.data, options.fp32, options.threads, options.save_every, repos))
    return [each.folder for each in plans]


def _settings_there(each: Plan) -> Settings | None:
    return folders.settings_of(each.folder)


def _as_begun(each: Plan) -> Plan:
    """The first release could give total correlation a negative weight. Such a run goes on as it began."""
    old = _settings_there(each)
    if old and old.rewards_correlation and old.differences(each.settings) == ["kl_weight"]:
        return replace(each, settings=old)
    return each


def _repos(plans: list[Plan], name: str | None) -> dict[Path, str]:
    """A repository holds one model, so several runs each get a suffix for what sets them apart."""
    if name is None:
        return {}
    tails = [each.folder.parts[-3:] for each in plans]
    varying = [index for index, column in enumerate(zip(*tails, strict=True)) if len(set(column)) > 1]
    return {p.folder: "-".join([name, *(tail[i] for i in varying)]) for p, tail in zip(plans, tails, strict=True)}

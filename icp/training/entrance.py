"""The one way into training, for the command and for Python: options become a job, and the job is launched."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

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
    for name in ("method", "seed", "beta"):
        if name in options:
            value = options[name]
            options[name] = (value,) if isinstance(value, str | int | float) else tuple(value)
    return [load(folder) for folder in start(recipe, Options(**options), parts)]


def start(recipe: str, options: Options, parts: Sequence[Part] | None = None) -> list[Path]:
    """Train, and give each run's folder."""
    plans = plan(recipe, options, parts)
    # `quick` was once every recipe's default, and its runs go on under the commands that began them.
    if options.preset is None and any(folders.preset_of(each.folder) == "quick" for each in plans):
        plans = plan(recipe, replace(options, preset="quick"), parts)
    repos = _repos(plans, options.push_to_hub)
    launch(Job(plans, options.data, options.fp32, options.threads, options.save_every, repos))
    return [each.folder for each in plans]


def _repos(plans: list[Plan], name: str | None) -> dict[Path, str]:
    """A repository holds one model, so several runs each get a suffix for what sets them apart."""
    if name is None:
        return {}
    tails = [each.folder.parts[-3:] for each in plans]
    varying = [index for index, column in enumerate(zip(*tails, strict=True)) if len(set(column)) > 1]
    return {p.folder: "-".join([name, *(tail[i] for i in varying)]) for p, tail in zip(plans, tails, strict=True)}

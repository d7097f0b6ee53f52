"""The one way into training, for the command and for Python: options become a job, and the job is launched."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..compat.settings import ADDED, CORRECTED, FORMER_DEFAULTS, RETIRED
from ..config import config_files
from ..config.options import Options
from ..data.survey import Unprepared, surveying
from ..model.core import Model
from ..model.loading import load
from ..networks.own import Network, Own
from ..objective.parts import Part
from ..objective.terms import Term
from .launch import data_of, launch
from .resolving import Resolver
from .runs import extending, folders
from .runs.heeding import check_heeded
from .runs.planning import plan
from .runs.plans import Plan
from .runs.warm_start import VIEW


def train(
    recipe: str,
    *,
    parts: Sequence[Part] | None = None,
    encoder: Network | None = None,
    decoder: Network | None = None,
    terms: Sequence[Term] = (),
    **options: Any,
) -> list[Model]:
    """`icp train RECIPE` from Python: each flag is a keyword. Gives a model for each swept value, method and seed.

        (model,) = icp.train("folder", data="photos", out="runs/photos", method="icp", steps=2000)

    `parts` trains a competition among any number of your own parts, under the name `method` (default "custom").
    `encoder(features)` and `decoder(width)` build your own networks; a module is taken too, and copied.
    `terms` adds your own `icp.Term`s to each run's objective. Each run trains and saves copies of them.
    For the folder recipe, `data` may be a torch Dataset, an array of images, or a pair of images and labels.
    `config` may be a dict. With `dry_run`, the plan is printed and there are no models.
    """
    own = Own(encoder, decoder)
    return [load(folder, **own.given) for folder in start(recipe, Options(**options), parts, own, terms)]


def start(
    recipe: str,
    options: Options,
    parts: Sequence[Part] | None = None,
    own: Own | None = None,
    terms: Sequence[Term] = (),
    reading: int | None = None,
) -> list[Path]:
    """Train, and give each run's folder. New runs read the data by `reading`, if they must match earlier ones."""
    resolver = resolver_of(recipe, options, parts, own, terms, reading)
    with surveying(resolver.asked.dry_run):
        job = resolver.resolve()
        if resolver.asked.dry_run:
            for each in job.plans:
                folders.is_complete(each, None if isinstance(data := data_of(job), Unprepared) else data)
            resolver.forecast(job.plans)
            return []
    launch(job, resolver.machine)
    return [each.folder for each in job.plans]


def resolver_of(
    recipe: str,
    options: Options,
    parts: Sequence[Part] | None = None,
    own: Own | None = None,
    terms: Sequence[Term] = (),
    reading: int | None = None,
) -> Resolver:
    read = config_files.read_config(options.config)

    def planner(flags: Options, config: config_files.Config) -> list[Plan]:
        plans, asked = plan(recipe, flags, parts, own, config, terms), flags.over(config.options)
        # Runs go on under the commands that began them, even if their preset is no longer the default.
        begun = {old.preset for each in plans if (old := folders.settings_of(each.folder))}
        if asked.preset is None and (former := [name for name in FORMER_DEFAULTS if name in begun]):
            plans = plan(recipe, flags.but(preset=former[0]), parts, own, config, terms)
        if flags is options and not any(map(_is_old, plans)):  # those go on, whatever their command left unused
            check_heeded(plans, options, read)
        return [_as_begun(replace(each, reading=reading or each.reading), asked, config.tuning) for each in plans]

    return Resolver(planner, options, read)


def _is_old(each: Plan) -> bool:
    """Whether one of the first two releases began it."""
    return folders.reading_of(each.folder) in (1, 2)


def _as_begun(each: Plan, asked: Options, configured: Collection[str]) -> Plan:
    """A run goes on as it began: without what has been `ADDED` since, with what has been `RETIRED` or `CORRECTED`,
    and even if it rewards total correlation."""
    old = folders.settings_of(each.folder)
    each = extending.continuing(each, old, asked.extend)
    if old and old.rewards_correlation and old.beta == each.settings.beta:
        each = replace(each, settings=replace(each.settings, kl_weight=old.kl_weight))
    if old:
        kept = [name for name in ADDED if name not in folders.written(each.folder)]
        kept += [name for name in RETIRED if not getattr(each.settings, name)]
        kept += [name for name in CORRECTED if old.preset == "paper" and _is_old(each) and name not in configured]
        if old.start and _is_old(each):  # --init-from did not hand these down then
            lent = each.origin.settings if each.origin else old
            kept += [n for n in VIEW if n not in asked.given and getattr(each.settings, n) == getattr(lent, n)]
        each = replace(each, settings=replace(each.settings, **{name: getattr(old, name) for name in kept}))
    return replace(each, command=extending.whole_recipe(each.command, each.settings))

"""What a user asks of a new run takes effect. If it cannot, the command is refused, or the user is told."""

from collections.abc import Sequence

from ...base.errors import UserError, caution
from ...config import recipes
from ...config.config_files import Config
from ...config.effects import unused
from ...config.options import KEYS, SWEPT, Options
from ...config.settings import Settings
from ...objective.methods import METHODS
from .plans import Plan


def check_heeded(plans: Sequence[Plan], flags: Options, config: Config) -> None:
    """Refuses what would make a run's record or its folder's name untrue."""
    runs = [each.settings for each in plans]
    asked = flags if config.run else flags.over(config.options)  # a config.json has every setting, used or not
    if config.recipe not in (None, runs[0].recipe):
        raise UserError(
            f"The config is for the recipe {config.recipe}, and the command names {runs[0].recipe}. Change one."
        )
    if asked.preset:
        _check_preset(plans[0], asked, config)
    for name in [*asked.given, *(() if config.run else config.tuning)]:
        purposes = [unused(name, run) for run in runs]
        if not all(purposes):
            continue
        shown, methods = KEYS[name].shown, " and ".join(dict.fromkeys(run.method for run in runs))
        if name.endswith("_width") and name in SWEPT and runs[0].method not in METHODS:
            raise UserError(f"{shown} cannot change your own parts, which have their widths. Set those in `parts`.")
        if name == "backbone" and plans[0].origin:
            raise UserError(
                "A run of another task keeps the encoder of the model in --init-from. Leave out --backbone."
            )
        if name in SWEPT and len(set(asked.given[name])) > 1:
            raise UserError(f"{shown} is for {purposes[0]}, so its sweep would train the same {methods} each time.")
        if asked.given.get(name, config.tuning.get(name)) != KEYS[name].default:
            caution(f"{shown} has no effect on {methods} here. It is for {purposes[0]}.")


def _check_preset(plan: Plan, asked: Options, config: Config) -> None:
    run = plan.settings
    if config.run and asked.preset != config.run.preset:
        raise UserError(
            f"--preset {asked.preset} has nothing left to choose: the config.json holds every setting of a run of the "
            f"{config.run.preset} preset. Leave out --preset or --config."
        )
    old = plan.origin.settings if plan.origin else None
    inherits = old and old.task == run.task and old.preset != run.preset and not (asked.backbone or config.run)
    if inherits and (own := _preset_networks(run)) != run.backbone:
        raise UserError(
            f"--preset {run.preset} has the {own} networks, and the model in --init-from has the {run.backbone} ones. "
            "Its weights would not fit, so leave out --preset or --init-from."
        )


def _preset_networks(run: Settings) -> str:
    """A classifier's presets are made for whichever backbone it has."""
    return run.backbone if run.labelled else recipes.presets(run.recipe, None, run.task)[run.preset].backbone

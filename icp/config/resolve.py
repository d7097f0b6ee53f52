"""One run's config, from one ordered merge.

    a new run:           preset < the data < --init-from < a config file or script < flags
    a run that resumes:  its saved config, which what the user typed must agree with

So a changed default never needs to know about a run that has begun.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from ..base.errors import UserError, caution
from ..data.overviews import Overview
from . import inheritance
from .from_data import run_for, view_for
from .presets import presets_of, recipe_of
from .presets.preset import LEAST_DETAIL, Preset
from .request import Request, Typed
from .schema import SETTINGS, TWO_STAGE_NETWORKS, TrainConfig
from .unused import purpose_if_unused

FALLBACK = "quick"  # the preset that every recipe has, and that takes any parts and networks
KL_SHARE = 0.25  # of a β below `kl_weight`, this much weighs the KL, and the rest total correlation


@dataclass(frozen=True)
class Circumstances:
    """What the machine and the data call for, where the user has not spoken."""

    preset: str | None = None
    why: str = ""  # a sentence on that preset
    pictures: Callable[[], Overview] | None = None  # a look at the user's own, which only a new run needs


def new_config(
    request: Request, typed: Typed, origin: TrainConfig | None, circumstances: Circumstances
) -> tuple[TrainConfig, tuple[str, ...]]:
    """The config, and sentences on what was chosen for the user. `origin` is the config of `--init-from`."""
    if request.repeated:
        return _reconciled(replace(request.repeated, **typed), typed), ()

    given = {**inheritance.sizes_and_networks(origin, typed), **typed} if origin else dict(typed)
    name, preset, why = _choose_preset(request, given, circumstances)
    given["preset"] = name
    from_data: dict[str, Any] = {}
    notes = []
    if circumstances.pictures:
        pictures = circumstances.pictures()
        view, reading = view_for(pictures, preset.config, given)
        run, sizing = run_for(pictures, view["image_size"], preset.config, given)
        from_data = view | run
        notes = [reading, sizing]

    size = given.get("image_size", from_data.get("image_size"))
    defaults = preset.at_size(size).for_method(typed["method"])
    from_origin = inheritance.fine_tuning(origin, defaults) if origin else {}
    config = _reconciled(replace(defaults, **(from_data | from_origin | given)), typed)

    if origin:
        inheritance.check_preset_fits(origin, preset.config, config, typed)
    if config.variant != preset.variant:
        why = (
            f"The {name} preset is made for the {preset.variant} variant, but this run's method and settings call for "
            f"the {config.variant} one."
        )
    return config, tuple(filter(None, [*notes, why]))


def resumed_config(saved: TrainConfig, typed: Typed, *, extend: bool, past_last_step: bool) -> TrainConfig:
    """`saved`, with any more steps that `extend` adds, and any new settings of what follows the last step.

    Anything else in `typed` that would change the run raises `Conflict`.
    """
    changes: dict[str, Any] = {}
    if extend and typed.get("steps", 0) > saved.steps:
        changes = {"steps": typed["steps"], "earlier": (*saved.earlier, saved.steps)}
    if changes or not past_last_step:
        changes |= {name: value for name, value in typed.items() if SETTINGS[name].late}

    differing = [name for name in typed if name not in changes and not _agrees(saved, name, typed)]
    if differing:
        raise Conflict(saved, {name: typed[name] for name in differing})
    return replace(saved, **changes)


class Conflict(UserError):
    """What the user typed is not what the saved run has."""

    def __init__(self, saved: TrainConfig, typed: Typed) -> None:
        differences = [f"{name} was {saved.shown(name)}, now {_shown(value)}" for name, value in sorted(typed.items())]
        only_longer = list(typed) == ["steps"] and typed["steps"] > saved.steps
        remedy = "Add --extend to train it for longer" if only_longer else "Use its settings to go on with it"
        super().__init__(
            f"holds a run with other settings: {'; '.join(differences)}. {remedy}, or choose another --out."
        )


def _agrees(saved: TrainConfig, name: str, typed: Typed) -> bool:
    value = typed[name]
    if value == getattr(saved, name) or name in ("earlier", "unrecorded", *saved.unrecorded):
        return True
    if name == "terms" and len(value) == len(saved.terms):  # a saved mark may be the start of a whole one
        return all(map(str.startswith, value, saved.terms))
    if name == "kl_weight" and _rewards_correlation(replace(saved, kl_weight=value)):
        return saved.kl_weight == KL_SHARE * saved.beta
    return purpose_if_unused(name, saved) is not None


def _shown(value: object) -> str:
    return str(list(value) if isinstance(value, tuple) else value)


def _choose_preset(request: Request, chosen: Typed, circumstances: Circumstances) -> tuple[str, Preset, str]:
    """Its name, the preset, and a sentence on why, if that chooses a variant for the user."""
    presets = presets_of(request.recipe, request.task, chosen.get("backbone"), chosen.get("freeze", False))
    if "preset" in chosen:
        name: str = chosen["preset"]
        if name not in presets:
            raise UserError(f"{request.recipe} has no preset {name!r} for this task. Use {' or '.join(presets)}.")
        return name, presets[name], ""

    name = circumstances.preset or next(iter(presets))
    preset = presets[name]
    if preset.variant != "residual":
        return name, preset, ""
    if obstacle := _obstacle_to_detail(request, chosen):
        why = (
            f"{obstacle}, so this run has the {FALLBACK} preset and the standard variant, and not the {name} preset "
            "and the residual variant. Name one with --preset."
        )
        return FALLBACK, presets[FALLBACK], why
    if name != recipe_of(request.recipe).default_name:
        return name, preset, circumstances.why
    why = f"This run has the default preset, {name}, and so the residual variant."
    return name, preset, f"{why} --preset {FALLBACK} has the standard one."


def _obstacle_to_detail(request: Request, chosen: Typed) -> str | None:
    """Why the run cannot have a detail map, as half of a sentence. All runs of a sweep get the same answer."""
    own = list(request.own.given)
    if chosen["own_parts"]:
        own.insert(0, "parts")
    if own:
        return f"A detail map cannot be made with your own {' and '.join(own)}"
    narrowest = min(request.sweeps.get("y_width", [chosen.get("y_width", LEAST_DETAIL)]))
    if narrowest < LEAST_DETAIL:
        return f"--y-width {narrowest} is below the {LEAST_DETAIL} numbers that a detail map needs"
    if chosen.get("backbone") not in (None, *TWO_STAGE_NETWORKS):
        return f"--backbone {chosen['backbone']} has no detail map"
    return None


def _reconciled(config: TrainConfig, typed: Typed) -> TrainConfig:
    """With the two settings mended that others can make senseless."""
    if typed.get("fit") == "crop" and config.crop is None and "crop" not in typed:
        config = replace(config, crop=1.0)
    if not _rewards_correlation(config):
        return config
    lowered = KL_SHARE * config.beta
    if "beta" in typed or "kl_weight" in typed:
        caution(
            f"--beta {config.beta:g} is below the KL's weight of {config.kl_weight:g}, so {config.method} would be "
            f"rewarded for total correlation. The KL's weight is lowered to {lowered:g} instead."
        )
    return replace(config, kl_weight=lowered)


def _rewards_correlation(config: TrainConfig) -> bool:
    """Total correlation has the weight β − `kl_weight`."""
    return config.beta < config.kl_weight and any(part.constraint == "bottleneck-tc" for part in config.parts)

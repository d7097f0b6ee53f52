"""From what a user asks to the runs that follow. A preset gives way to a model, that to a config, and that to flags."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from ...base.errors import UserError, caution
from ...base.setting import flag
from ...compat.settings import preset_for
from ...config import recipes
from ...config.checks import check
from ...config.config_files import Config, read_config
from ...config.groups import SETTINGS
from ...config.options import SWEPT, Options
from ...config.preset import Preset
from ...config.settings import Settings
from ...networks.own import Own
from ...objective.methods import METHODS
from ...objective.parts import Part
from ...objective.tasks import TASKS
from ...objective.terms.term import Term, check_terms
from ...variants.registry import VARIANTS
from . import own_terms
from .plans import Plan
from .warm_start import Origin

OWN_METHOD = "custom"
FALLBACK = "quick"  # the preset that every recipe has, and that takes any parts and networks


def plan(
    recipe: str,
    options: Options,
    parts: Sequence[Part] | None = None,
    own: Own | None = None,
    config: Config | None = None,
    terms: Sequence[Term] = (),
) -> list[Plan]:
    """A run for each swept value, method and seed. `parts` replaces the methods with a competition among them."""
    config, own = config or read_config(options.config), own or Own()
    options, parts = config.under(recipe, options, parts)
    check(recipe, options, parts)
    check_terms(terms)
    origin = Origin.open(options.init_from, own) if options.init_from else None
    config.check_given(origin is not None, own, bool(terms))
    task = recipes.recipe_of(recipe).task_of(options)
    inherits_networks = origin and origin.settings.task == task and not options.backbone
    if origin:
        options, parts = origin.under(recipe, task, options, parts)
    presets = recipes.presets(recipe, options.backbone, task, options.freeze)
    options = options.but(preset=options.preset or preset_for(config.tuning))
    name, why = _preset(presets, options, [*(["parts"] if parts else []), *own.given])
    why = "" if inherits_networks else why
    if name not in presets:
        raise UserError(f"{recipe} has no preset {name!r} for this task. Use {' or '.join(presets)}.")
    preset = presets[name].at_size(options.image_size)
    # A command must name its preset to mean it for good.
    named = {} if name == FALLBACK == next(iter(presets)) else {"preset": name}
    methods = options.method or ((OWN_METHOD,) if parts else preset.methods)
    sweeps = {name: list(dict.fromkeys(getattr(options, name))) for name in SWEPT if getattr(options, name)}
    out = Path(options.out or Path("runs", recipe)).expanduser()
    marks = (origin.marks(task) if origin else {}) | own.marks(TASKS[task].draws)

    plans, seeds = [], dict.fromkeys(options.seed or [0])
    for values, method, seed in product(product(*sweeps.values()), dict.fromkeys(methods), seeds):
        changes = _asked(options) | dict(zip(sweeps, values, strict=True))
        chosen = preset.for_method(method)
        chosen = config.tune(origin.tune(chosen, recipe) if origin else chosen, changes)
        if options.fit == "crop":
            chosen = replace(chosen, crop=chosen.crop or 1.0)
        layout = tuple(parts) if parts else METHODS[method].parts(chosen.z_width, chosen.y_width)
        competition = len(layout) > 1 if parts else METHODS[method].competition
        run = {"recipe": recipe, "preset": name, "method": method, "seed": seed, "terms": own_terms.marks(terms)}
        settings = config.staged(chosen.settings(**run, parts=layout, competition=competition, **marks))
        if settings.kl_weight != chosen.kl_weight and {"beta", "kl_weight"} & {*changes, *config.tuning}:
            caution(
                f"--beta {chosen.beta:g} is below the KL's weight of {chosen.kl_weight:g}, so {method} would be "
                f"rewarded for total correlation. The KL's weight is lowered to {settings.kl_weight:g} instead."
            )
        sweep = "_".join(f"{flag(key)[2:]}-{changes[key]:.12g}" for key in sweeps if len(sweeps[key]) > 1)
        given = _given(settings, options, {**named, "method": method, "seed": seed, **changes}, config, origin)
        command = _as_call(settings, given, parts, own) if parts or own or terms else _as_command(recipe, given)
        folder, choice = (
            out / sweep / method / f"seed-{seed}",
            _choice(settings, preset, why),
        )
        plans.append(Plan(settings, folder, command, origin, own, config.reading, tuple(terms), choice))
    return plans


def _preset(presets: Mapping[str, Preset], options: Options, own: Sequence[str]) -> tuple[str, str]:
    """The preset's name, and a sentence on why, if that chooses a variant for the user."""
    if options.preset:
        return options.preset, ""
    name, default = next(iter(presets.items()))
    fallback = presets[FALLBACK].variant
    if obstacle := VARIANTS[default.variant].obstacle(options.backbone, options.y_width, own):
        return FALLBACK, (
            f"{obstacle}, so this run has the {FALLBACK} preset and the {fallback} variant, and not the {name} preset "
            f"and the {default.variant} variant. Name one with --preset."
        )
    said = f"This run has the default preset, {name}, and so the {default.variant} variant."
    return name, "" if default.variant == fallback else f"{said} --preset {FALLBACK} has the {fallback} one."


def _choice(settings: Settings, preset: Preset, why: str) -> str:
    if settings.variant == preset.variant:
        return why
    return (
        f"The {settings.preset} preset is made for the {preset.variant} variant, but this run's method and settings "
        f"call for the {settings.variant} one."
    )


def _asked(options: Options) -> dict[str, Any]:
    """The settings that flags give, less those that are swept."""
    asked = {name: value for name, value in options.given.items() if name in SETTINGS and name not in SWEPT}
    if options.pixel_range is not None:
        asked["pixel_range"] = options.pixel_range[0] + 0.0, options.pixel_range[1] + 0.0
    return asked | ({"mirror": False} if options.no_mirror else {})


def _given(
    settings: Settings, options: Options, chosen: Mapping[str, object], config: Config, origin: Origin | None
) -> dict[str, object]:
    """What makes the run again. It goes on a public card, so it names no path, and its config is the card's own."""
    given: dict[str, object] = {} if options.data is None else {"data": "DATA"}
    given |= {"init_from": origin.name} if origin else {}
    if config.tuning:
        return given | {"config": "config.json"}
    given |= {name: value for name, value in chosen.items() if name != "mirror"}
    return given | {name: True for name in ("classify", "no_mirror", "fp32") if getattr(options, name)}


def _as_command(recipe: str, given: Mapping[str, object]) -> str:
    words = []
    for name, value in given.items():
        words += [flag(name), *map(str, value if isinstance(value, tuple) else () if value is True else [value])]
    return shlex.join(["icp", "train", recipe, *words])


def _as_call(settings: Settings, given: Mapping[str, object], parts: Sequence[Part] | None, own: Own) -> str:
    arguments = [f"parts={list(settings.parts)}"] if parts else []
    names = [*own.given, *(["terms"] if settings.terms else [])]
    arguments += [f"{name}={name.upper()}" for name in names] + [f"{name}={v!r}" for name, v in given.items()]
    return f"icp.train({settings.recipe!r}, {', '.join(arguments)})"

"""From what a user asks to the runs that follow. A preset gives way to a model, that to a config, and that to flags."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from itertools import product
from pathlib import Path

from ...base.errors import UserError, caution
from ...config import recipes
from ...config.config_files import Config, read_config
from ...config.options import SWEPT, Options, check
from ...config.settings import Settings, Tuning, flag
from ...networks.own import Own
from ...objective.methods import METHODS
from ...objective.parts import Part
from ...objective.tasks import TASKS
from .plans import Plan
from .warm_start import Origin

OWN_METHOD = "custom"
OVERRIDES = [field.name for field in fields(Options) if field.name in {each.name for each in fields(Tuning)}]


def plan(
    recipe: str,
    options: Options,
    parts: Sequence[Part] | None = None,
    own: Own | None = None,
    config: Config | None = None,
) -> list[Plan]:
    """A run for each swept value, method and seed. `parts` replaces the methods with a competition among them."""
    config, own = config or read_config(options.config), own or Own()
    options, parts = config.under(recipe, options, parts)
    check(recipe, options, parts)
    origin = Origin.open(options.init_from, own) if options.init_from else None
    config.check_given(origin is not None, own)
    task = options.task_in(recipe)
    if origin:
        options, parts = origin.under(recipe, task, options, parts)
    presets = recipes.presets(recipe, options.backbone, task, options.freeze)
    default = next(iter(presets))
    name = options.preset or ("quick" if own or _asks_for_lean(options, parts) else default)
    if name not in presets:
        raise UserError(f"{recipe} has no preset {name!r} for this task. Use {' or '.join(presets)}.")
    preset = presets[name].at_size(options.image_size)
    if options.fit == "crop":
        preset = replace(preset, crop=preset.crop or 1.0)
    named = {"preset": name} if name != "quick" or name != default else {}  # a command must name it to mean it for good
    methods = options.method or ((OWN_METHOD,) if parts else preset.methods)
    sweeps = {name: list(dict.fromkeys(getattr(options, name))) for name in SWEPT if getattr(options, name)}
    out = Path(options.out or Path("runs", recipe)).expanduser()

    plans, seeds = [], dict.fromkeys(options.seed or [0])
    for values, method, seed in product(product(*sweeps.values()), dict.fromkeys(methods), seeds):
        changes = _asked(options) | dict(zip(sweeps, values, strict=True))
        chosen = preset.for_method(method)
        chosen = config.tune(origin.tune(chosen) if origin else chosen, changes)
        layout = tuple(parts) if parts else METHODS[method].parts(chosen.z_width, chosen.y_width)
        competition = len(layout) > 1 if parts else METHODS[method].competition
        networks = (origin.marks(task) if origin else {}) | own.marks(TASKS[task].draws)
        settings = config.staged(chosen.settings(recipe, name, method, seed, layout, competition, **networks))
        if settings.kl_weight != chosen.kl_weight and {"beta", "kl_weight"} & {*changes, *config.tuning}:
            caution(
                f"--beta {chosen.beta:g} is below the KL's weight of {chosen.kl_weight:g}, so {method} would be "
                f"rewarded for total correlation. The KL's weight is lowered to {settings.kl_weight:g} instead."
            )
        sweep = "_".join(f"{flag(key)[2:]}-{changes[key]:.12g}" for key in sweeps if len(sweeps[key]) > 1)
        given = _given(settings, options, {**named, "method": method, "seed": seed, **changes}, config, origin)
        command = _as_call(settings, given, parts, own) if parts or own else _as_command(recipe, given)
        plans.append(Plan(settings, out / sweep / method / f"seed-{seed}", command, origin, own, config.reading))
    return plans


def _asked(options: Options) -> dict[str, object]:
    asked = {name: getattr(options, name) for name in OVERRIDES if name not in SWEPT}
    if options.pixel_range is not None:
        asked["pixel_range"] = options.pixel_range[0] + 0.0, options.pixel_range[1] + 0.0
    return {name: value for name, value in asked.items() if value is not None and value is not False}


def _asks_for_lean(options: Options, parts: Sequence[Part] | None) -> bool:
    """Whether the options rule out a detail map, without which the sharp preset has nothing to offer."""
    narrow = any(width < recipes.LEAST_DETAIL for width in options.y_width)
    return bool(parts) or narrow or options.backbone not in (None, "sharp")


def _given(
    settings: Settings, options: Options, chosen: Mapping[str, object], config: Config, origin: Origin | None
) -> dict[str, object]:
    """What makes the run again. It goes on a public card, so it names no path, and its config is the card's own."""
    given: dict[str, object] = {} if options.data is None else {"data": "DATA"}
    given |= {"init_from": origin.name} if origin else {}
    if config.tuning:
        return given | {"config": "config.json"}
    return given | {**chosen} | {name: True for name in ("classify", "fp32") if getattr(options, name)}


def _as_command(recipe: str, given: Mapping[str, object]) -> str:
    words = []
    for name, value in given.items():
        words += [flag(name), *map(str, value if isinstance(value, tuple) else () if value is True else [value])]
    return shlex.join(["icp", "train", recipe, *words])


def _as_call(settings: Settings, given: Mapping[str, object], parts: Sequence[Part] | None, own: Own) -> str:
    arguments = [f"parts={list(settings.parts)}"] if parts else []
    arguments += [f"{name}={name.upper()}" for name in own.given] + [f"{name}={v!r}" for name, v in given.items()]
    return f"icp.train({settings.recipe!r}, {', '.join(arguments)})"

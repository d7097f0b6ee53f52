"""The settings that a run takes from the model in `--init-from`. Flags win over them all."""

from dataclasses import replace
from typing import Any

from ..base.errors import UserError
from ..objective.methods import METHODS
from .presets import presets_of, recipe_of
from .request import Typed
from .schema import SETTINGS, TrainConfig
from .unused import purpose_if_unused

GENTLE = 0.25  # of the preset's rate, for a model that already does the task
AT_ONCE = 1e-9  # a `parting` under which y joins at the first step


def method_for(origin: TrainConfig, task: str) -> str:
    """The same parts and terms go by another name where the target is no picture: β-VAE is VIB×2."""
    if origin.own_parts or not origin.draws or task == "reconstruct":
        return origin.method
    own = METHODS[origin.method]
    return next(name for name, method in METHODS.items() if replace(method, title=own.title) == own)


def sizes_and_networks(origin: TrainConfig, typed: Typed) -> dict[str, Any]:
    """What must stay the same for its weights to fit and to see what they saw. It also chooses the preset."""
    task = typed["task"]
    found: dict[str, Any] = {"image_size": origin.image_size, "channels": origin.channels}
    for name in ("z_width", "y_width", "network_width", "network_depth", "trunk_size"):
        if not purpose_if_unused(name, origin):
            found[name] = getattr(origin, name)
    if origin.detail and typed.get("image_size", origin.image_size) != origin.image_size:
        del found["y_width"]  # a detail map belongs to one size of picture
    if recipe_of(typed["recipe"]).own_data and recipe_of(origin.recipe).own_data:
        found |= {"fit": origin.fit, "crop": origin.crop, "pixel_range": origin.pixel_range}
        # A default here was no choice, since its pictures may have had no transparency, and only one page.
        chosen = [name for name in ("background", "pages") if getattr(origin, name) != SETTINGS[name].default]
        found |= {name: getattr(origin, name) for name in chosen}

    if task == origin.task:
        if typed.get("freeze") and not origin.freeze and "backbone" not in typed:
            raise UserError("The model in --init-from has no frozen trunk to go on with. Leave out --freeze.")
        found["backbone"] = origin.backbone
        found["freeze"] = origin.freeze and typed.get("backbone", origin.backbone) == origin.backbone
        if typed.get("backbone", origin.backbone) == origin.backbone:
            found["original"] = origin.original
        if origin.preset in presets_of(typed["recipe"], task, origin.backbone, origin.freeze):
            found["preset"] = origin.preset
    elif origin.freeze:
        raise UserError("A model on a frozen trunk can only start another classifier. Add --classify.")
    elif task == "reconstruct":
        found["preset"] = "quick"
    return found


def fine_tuning(origin: TrainConfig, preset: TrainConfig) -> dict[str, Any]:
    """A model that does the task already needs neither the full rate nor a first phase."""
    if preset.task != origin.task:
        return {}
    found: dict[str, Any] = {"squeeze": (), "likelihood": origin.likelihood, "pretext": origin.pretext}
    if not preset.freeze:
        found["lr"] = preset.lr * GENTLE
    if preset.full_weight_after:
        found |= {"full_weight_after": None, "solver_weight": 1.0}
    if preset.parting:
        found["parting"] = AT_ONCE
    if not origin.perceptual:
        found["perceptual"] = 0.0
    return found


def check_preset_fits(origin: TrainConfig, preset: TrainConfig, config: TrainConfig, typed: Typed) -> None:
    """A classifier's presets are made for whichever backbone it has. Any other has networks of its own."""
    named = typed.get("preset", origin.preset)
    inherits = origin.task == config.task and "backbone" not in typed
    if named != origin.preset and inherits and not config.labelled and preset.backbone != config.backbone:
        raise UserError(
            f"--preset {named} has the {preset.backbone} networks, and the model in --init-from has the "
            f"{config.backbone} ones. Its weights would not fit, so leave out --preset or --init-from."
        )

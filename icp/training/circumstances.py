"""The defaults that follow from the machine and from the data, and not from the preset."""

from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from .. import data as sources
from ..base.errors import UserError, caution
from ..config.presets import presets_of, recipe_of
from ..config.request import Request
from ..config.resolve import Circumstances
from ..config.schema import SETTINGS
from ..data import Dataset, overview
from ..data.augmentations import harmful
from ..data.survey import surveying
from .folders import saved_run
from .machine import Machine
from .planning import Plan

LARGE_FROM_IMAGES = 50_000
LARGE_FROM_MEMORY = 14 * 10**9  # bytes of the GPU's
# The large preset's two runs are 120 PFLOP. At half the rate of a matrix product, they then take an hour and a half.
LARGE_FROM_FLOPS = 45e12


def circumstances(request: Request, machine: Machine) -> Circumstances:
    preset, why = _suggested_preset(request, machine)
    if not recipe_of(request.recipe).own_data:
        return Circumstances(preset, why)
    return Circumstances(preset, why, cache(lambda: overview(request.data)))


def without_harmful_augmentations(plan: Plan, data: Dataset) -> Plan:
    """A new run goes without an augmentation that would destroy a label, unless the user asked for it."""
    config = plan.config
    harms = harmful(data, config.mirror, config.shift, config.rotate)
    dropped = [name for name in harms if name not in plan.typed]
    for name in harms.keys() - dropped:
        caution(f"In this data, {harms[name]}. It stays on, since your config asks for it.")
    off: dict[str, Any] = {name: SETTINGS[name].default for name in dropped}
    notes = [f"In this data, {harms[name]}, so this run goes without it." for name in dropped]
    return replace(plan, config=replace(config, **off), notes=(*plan.notes, *notes))


def _suggested_preset(request: Request, machine: Machine) -> tuple[str | None, str]:
    """`large`, where the GPU and the data are up to it. Runs that have begun in `--out` settle it for the rest."""
    chosen = request.preset or request.init_from or request.repeated or request.script
    if chosen or "large" not in presets_of(request.recipe, request.task):
        return None, ""
    if begun := _begun_preset(request.root):
        return begun, f"This run has the {begun} preset, as the runs beside it do."
    capable = machine.memory >= LARGE_FROM_MEMORY and machine.matrix_rate() >= LARGE_FROM_FLOPS
    if machine.team.any(not capable):
        return None, ""
    with surveying():
        count = len(sources.load(request.recipe, request.data, size=8).splits["train"])
    if count < LARGE_FROM_IMAGES:
        return None, ""
    return "large", (
        f"With a fast GPU and {count:,} training images, this run has the large preset. --preset base is smaller and "
        "sooner done, and --max-time sets the length."
    )


def _begun_preset(root: Path) -> str | None:
    for folder in sorted([*root.glob("*/seed-*"), *root.glob("*/*/seed-*")]):
        with suppress(UserError):  # another run's damage is not this one's concern
            saved = saved_run(folder)
            if saved and saved.config.preset in ("base", "large"):
                return saved.config.preset
    return None

"""The settings that follow from a user's own pictures. They lie over the preset, and under all that the user gave."""

from typing import Any

from ..data.overviews import Overview
from .presets.preset import LEAST_DETAIL
from .request import Typed
from .schema import TrainConfig

PASSES = 70  # over the pictures, unless that makes fewer steps than these, or more than the preset's
FEWEST_STEPS = 600
NARROWEST_SKETCH = 16
TINY = 40  # pixels along the side
FEW = 5_000  # pictures
SHIFT = 2  # pixels


def view_for(pictures: Overview, preset: TrainConfig, given: Typed) -> tuple[dict[str, Any], str]:
    """How the pictures are read, and a line that says so."""
    size, channels, fit = (given.get(name) for name in ("image_size", "channels", "fit"))
    pretrained = "/" in given.get("backbone", preset.backbone)
    if pretrained:
        channels = channels or preset.channels
    # These networks were made for the preset's pictures. A frozen trunk enlarges small ones itself.
    if given["preset"] == "paper" or given["encoder"] or given["decoder"] or (pretrained and not preset.freeze):
        size = size or preset.image_size
        channels = channels or preset.channels
    if "crop" in given or preset.crop is None:
        fit = fit or "crop"
    view, line = pictures.choose(
        preset.image_size,
        size=size,
        channels=channels,
        fit=fit,
        background=given.get("background"),
        pages=given.get("pages"),
    )
    values = {
        "image_size": view.size,
        "channels": view.channels,
        "fit": view.fit,
        "background": view.background,
        "pages": view.pages,
    }
    return values, line


def run_for(pictures: Overview, size: int, preset: TrainConfig, given: Typed) -> tuple[dict[str, Any], str]:
    """The length and the code of an autoencoder that sees the pictures at `size`, and a line that says so.

    `preset` is at its own size. The other presets than `base` and `quick` were asked for by name, or suit large data.
    """
    if not preset.draws or given["preset"] not in ("base", "quick"):
        return {}, ""
    values: dict[str, Any] = {}
    if given["preset"] == "base":
        values |= _for_size(size, preset)
    if given["preset"] == "base" and pictures.count < FEW:
        # Or the sketch learns them by heart, and new pictures come out speckled.
        values |= {"shift": min(SHIFT / size, 1 / 16), "weight_decay": 0.1}
    batch_size = given.get("batch_size", values.get("batch_size", preset.batch_size))
    steps = round(PASSES * pictures.count / batch_size / 100) * 100
    values["steps"] = min(max(steps, FEWEST_STEPS), preset.steps)

    chosen = {**vars(preset), **values, **given}
    if "z_width" not in values or {"z_width", "y_width"} <= given.keys():
        return values, ""
    return values, f"At that size, z has {chosen['z_width']:,} numbers and y has {chosen['y_width']:,}."


def _for_size(size: int, preset: TrainConfig) -> dict[str, Any]:
    """Smaller pictures hold more in each pixel, so the code follows their side, and not their area."""
    share = size / preset.image_size
    if share >= 1:
        return {}
    values: dict[str, Any] = {
        "z_width": max(NARROWEST_SKETCH, round(preset.z_width * share)),
        "y_width": max(LEAST_DETAIL, round(preset.y_width * share)),
    }
    if size <= TINY:  # a step's time then goes to the weights, and hardly to the pictures
        values |= {"network_width": 48, "network_depth": 1, "batch_size": 64, "perceptual": 0.0}
    return values

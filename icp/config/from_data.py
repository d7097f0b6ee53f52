"""The settings that follow from a user's own pictures. They lie over the preset, and under all that the user gave."""

from typing import Any

from ..data.overviews import Overview
from .request import Typed
from .schema import TrainConfig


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

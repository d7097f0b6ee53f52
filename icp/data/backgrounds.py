"""Choosing what lies behind transparent pictures, so that none of them vanishes."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from ..base.images import Background, flatten

FAINT = 12  # of 255 levels: a difference that hardly shows
COLOURS: tuple[Background, ...] = ("white", "black", "grey")


def choose_background(images: Sequence[Image.Image]) -> Background:
    """The first colour on which the fewest of these pictures vanish, or none if their alpha is no transparency."""
    layers = [image for image in images if image.has_transparency_data]
    if sum(map(_alpha_is_data, layers)) > len(layers) / 2:
        return "none"
    return min(COLOURS, key=lambda colour: sum(vanishes(layer, colour) for layer in layers))


def vanishes(image: Image.Image, background: Background) -> bool:
    """Whether the picture has under a quarter of the contrast there that it would have on another background."""
    if not image.has_transparency_data:
        return False
    others: list[Background] = [*COLOURS, "none"] if _alpha_is_data(image) else [*COLOURS]
    return _contrast(image, background) < max(_contrast(image, other) for other in others) / 4


def _contrast(image: Image.Image, background: Background) -> float:
    return float(np.asarray(flatten(image, background)).std((0, 1)).max())


def _alpha_is_data(image: Image.Image) -> bool:
    """A picture that is hardly opaque anywhere has a fourth band, such as infrared, or an alpha that was never set."""
    values = np.asarray(image.convert("RGBA"))
    opacity = values[..., 3] / 255
    if np.ptp(values[..., :3], (0, 1)).max() <= FAINT:
        return False
    return bool(opacity.max() < 0.25 or np.mean((opacity > 0.05) & (opacity < 0.95)) > 0.5)

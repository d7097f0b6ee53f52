"""A photo's own light and focus, which whatever is added to it must share."""

import numpy as np

from ..base.filters import blurred, grey
from ..prior.usual import usual_colours
from .scene import UNIT, Scene

EXPOSED = 0.75  # the brightness of the highlights of a picture that takes a palette as it is
FADED = 0.1  # the highest level of black. A photo with nothing as dark merely shows nothing black.
TINTED = 0.5  # the share of the light's tint that a new colour takes
FEATURES = (slice(56, 112), slice(44, 84))  # the cells in which the tint and the focus are measured
WHITEST = 12  # of those cells
SHARP, SOFTEST = 0.42, 0.9  # the finest detail of a sharp photo, over the next; the most blur, in cells


def usual_colour(scene: Scene) -> np.ndarray:
    return usual_colours(scene.small).flatten().numpy()


def in_own_light(scene: Scene, colours: np.ndarray, subject: np.ndarray) -> np.ndarray:
    """N×3 colours that were seen beside this `subject`'s, with the scene's exposure, tint and level of black."""
    pixels = scene.square[::4, ::4].copy()
    exposure = np.clip(np.quantile(grey(pixels), 0.97) / EXPOSED, 0.4, 1) ** 0.7
    colours = colours * exposure * np.exp(TINTED * tint(scene, subject))
    black = np.quantile(grey(pixels), 0.005).clip(0, FADED)
    return np.maximum(colours, black + colours / 2).astype(np.float32)


def tint(scene: Scene, subject: np.ndarray) -> np.ndarray:
    """The log tint of the scene's light, beside that in which the subject has this colour.

    Dark skin is not warm light. So a tint counts only as far as the subject's whitest places share it.
    """
    usual = hue(subject)
    own = hue(usual_colour(scene)) - usual
    cells = scene.small[0, :, *FEATURES].flatten(1).numpy()
    whitest = cells[:, np.argsort(cells.min(0))[-WHITEST:]].mean(1)
    shared = (hue(whitest) - usual / 2) @ own / (own @ own + 1e-6)
    return own * np.clip(shared, 0, 1)


def in_focus(scene: Scene, maps: np.ndarray) -> np.ndarray:
    """Sharp maps of the scene's scale, made as soft as its subject is."""
    rows, columns = (slice(scene.zoom * each.start, scene.zoom * each.stop) for each in FEATURES)
    shade = grey(scene.square[rows, columns])
    fine, coarse = (blurred(shade, spread * len(scene.square) / UNIT) for spread in (0.5, 1.5))
    sharpness = np.abs(shade - fine).mean() / (np.abs(fine - coarse).mean() + 1e-6)
    spread = SOFTEST * scene.zoom * (1 - float(sharpness) / SHARP)
    return blurred(maps, spread) if spread > 0.3 else maps


def hue(colour: np.ndarray) -> np.ndarray:
    logs = np.log(colour.clip(0) + 0.05)
    return logs - logs.mean()

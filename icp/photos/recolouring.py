"""A change of colour: each of the surface's own pixels keeps its rank in brightness, and takes a palette's colour."""

import cv2
import numpy as np

from ..base import filters
from ..prior.retoucher import QUANTILES
from . import texture
from .light import in_own_light
from .masks import Matte
from .scene import Retouch, Scene

# Times the contrast that it had. Less would take away its sheen, and more would bring out a dark surface's noise.
FLATTEST, STEEPEST = 0.55, 3.3
FINEST = (0.8, 3.0)  # the same for the finest detail, at the least and at the most
SHADOWS = 0.7  # the power of a shadow's depth that stays
GRAIN = 0.075  # the least spread of a lightened surface's fine detail, as a share of its brightness


def recoloured(scene: Scene, matte: Matte, palette: np.ndarray) -> Retouch:
    """`palette` has a colour for each of the `QUANTILES` of brightness, and then that of the subject beside them."""
    if matte.alpha.max() <= 0:
        return scene.retouch(scene.pixels, np.ones_like(matte.alpha))
    palette = in_own_light(scene, palette[:-1], palette[-1])
    shade = _own_shade(matte, scene.zoom)
    old = np.quantile(shade[matte.alpha > 0.5 * matte.alpha.max()][::3], QUANTILES)
    new = filters.grey(palette[None])[0]
    table, slope = _colour_table(old, palette)

    smooth = filters.blurred(shade, 0.4 * scene.zoom)
    dyed = cv2.LUT(cv2.merge([cv2.convertScaleAbs(smooth, alpha=255)] * 3), table[None])
    gain = float(np.clip(slope, *FINEST))
    detail = (gain * (shade - smooth) / (filters.grey(dyed) + 0.05)).clip(-0.7, 1.5)
    middle = len(QUANTILES) // 2
    if new[middle] > old[middle]:
        detail += _missing_grain(shade, detail, matte, scene.zoom)
    # A light colour has less range than a dark one's shadows need, so those are kept apart from the palette.
    depth = ((filters.blurred(shade, 1.5 * scene.zoom) + 0.02) / (old[middle] + 0.02)).clip(0.2, 1)
    shadow = depth ** (SHADOWS * min(1, 2.5 * new[middle]))
    # Light that reaches a shadow has passed through more of the surface, and so has more of its hue.
    hue = palette[middle] / (palette[middle].max() + 1e-6)
    dyed *= ((1 + detail) * shadow)[..., None] * (1 + (1 - shadow)[..., None] * (hue - hue.mean()))
    target = scene.pixels + matte.alpha[..., None] * (dyed - matte.colour)
    return scene.retouch(target, 1 + matte.solid * (gain - 1))


def _own_shade(matte: Matte, zoom: int) -> np.ndarray:
    """The surface's brightness. What lies behind its edge would shine through it, and be taken for a highlight."""
    shade = filters.grey(matte.colour)
    side, cells = len(shade), len(shade) // zoom
    inner = filters.local_mean(filters.scaled(shade, cells), filters.scaled(matte.solid, cells).clip(0, 1) ** 4, 2)
    excess = (filters.blurred(shade, 0.7 * zoom) - filters.scaled(inner, side)).clip(0)
    return shade - 0.7 * (1 - matte.solid**4) * excess


def _colour_table(old: np.ndarray, palette: np.ndarray) -> tuple[np.ndarray, float]:
    """256×3: the new colour of each brightness, from its `old` quantiles. With it, the overall gain in contrast."""
    new = filters.grey(palette[None])[0]
    steps = np.diff(old).clip(np.diff(new) / STEEPEST, np.diff(new) / FLATTEST) + 1e-4
    knots = np.concatenate([[0], steps.cumsum()])
    knots += old[len(old) // 2] - knots[len(old) // 2]
    slope = float((new[-2] - new[1]) / (knots[-2] - knots[1]))

    # Past its ends, the palette goes on into shadow and highlight.
    knots = np.array([min(0, knots[0] - new[0] / STEEPEST), *knots, knots[-1] + 0.5])
    colours = np.stack([0.3 * palette[0], *palette, (palette[-1] + 0.3).clip(max=1)])
    table = np.stack([np.interp(np.linspace(0, 1, 256), knots, each) for each in colours.T], 1)
    return table.astype(np.float32), slope


def _missing_grain(shade: np.ndarray, detail: np.ndarray, matte: Matte, zoom: int) -> np.ndarray:
    """Streaks for where a dark surface recorded too little `detail`. They run as its own streaks and its outline do."""
    side, cells = len(shade), len(shade) // zoom
    solid = filters.scaled(matte.solid, cells).clip(0, 1)
    own = filters.local_mean(filters.scaled(np.square(detail), cells), solid, 2)
    missing = np.sqrt((GRAIN**2 - own).clip(0))
    course = texture.course(
        np.log(filters.scaled(shade, cells).clip(0) + 0.03), solid, filters.scaled(matte.alpha, cells)
    )
    scale = min(zoom, 2)
    course = filters.scaled(course, cells * scale)
    fine, locks = (texture.strands(course, 9 * scale, width * scale, wander=0.25) for width in (0.15, 0.8))
    return filters.scaled((0.9 * fine + 0.8 * locks) * filters.scaled(missing, cells * scale), side)

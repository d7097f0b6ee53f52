"""A change of colour: each of the surface's own pixels keeps its rank in brightness, and takes a palette's colour."""

import cv2
import numpy as np

from ..base import filters
from ..prior.retoucher import QUANTILES
from .masks import Matte
from .scene import Retouch, Scene

STEEPEST = 3.5  # times the contrast that it had. More would bring out the noise in a dark surface.
SHADOWS = 0.4  # the power of a shadow's depth that stays
EXPOSED = 0.75  # the brightness of the highlights of a picture that takes a palette as it is
FINEST = 2.6  # the same, of the finest detail


def recoloured(scene: Scene, matte: Matte, palette: np.ndarray) -> Retouch:
    """`palette` has a colour for each of the `QUANTILES` of brightness. It is dimmed to suit a dark photo."""
    exposure = np.quantile(filters.grey(scene.square[::4, ::4].copy()), 0.97) / EXPOSED
    palette = palette * np.float32(np.clip(exposure, 0.4, 1) ** 0.7)
    shade = filters.grey(matte.colour)
    if matte.alpha.max() <= 0:
        return scene.retouch(scene.pixels, np.ones_like(shade))
    # What lies behind the surface's edge would shine through it, and be taken for a highlight.
    side, cells = len(shade), len(shade) // scene.zoom
    inner = filters.local_mean(filters.scaled(shade, cells), filters.scaled(matte.solid, cells).clip(0, 1) ** 4, 2)
    shade += (
        0.7
        * (1 - matte.solid**4)
        * (filters.scaled(inner, side) - filters.blurred(shade, 0.7 * scene.zoom)).clip(max=0)
    )
    old = np.quantile(shade[matte.alpha > 0.5 * matte.alpha.max()][::3], QUANTILES)
    new = filters.grey(palette[None])[0]
    steps = np.maximum(np.diff(old), np.diff(new) / STEEPEST) + 1e-4
    knots = np.concatenate([[0], steps.cumsum()])
    knots += old[len(old) // 2] - knots[len(old) // 2]

    # Past its ends, the palette goes on into shadow and highlight.
    knots = np.array([min(0, knots[0] - new[0] / STEEPEST), *knots, knots[-1] + 0.5])
    colours = np.stack([0.3 * palette[0], *palette, (palette[-1] + 0.3).clip(max=1)])
    table = np.stack([np.interp(np.linspace(0, 1, 256), knots, each) for each in colours.T], 1).astype(np.float32)
    smooth = filters.blurred(shade, 0.4 * scene.zoom)
    gain = float(np.clip((new[-2] - new[1]) / (knots[-3] - knots[2]), 0.5, FINEST))
    dyed = cv2.LUT(cv2.merge([cv2.convertScaleAbs(smooth, alpha=255)] * 3), table[None])
    dyed *= 1 + (gain * (shade - smooth) / (filters.grey(dyed) + 0.05))[..., None].clip(-0.7, 1.5)
    # A light colour has less range than a dark one's shadows need, so those are kept apart from the palette.
    depth = (filters.blurred(shade, 1.5 * scene.zoom) + 0.03) / (old[len(old) // 2] + 0.03)
    dyed *= (depth.clip(0.3, 1) ** (SHADOWS * min(1, 2.5 * new[len(new) // 2])))[..., None]
    target = scene.pixels + matte.alpha[..., None] * (dyed - matte.colour)
    return scene.retouch(target, 1 + matte.solid * (gain - 1))

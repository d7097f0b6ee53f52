"""Carrying the painter's strokes over to a photo that is larger than the pictures that it learned from."""

import cv2
import numpy as np
import torch
from torch.nn import functional as F

from ..base.appearance import blur
from ..base.filters import blurred, dilated, grey, local_mean, ramp, scaled, warped
from ..prior.painter import Painter
from . import borders
from .light import in_focus
from .scene import UNIT, Retouch, Scene, to_array
from .sharpener import sharpened
from .texture import grain

LIGHTENED = (0.04, 0.22)  # in log brightness: between these, a place comes to count as painted


def painted(scene: Scene, painter: Painter, subject: int, sign: int, coats: float, kept: np.ndarray) -> Retouch:
    """The photo's own pixels are moved and shaded. Only under paint do they lose their detail.

    A trace that hardly shows at the painter's size is plain in a large photo. More than one of its `coats` covers that.
    What the 128×128 mask `kept` marks gets only the first coat, since more would wash it out.
    """
    rows, columns = painter.window(subject)
    margins = columns.start, UNIT - columns.stop, rows.start, UNIT - rows.stop
    window, side = scene.small[..., rows, columns].clamp(0, 1), len(scene.square)
    strokes = painter(window, subject, torch.tensor([sign]))
    alpha = strokes.alpha.lerp(blur(F.max_pool2d(strokes.alpha, 3, 1, 1)), min(0.5, coats - 1))
    alpha = (1 - (1 - alpha) ** coats).lerp(strokes.alpha, torch.tensor(kept[rows, columns]))
    thick = strokes._replace(alpha=alpha)
    thin, covered = (to_array(each.on(window)[0]) for each in (strokes, thick))
    flow, gain, cover = (to_array(F.pad(each, margins)[0]) for each in thick[:3])
    shade, paint = np.exp(grey(gain)), cover[..., 0]

    before = warped(to_array(scene.small[0]), flow)
    after = before.copy()
    # The painter chose its colours for one coat, so the overall colour stays that one's.
    excess = local_mean(covered - thin, to_array(thick.alpha[0])[..., 0], 2.5)
    after[rows, columns] = (covered - 0.85 * cover[rows, columns] * excess).clip(0, 1)
    # What was lightened much was the dark thing itself, as stubble is, and its texture must go with it.
    lightened = blurred(np.log((grey(after).clip(0) + 0.05) / (grey(before).clip(0) + 0.05)), 1.2)
    paint = np.maximum(paint, 0.85 * ramp(lightened, *LIGHTENED) * (1 - kept))
    # An edge that was painted out would leave its finest part as a ghost, so detail goes a little beyond the paint.
    lost = blurred(dilated(_lost(before, after, paint), 1), 0.7) * (1 - kept * (1 - paint))
    after, lost, rim = _smoothed(before, after, lost, paint, shade, kept)
    pad = scene.zoom * scene.margin
    flow = borders.continued_flow(scaled(flow, side) * scene.zoom, pad)
    moved = warped(scene.pixels, flow)
    square = moved[scene.inside]

    gain = scaled(shade * (1 - lost), side).clip(0)
    target = square + scaled(after - before, side) + (gain - 1)[..., None] * (square - scaled(before, side))
    share = scaled(lost * (1 - rim), side).clip(0, 1)
    detail = sharpened(after, share) - scaled(after, side) + grain(square, before)[..., None]
    target += share[..., None] * in_focus(scene, detail)
    gain = borders.continued_maps(gain[..., None] - 1, pad)[..., 0] + 1
    return scene.retouch(moved + borders.continued_maps(target - square, pad), gain, flow)


def _smoothed(
    before: np.ndarray, after: np.ndarray, lost: np.ndarray, paint: np.ndarray, shade: np.ndarray, kept: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Broad paint has a faint weave, which a large photo would show. At its rim, the photo's own strands run into it.

    Gives the new picture, the share of the photo's detail that is then lost, and the mask of that rim.
    """
    broad = ramp(blurred(paint, 2), 0.35, 0.7)
    after = after + broad[..., None] * (cv2.bilateralFilter(after, 9, 0.22, 2.5) - after)
    depth = blurred(paint, 1.5)
    rim = ramp(blurred(dilated(broad, 3), 1.5), 0.2, 0.7) * (1 - ramp(depth, 0.62, 0.8))
    rim *= 1 - blurred(dilated(kept, 9), 2)
    faded = ramp(depth, 0.3, 0.72)
    own = (shade * (1 - faded))[..., None] * (before - blurred(before, 1.3))
    after += rim[..., None] * (blurred(after, 1.3) + own - after)
    return after, lost + rim * (faded - lost), rim


def _lost(before: np.ndarray, after: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """H×W: the share of the photo's detail that no longer belongs, since the edges that it lay on have gone."""
    old, new = (np.log(grey(each).clip(0) + 0.05) for each in (before, after))
    old, new = old - blurred(old, 1.5), new - blurred(new, 1.5)
    left = (blurred(old * new, 1) + 1e-3) / (blurred(old * old, 1) + 1e-3)
    return np.maximum(ramp(1 - left, 0.15, 0.55) * ramp(alpha, 0.03, 0.2), ramp(alpha, 0.3, 0.9))

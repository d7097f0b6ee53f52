"""Carrying the painter's strokes over to a photo that is larger than the pictures that it learned from."""

import numpy as np
import torch
from torch.nn import functional as F

from ..base.filters import blurred, dilated, grey, ramp, scaled, warped
from ..prior.painter import Painter
from . import borders
from .scene import UNIT, Retouch, Scene, to_array
from .texture import finer


def painted(scene: Scene, painter: Painter, subject: int, sign: int, passes: int = 1) -> Retouch:
    """The photo's own pixels are moved and shaded. Only under paint do they lose their detail.

    Each further pass works on the result of the last, and so finishes what that left half done.
    """
    rows, columns = painter.window(subject)
    margins = columns.start, UNIT - columns.stop, rows.start, UNIT - rows.stop
    window, side = scene.small[..., rows, columns].clamp(0, 1), len(scene.square)
    small = to_array(scene.small[0])
    flow, kept = np.zeros((UNIT, UNIT, 2), np.float32), np.ones((UNIT, UNIT), np.float32)
    shade = np.ones_like(kept)
    for _ in range(passes):
        strokes = painter(window, subject, torch.tensor([sign]))
        window = strokes.on(window).clamp(0, 1)
        step, gain, alpha = (to_array(F.pad(each, margins)[0]) for each in strokes[:3])
        flow = step + warped(flow, step)
        shade = warped(shade, step) * np.exp(grey(gain))
        kept = warped(kept, step) * (1 - alpha[..., 0])

    before = warped(small, flow)
    after = before.copy()
    after[rows, columns] = to_array(window[0])
    # An edge that was painted out would leave its finest part as a ghost, so detail goes a little beyond the paint.
    lost = blurred(dilated(_lost(before, after, 1 - kept), 1), 0.7)
    pad = scene.zoom * scene.margin
    flow = borders.continued_flow(scaled(flow, side) * scene.zoom, pad)
    moved = warped(scene.pixels, flow)
    square = moved[scene.inside]

    gain = scaled(shade * (1 - lost), side).clip(0)
    target = square + scaled(after - before, side) + (gain - 1)[..., None] * (square - scaled(before, side))
    target += finer(square, after, before, lost, scene.zoom)[..., None]
    gain = borders.continued_maps(gain[..., None] - 1, pad)[..., 0] + 1
    return scene.retouch(moved + borders.continued_maps(target - square, pad), gain, flow)


def _lost(before: np.ndarray, after: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """H×W: the share of the photo's detail that no longer belongs, since the edges that it lay on have gone."""
    old, new = (np.log(grey(each).clip(0) + 0.05) for each in (before, after))
    old, new = old - blurred(old, 1.5), new - blurred(new, 1.5)
    left = (blurred(old * new, 1) + 1e-3) / (blurred(old * old, 1) + 1e-3)
    return np.maximum(ramp(1 - left, 0.15, 0.55) * ramp(alpha, 0.03, 0.2), ramp(alpha, 0.3, 0.9))

"""Opening a gap, such as a mouth: its two sides are drawn apart along their seam, so they stay the photo's own."""

from typing import NamedTuple

import cv2
import numpy as np

from ..base.filters import blurred, grey, largest, ramp, scaled, warped
from ..prior.insides import RIM
from ..prior.seams import Seam, find_seam
from . import borders, light
from .scene import UNIT, Retouch, Scene
from .sharpener import sharpened

HEIGHT = 0.2  # of a gap, over its width
UPPER = 0.3  # the share of that height by which its upper side moves
AJAR = 0.5  # the share of the height that lay open already, at most. What showed there is covered.
REACHES = (13, 34)  # cells above and below it over which the movement dies away
DEPTH, LINES = 0.4, 0.8  # how much a mean's shadows and its lines are deepened, since averaging paled them
LIT = 0.6  # the power of the subject's brightness that the inside takes. Teeth are not as dark as dark skin.
WARMED = 0.2  # the share of the subject's own hue that is reflected onto it


class Gap(NamedTuple):
    """Maps of the square: the `flow` that parts the sides, and the share of each pixel that then lies `between` them.

    A place there lies from −1 to 1 `across` the gap, and from 0 to 1 `down` it.
    """

    flow: np.ndarray
    between: np.ndarray
    across: np.ndarray
    down: np.ndarray


def opened(scene: Scene, first: Retouch, place: np.ndarray, inside: np.ndarray, ajar: float) -> Retouch | None:
    """The `first` retouch, and then a gap that shows the pattern `inside`.

    None if there is no seam near the 128×128 `place` where a gap may lie. It is from 0 to 1 `ajar` already.
    """
    shut = scene.retouched(first)
    seam = find_seam(shut.square, place)
    if seam is None:
        return None
    gap = _parted(seam, len(scene.square), ajar)
    flow = borders.continued_flow(gap.flow, scene.zoom * scene.margin)
    target = warped(shut.pixels, flow)
    square, between = target[scene.inside], gap.between[..., None]
    drawn = square + between * (_inside(scene, gap, inside) - square)
    drawn += light.in_focus(scene, sharpened(scaled(drawn, UNIT), gap.between) - drawn)
    square += between * (drawn - square)

    earlier, gain = np.zeros_like(flow), np.ones(flow.shape[:2], np.float32)
    earlier[first.box], gain[first.box] = first.flow, first.gain
    gain[scene.inside] *= 1 - gap.between
    return scene.retouch(target, gain, flow + warped(earlier, flow, kind=cv2.INTER_LINEAR))


def _parted(seam: Seam, side: int, ajar: float) -> Gap:
    zoom = side / UNIT
    across, down = seam.places(side)
    height = HEIGHT * (seam.right - seam.left) * (1 - np.square(across)).clip(0) ** 0.8

    flow = np.zeros((side, side, 2), np.float32)
    between = ramp(height, 0, 0.6)
    for way, share, reach in zip((-1, 1), (UPPER, 1 - UPPER), REACHES, strict=True):
        edge = share * height
        beyond = way * down - edge
        near = (1 - AJAR * ajar) * edge
        moved = near + ramp(beyond, 2, 10) * (blurred(near, 5 * zoom) - near)
        moved = np.minimum(moved * (1 - ramp(beyond, 1, reach)), (way * down).clip(0))
        flow[..., 1] -= way * zoom * moved
        between = between * (1 - ramp(beyond, -0.2, 0.8))
    return Gap(flow, between, np.broadcast_to(across, down.shape), UPPER + down / (height + 0.8))


def _inside(scene: Scene, gap: Gap, pattern: np.ndarray) -> np.ndarray:
    """The pattern's colours at each place of the square, in the scene's light."""
    logs = np.log(pattern[:, :-1].transpose(1, 2, 0).clip(0.01)).copy()
    shade = grey(logs)
    shadows = (shade - np.quantile(shade, 0.9)).clip(max=0)
    lines = shade - cv2.GaussianBlur(shade, (0, 0), 4, sigmaY=0.1)
    # A deeper shadow has a deeper hue, or it would look like soot.
    logs += (DEPTH * shadows + LINES * lines)[..., None] * (1 - 1.5 * light.hue(pattern[:, -1, 0]))

    subject = pattern[:, -1, 0]
    usual = light.usual_colour(scene) + 0.01
    around = blurred(largest(scene.square), 6 * scene.zoom)
    exposure = LIT * np.log(np.sqrt((around + 0.08) * usual.max()) / subject.max())[..., None]
    tint = light.TINTED * light.tint(scene, subject) + WARMED * (light.hue(usual) - light.hue(subject))
    columns, rows = (gap.across + 1) / 2, (gap.down + RIM) / (1 + 2 * RIM)
    found = cv2.remap(logs, (UNIT - 1) * columns, (UNIT - 1) * rows, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    return np.exp(found + exposure + tint).astype(np.float32)

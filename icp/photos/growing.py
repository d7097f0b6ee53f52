"""More of a surface, as a fringe is of hair."""

import cv2
import numpy as np

from ..base.filters import blurred, dilated, eroded, grey, local_mean, ramp, scaled
from ..prior.retoucher import Look, Pattern, Retoucher
from . import borders, texture
from .light import in_focus
from .placing import placed, subject_of
from .scene import UNIT, Retouch, Scene

STRAIGHT = 0.45  # how far its streaks turn from the pattern's course towards straight down
CONTRASTS = (0.13, 0.21)  # the least and the most of its streaks, in log brightness
LIT = 0.6  # the share of the light and shade beneath it that it takes


def grown(scene: Scene, retoucher: Retoucher, look: Look, pattern: Pattern, mask: np.ndarray) -> Retouch:
    """In the colours that the surface has in the photo, with streaks that run as they do in the pattern.

    `mask` is the surface's coarse one.
    """
    side, zoom, maps = len(scene.square), scene.zoom, placed(pattern.values, look)
    span = slice(scene.margin // 2, (scene.margin + UNIT) // 2)
    own, subject = scaled(mask[span, span], UNIT).clip(0, 1), subject_of(retoucher, look)
    bare, extent = _extent(maps[..., 1], own, subject)

    angle = np.arctan2(maps[..., 4], maps[..., 3] - STRAIGHT) / 2
    course = np.dstack([np.cos(angle), np.sin(angle)])
    course = scaled(course * np.sign(course[..., 1:]), side)
    fine = texture.strands(course, 12 * zoom, 0.13 * zoom, wander=0.25)
    locks = texture.strands(course, 20 * zoom, 0.6 * zoom, wander=0.2)
    tresses = scaled(texture.strands(scaled(course, UNIT), 28, 1.8, wander=0.15), side)
    fine, locks = in_focus(scene, fine), in_focus(scene, locks)

    # Towards its end it thins out, and parts between its locks.
    wanted = scaled(blurred(maps[..., 0], 1.5), side)
    loose = 0.075 * locks + 0.06 * fine + 0.05 * tresses
    extent = scaled(extent, side)
    cover = ramp(wanted + loose * ramp(wanted, 0.25, 0.55), 0.5, 0.9)
    cover *= ramp(extent + 0.06 * (fine + locks) * (extent > 0.05), 0.1, 0.9)

    colour, contrast = _colour(scene, own, bare, subject)
    shade = 0.8 * scaled(blurred(maps[..., 2], 1.5).clip(max=0.1), side) + contrast * (
        0.75 * fine + 0.6 * locks + 0.55 * tresses
    )
    # Its highlights are paler than its shadows.
    drawn = np.exp(colour + shade[..., None]) - 0.04
    drawn += 0.3 * (shade * grey(drawn)).clip(0)[..., None] - 0.3 * shade.clip(0)[..., None] * drawn
    shadow = 1 - 0.4 * blurred(cover, 2.2 * zoom) * scaled(1 - own, side).clip(0, 1)
    target = drawn * cover[..., None] + scene.square * (shadow * (1 - cover))[..., None]
    pad = zoom * scene.margin
    change, gain = (borders.continued_maps(each, pad) for each in (target - scene.square, -cover[..., None]))
    return scene.retouch(scene.pixels + change, 1 + gain[..., 0])


def _extent(added: np.ndarray, own: np.ndarray, subject: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """128×128: what is bare from where a pattern adds the surface up to the photo's `own`, and what is drawn on.

    The second runs on into the photo's own, so that there is no seam.
    """
    head = blurred(eroded(_hull(np.maximum(own, subject) > 0.6), 3), 2)
    new = np.maximum.accumulate(ramp(added, 0.12, 0.35)[::-1], 0)[::-1]
    new = cv2.dilate(new, np.ones((1, 17), np.uint8))
    bare = ramp(blurred(dilated(new * (1 - own) * head, 6), 5), 0.05, 0.9)
    return bare, head * bare * np.maximum(blurred(new, 1), own)


def _colour(scene: Scene, own: np.ndarray, bare: np.ndarray, subject: np.ndarray) -> tuple[np.ndarray, float]:
    """The log colour of the new surface at each pixel, and the contrast of the streaks in the photo's `own`."""
    picture = scaled(scene.square, UNIT).clip(0)
    logs = np.log(picture + 0.04)
    near = eroded(ramp(own, 0.7, 0.9), 1) * dilated(ramp(bare, 0.3, 0.6), 10)
    near *= np.exp(-np.square(logs - np.median(logs[near >= 0.5 * near.max()][::5], 0)).sum(2) / 2.5)
    streaks = grey(logs) - blurred(grey(logs), 2.5)
    contrast = np.sqrt((np.square(streaks) * near).sum() / (near.sum() + 1))

    # It bulges as what it covers does, and so is lit as that was.
    beneath = ramp(subject, 0.4, 0.8) * (1 - own) * ramp(bare, 0.3, 0.8) + 1e-4
    light = local_mean(grey(logs), beneath, 4)
    light = (light - (light * beneath).sum() / beneath.sum()).clip(-0.5, 0.3) * blurred(1 - own, 4)
    colour = np.log(local_mean(picture + 0.04, near + 1e-4, 20)) + LIT * light[..., None] - 0.12
    return scaled(colour, len(scene.square)), float(np.clip(contrast, *CONTRASTS))


def _hull(places: np.ndarray) -> np.ndarray:
    found = np.zeros(places.shape, np.float32)
    if places.any():
        cv2.fillConvexPoly(found, cv2.convexHull(cv2.findNonZero(places.view(np.uint8))), (1,))
    return found

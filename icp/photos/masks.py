"""A picture's own mask of a surface, such as its hair: read by the reader, and refined on the picture's pixels."""

from typing import NamedTuple

import cv2
import numpy as np

from ..base import filters
from ..prior.retoucher import Retoucher
from .scene import Scene, to_array, to_tensor

ANOTHER = 0.2  # steady parts elsewhere are another subject's, if they have this share of the area of this one's
NEAR = 4  # cells: how far around a pixel the colours of both sides of an edge are taken


class Matte(NamedTuple):
    """Each pixel is `alpha` of the surface, whose own colour there is `colour`. `solid` is 1 well inside it."""

    alpha: np.ndarray
    colour: np.ndarray
    solid: np.ndarray


def coarse_mask(retoucher: Retoucher, scene: Scene, surface: int) -> np.ndarray:
    """One number for each 2×2 cells of the scene: the chance that it shows this surface, of the square's subject."""
    reading = retoucher.reader(to_tensor(filters.scaled(scene.pixels, len(scene.pixels) // scene.zoom)))
    mask = reading.surfaces[0, surface].sigmoid().numpy()
    if not scene.margin:
        return mask
    steady = to_array(reading.parts[0].softmax(0)[retoucher.steady].sum(0, keepdim=True))
    return mask * _own(mask, filters.scaled(steady, len(mask)) > 0.6, scene.margin // 2)


def _own(mask: np.ndarray, steady: np.ndarray, margin: int) -> np.ndarray:
    """1 where the mask hangs together with the subject in the middle, and lies nearer to it than to any other."""
    count, subjects = cv2.connectedComponents(steady.view(np.uint8))
    central = np.bincount(subjects[margin:-margin, margin:-margin].ravel(), minlength=count)[1:]
    if not central.any():
        return np.pad(np.ones((len(mask) - 2 * margin,) * 2, np.float32), margin)
    own, areas = subjects == 1 + central.argmax(), np.bincount(subjects.ravel())
    others = steady & ~own & (areas[subjects] > ANOTHER * own.sum())
    distance = _distance_to(own)
    nearer = filters.ramp(_distance_to(others) - distance, -2, 2) if others.any() else np.ones_like(mask)
    _, pieces = cv2.connectedComponents((mask * nearer > 0.4).view(np.uint8))
    attached = np.isin(pieces, pieces[(distance < 8) & (pieces > 0)]).astype(np.float32)
    return nearer * filters.blurred(filters.dilated(attached, 3), 1)


def _distance_to(places: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform((~places).view(np.uint8), cv2.DIST_L2, 3)


def matte(pixels: np.ndarray, coarse: np.ndarray, zoom: int) -> Matte:
    """Near the mask's edge, a pixel is a mix of the colours on both sides, and its own colour says how much of each.

    Where both sides look alike, the reader's mask stands.
    """
    side, small = len(pixels), filters.scaled(pixels, len(coarse))
    inside = filters.eroded(filters.ramp(coarse, 0.55, 0.9), 1)
    outside = filters.eroded(filters.ramp(1 - coarse, 0.7, 0.95), 1)
    front, back = (filters.local_mean(small, each, NEAR / 2) for each in (inside, outside))
    apart = np.square(front - back).sum(2)
    unrest = filters.local_mean(np.square(small - back).sum(2), outside, NEAR / 2)
    trust = apart / (apart + 2 * unrest + 0.01)
    direction = (front - back) / (apart[..., None] + 1e-4)

    rough, solid, clear, trust, level = (
        filters.scaled(filters.blurred(each, 0.6), side).clip(*limits)
        for each, limits in (
            *((each, (0, 1)) for each in (coarse, inside, outside, trust)),
            ((direction * back).sum(2), (None, None)),
        )
    )
    mixed = cv2.transform(filters.scaled(direction, side) * pixels, np.ones((1, 3))) - level
    read = filters.ramp(rough, 0.25, 0.75)
    by_colour = ((mixed - 0.1) / 0.8).clip(0, 1) * filters.ramp(rough, 0.02, 0.25)
    alpha = np.maximum(solid, (1 - clear) * (read + trust * (by_colour - read)))
    colour = pixels + (1 - alpha)[..., None] * filters.scaled(front - back, side)
    return Matte(alpha, colour.clip(0, 1), solid)

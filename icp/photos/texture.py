"""Fine detail for what is new, where the photo has none of its own."""

import cv2
import numpy as np

from ..base.filters import blurred, grey, scaled


def grain(square: np.ndarray, small: np.ndarray) -> np.ndarray:
    """H×H: noise as strong as the detail that the photo's `square` has in its plain places, beyond its `small` copy."""
    side = len(square)
    own = grey(square) - scaled(grey(small), side)
    usual = np.median(np.abs(own[side // 3 : -side // 4, side // 3 : -side // 3])) / 0.675
    return usual * _noise(side, 0.2 * side / len(small))


def strands(course: np.ndarray, length: float, width: float, wander: float) -> np.ndarray:
    """H×W streaks of unit spread along an H×W×2 `course`, by line integral convolution (Cabral and Leedom, 1993).

    They are about `length` pixels long to either side, and stray from the course by about `wander` radians.
    """
    side = len(course)
    angle = np.arctan2(course[..., 1], course[..., 0]) + wander / 2 * _noise(side, length / 2, 1)
    across, down = np.cos(angle), np.sin(angle)
    rows, columns = np.indices((side, side), np.float32)
    found, step = _noise(side, max(0.3, width), round(10 * width)), max(0.7, width)
    while step < length:  # each round doubles the length
        ends = ((columns + way * across, rows + way * down) for way in (step, -step))
        ahead, behind = (cv2.remap(found, *each, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT) for each in ends)
        found, step = found + (ahead + behind) / 2, 2 * step
    return (found - found.mean()) / found.std()


def _noise(side: int, spread: float, seed: int = 0) -> np.ndarray:
    noise = blurred(np.random.default_rng(seed).standard_normal((side, side), np.float32), spread)
    return noise / noise.std()


def course(shades: np.ndarray, weights: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """H×W×2: the direction of the streaks in `shades` or, where they have none, of the outline of the `mask`."""
    found = blurred(_across(shades) * weights[..., None], 4) + 0.02 * blurred(_across(blurred(mask, 2)), 10)
    angle = np.arctan2(found[..., 1], found[..., 0]) / 2
    return np.dstack([-np.sin(angle), np.cos(angle)])


def _across(maps: np.ndarray) -> np.ndarray:
    """H×W×2: the slope with its angle doubled, so that opposite slopes add up."""
    down, across = np.gradient(maps)
    return np.dstack([across**2 - down**2, 2 * across * down])

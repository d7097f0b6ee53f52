"""Where an edit meets the border of the model's square. Hair does not end there, so its new colour must not."""

import cv2
import numpy as np

from ..base.filters import ramp

MARGIN = 0.35  # of the square's side: how far outside it a change is carried, at most
FEATHER = 0.08  # of its side: the band inside the border in which the model's own edit hands over
GRID = 48  # places along the square's side, at which the carried change is worked out
ALIKE = 0.07  # colours this far apart are seldom the same hair
WEAK, STRONG = 0.03, 0.1  # a change up to the first is not carried, and one from the second is carried whole


def continued_flow(flow: np.ndarray, pad: int) -> np.ndarray:
    """The square's H×W×2 flow, with `pad` pixels on every side in which it dies away."""
    if not pad:
        return flow
    outside = np.abs(np.arange(len(flow) + 2 * pad, dtype=np.float32) - pad - len(flow) / 2 + 0.5) - len(flow) / 2
    fade = 1 - ramp(outside, 0, min(pad, MARGIN * len(flow)))
    return cv2.copyMakeBorder(flow, pad, pad, pad, pad, cv2.BORDER_REPLICATE) * (fade[:, None] * fade)[..., None]


def continued_maps(maps: np.ndarray, pad: int) -> np.ndarray:
    """The square's H×W×C change, with `pad` pixels on every side in which its mirror image soon dies away."""
    if not pad:
        return maps
    outside = np.abs(np.arange(len(maps) + 2 * pad, dtype=np.float32) - pad - len(maps) / 2 + 0.5) - len(maps) / 2
    fade = 1 - ramp(outside, 0, FEATHER * len(maps))
    return np.pad(maps, [(pad, pad), (pad, pad), (0, 0)], "symmetric") * (fade[:, None] * fade)[..., None]


def continued(maps: np.ndarray, change: np.ndarray, around: np.ndarray) -> np.ndarray:
    """The square's `maps`, whose first three channels add colour, on a canvas with a margin on every side.

    `change` is what the edit does to the drawing, and `around` is the photo on that canvas. All are H×W×C.
    """
    side, pad = len(maps), (len(around) - len(maps)) // 2
    places = (np.arange(len(around), dtype=np.float32) - pad + 0.5) / side
    depth = np.minimum(places, 1 - places)  # inside the border, or else negative
    inside = ramp(depth, 0, FEATHER)[:, None] * ramp(depth, 0, FEATHER)
    beyond = np.hypot(depth.clip(max=0)[:, None], depth.clip(max=0))
    fade = 1 - ramp(beyond / min(MARGIN, pad / side), 0.3, 0.9)

    change, maps = (np.pad(each, [(pad, pad), (pad, pad), (0, 0)]) for each in (change, maps))
    rim = (np.minimum(depth[:, None], depth) > 0) & (inside < 1)
    maps *= inside[..., None]
    maps[..., :3] += _carried(change, around, rim, side) * (fade * (1 - inside))[..., None]
    return maps


def _carried(change: np.ndarray, around: np.ndarray, rim: np.ndarray, side: int) -> np.ndarray:
    """Each place takes the change of the places on the `rim` that are near it, and had its colour."""
    size = round(len(around) * min(1, GRID / side))
    moves, colours, share = (
        cv2.resize(each, (size, size), interpolation=cv2.INTER_AREA) for each in (change, around, rim * np.float32(1))
    )
    known = share > 0.99
    moves = moves[known]
    if np.abs(moves).max(initial=0) <= WEAK:
        return np.zeros_like(change)
    places = np.indices((size, size), np.float32).transpose(1, 2, 0) * (len(around) / side / size)
    nearness = (_squared_distances(places, places[known]) + np.float32(0.003)) ** -2
    likeness = np.exp(-_squared_distances(colours, colours[known]) / (3 * ALIKE**2))
    weights = nearness * likeness
    # A colour that no place nearby has is something else, and takes no change.
    carried = weights @ moves / (weights.sum(1) + 0.02 * nearness.sum(1))[:, None]
    carried *= ramp(np.abs(carried).max(1, keepdims=True), WEAK, STRONG)
    return cv2.resize(carried.reshape(size, size, 3), change.shape[:2], interpolation=cv2.INTER_LINEAR)


def _squared_distances(grid: np.ndarray, points: np.ndarray) -> np.ndarray:
    rows = grid.reshape(-1, grid.shape[2])
    return np.square(rows).sum(1)[:, None] + np.square(points).sum(1) - 2 * rows @ points.T

"""The outline of a gap is a lens: the columns of its two corners, their rows, and how far its top and bottom sag."""

import cv2
import numpy as np

from ..base.filters import blurred, dilated, ramp, scaled
from .gaps import colour_bins
from .reader import SIDE

ZOOM = 2  # pixels for each cell, at which the gap is found
LEAST = 40  # of those pixels
CANDIDATES, BEST, ROUNDS = 500, 25, 12  # of the search for its outline
ALONG = np.linspace(-1, 1, 41, dtype=np.float32)


def find_lens(square: np.ndarray, odds: np.ndarray, place: np.ndarray) -> np.ndarray | None:
    """In cells, or None if the H×H×3 picture shows no gap.

    `odds` has the log odds of each colour's bin, and the 128×128 `place` is where a gap may lie.
    """
    picture = scaled(square, ZOOM * SIDE).clip(0, 1)
    chances = ramp(blurred(odds[colour_bins(picture)], 0.8), 0.3, 1.3) * scaled(ramp(place, 0.1, 0.4), ZOOM * SIDE)
    inside = cv2.morphologyEx((chances > 0.5).view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 5), np.uint8))
    count, pieces, boxes, _ = cv2.connectedComponentsWithStats(inside)
    if count < 2 or boxes[1:, cv2.CC_STAT_AREA].max() < LEAST:
        return None
    near = scaled(blurred(dilated(ramp(place, 0.15, 0.4), 7), 2), ZOOM * SIDE)
    return _outline(picture, pieces == 1 + boxes[1:, cv2.CC_STAT_AREA].argmax(), near) / ZOOM


def _outline(picture: np.ndarray, seed: np.ndarray, place: np.ndarray) -> np.ndarray:
    """The lens that holds the `seed`, has its rim's hue just outside it and not within, and has dark corners.

    It is found by the cross-entropy method (Rubinstein, 1999).
    """
    logs = np.log(blurred(picture, 0.6) + 0.1)
    hues, shade, marks = np.diff(logs, axis=2), logs.mean(2), seed.view(np.uint8)
    rim = (cv2.dilate(marks, np.ones((13, 1), np.uint8)) > dilated(marks, 2)).nonzero()
    tint = hues @ (np.median(hues[rim], 0) - np.median(hues[seed], 0))
    tint = (tint - np.median(tint[seed])) / (np.percentile(tint[rim], 70) - np.median(tint[seed]) + 1e-6)
    dark = ramp(np.minimum(blurred(shade, 7), np.median(shade[rim]) + 0.05) - shade, 0.1, 0.5)
    like_rim = (tint.clip(0, 1.2) * (1 - dark)).astype(np.float32)
    worth = (0.5 - like_rim) * 0.6 + 0.3 * seed + 0.3 * dark - 0.6 * (1 - place)
    above = np.vstack([np.zeros((1, len(worth))), worth.cumsum(0)]).astype(np.float32)
    corners = blurred(dark.astype(np.float32), 1.2)

    rows, columns = seed.nonzero()
    high, low = np.percentile(rows, (3, 97))
    centre, half = columns.mean(), max(18, (columns.max() - columns.min()) / 2 + 6)
    start = middle = np.array([centre - half, centre + half, high - 1, high - 1, 2, low - high + 1], np.float32)
    spread, random = np.array([7, 7, 4, 4, 3, 4], np.float32), np.random.default_rng(0)
    for _ in range(ROUNDS):
        lenses = (middle + spread * random.standard_normal((CANDIDATES, 6))).astype(np.float32)
        across = (lenses[:, :1] * (1 - ALONG) + lenses[:, 1:2] * (1 + ALONG)) / 2
        top, bottom = edges(lenses, ALONG)
        gains = _at(above, across, bottom + 0.5) - _at(above, across, top + 0.5)
        for edge, way in ((top, -1), (bottom, 1)):
            gains += 2 * (_at(like_rim, across, edge + 1.5 * way) - _at(like_rim, across, edge - 1.5 * way))
        scores = gains.mean(1) * (lenses[:, 1] - lenses[:, 0]) + 30 * _at(corners, lenses[:, :2], lenses[:, 2:4]).sum(1)
        scores -= 0.08 * np.square(lenses - start).sum(1) + 0.4 * np.square(lenses[:, 2] - lenses[:, 3])
        best = lenses[np.argsort(-scores)[:BEST]]
        middle, spread = best.mean(0), 0.7 * best.std(0) + 0.3 * spread
    return middle


def _at(values: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return cv2.remap(values, columns - 0.5, rows - 0.5, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def edges(lenses: np.ndarray, along: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the tops and bottoms of N lenses, at M places from −1 to 1 between their corners."""
    chord, bulge = (lenses[:, 2:3] * (1 - along) + lenses[:, 3:4] * (1 + along)) / 2, 1 - along**2
    top = chord + lenses[:, 4:5] * bulge
    return top, top + (lenses[:, 5:6] - lenses[:, 4:5]).clip(0) * bulge**0.75

"""A seam is the dark line along which a gap is shut, as between two lips."""

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from ..base.filters import blurred, grey, ramp, scaled
from .reader import SIDE

ZOOM = 2  # pixels for each cell, at which the seam is found
FAINTEST = 0.05  # the depth of a seam, in log brightness
CLEAR = 0.3  # the share of its usual depth at which it ends
BEND = 0.03  # the cost of a step up or down, as a depth
LENGTHS = (0.95, 1.45)  # the least and the most of a seam, over the width of the place where gaps lie


class Seam(NamedTuple):
    """The columns of its ends, and its row at each column, in cells."""

    left: float
    right: float
    row: np.polynomial.Polynomial

    def places(self, side: int) -> tuple[np.ndarray, np.ndarray]:
        """Where each pixel of a square lies: across the seam, 1×side from −1 to 1, and side×side cells below it."""
        cells = (np.arange(side, dtype=np.float32) + 0.5) * SIDE / side
        across = (2 * cells - self.left - self.right) / (self.right - self.left)
        return across[None], cells[:, None] - self.row(cells.clip(self.left, self.right)).astype(np.float32)


def find_seam(square: np.ndarray, place: np.ndarray) -> Seam | None:
    """The darkest line across the 128×128 `place`."""
    likely = ramp(place, 0.15, 0.4)
    shade = np.log(blurred(grey(scaled(square, ZOOM * SIDE)).clip(0), 0.7) + 0.06)
    valleys = cv2.morphologyEx(shade, cv2.MORPH_BLACKHAT, np.ones((9, 1), np.uint8))
    valleys *= scaled(blurred(cv2.dilate(likely, np.ones((7, 15), np.uint8)), 2), ZOOM * SIDE)
    rows = _darkest_path(valleys)
    depths = valleys[rows, np.arange(len(rows))]

    usual = np.flatnonzero(scaled(likely, ZOOM * SIDE).max(0) > 0.5)
    if not len(usual) or np.median(depths[usual]) < FAINTEST:
        return None
    gains = (depths / np.median(depths[usual])).clip(max=1) - CLEAR
    totals = np.concatenate([[0], gains.cumsum()])
    lengths = range(round(LENGTHS[0] * len(usual)), min(len(rows), round(LENGTHS[1] * len(usual))) + 1)
    length = max(lengths, key=lambda each: (totals[each:] - totals[:-each]).max())
    first = int((totals[length:] - totals[:-length]).argmax())
    columns = np.arange(first, first + length)
    weights = np.sqrt(depths[columns] + 0.01)
    curve = np.polynomial.Polynomial.fit((columns + 0.5) / ZOOM, (rows[columns] + 0.5) / ZOOM, 3, w=weights)
    return Seam(first / ZOOM, (first + length) / ZOOM, curve)


def _darkest_path(valleys: np.ndarray) -> np.ndarray:
    """The row at each column, by dynamic programming. It moves by at most one row from a column to the next."""
    totals = valleys.T.copy()
    for before, own in pairwise(totals):
        best = before.copy()
        best[1:] = np.maximum(best[1:], before[:-1] - BEND)
        best[:-1] = np.maximum(best[:-1], before[1:] - BEND)
        own += best
    rows = [int(totals[-1].argmax())]
    for column in totals[-2::-1]:
        near = range(max(0, rows[-1] - 1), min(len(column), rows[-1] + 2))
        rows.append(max(near, key=lambda row: column[row] - BEND * (row != rows[-1])))
    return np.array(rows[::-1])

"""Carrying a shift of the code, such as a slider over a dimension, to the photo's own pixels.

The model's drawings along the way give a movement, and a smooth change of light and colour. The photo takes both, and
so keeps its detail, even that which the model cannot draw. Only what the two leave unexplained comes from the drawing.
Pictures here are H×W×C arrays of float32 in [0, 1], and lengths are in a scene's cells.
"""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np

from ..base.filters import blurred, dilated, grey, largest, ramp, scaled, warped
from . import borders
from .scene import UNIT, Retouch, Scene

STEPS = 8  # along the way, so that none moves an edge by much more than its own width
TRACKED = 64  # pixels: the side at which the drawings are followed
KNOTS = 11  # along that side. The movement is linear between them
STIFFNESS = 0.025
DARK = 0.12  # is added before a ratio is taken, so that noise in a shadow does not rule it
BLACK, WHITE = -0.04, 1.3  # what a change of light tends to. They lie beyond 0 and 1, so that those can change too
LIGHT = 5.0  # the spread of the finest change that counts as light or colour
EDGE = 0.08  # a change of light may end at an edge of the photo that has this contrast
UNLIKE = (0.1, 0.2)  # where the photo is this far from the drawing, it has something else, which is not drawn over
UNEXPLAINED = (0.08, 0.15)  # a remaining difference up to the first is dropped, and from the second it is drawn


def shifted(scene: Scene, drawings: Sequence[np.ndarray]) -> Retouch:
    """`drawings` show the scene's square, in grey or RGB, at even steps from its own code to the shifted one."""
    flow = _movement(drawings)
    seen = warped(scaled(scene.square, UNIT), flow)
    before = warped(_in_three_channels(drawings[0]), flow)
    after = _in_three_channels(drawings[-1])

    light = _to_odds(blurred(after, LIGHT)) - _to_odds(blurred(before, LIGHT))
    unexplained = blurred(largest(np.abs(after - _relit(before, light))), 1.5)
    unlike = ramp(largest(np.abs(blurred(seen - before, LIGHT))), *UNLIKE)
    new = (ramp(blurred(dilated(unexplained, 2), 1.5), *UNEXPLAINED) * (1 - unlike))[..., None]
    missed = blurred(_relit(seen, light) - _relit(before, light), LIGHT)
    drawn = after + (1 - new) * missed
    if drawings[0].shape[2] == 1:  # a grey model leaves the photo its colours
        drawn = grey(drawn)[..., None] + seen - grey(seen)[..., None]

    flow = borders.continued_flow(scaled(flow, len(scene.square)) * scene.zoom, scene.zoom * scene.margin)
    moved = warped(scene.pixels, flow)
    target = _relit(moved, _over_scene(_guided(light, seen), scene, reach=UNIT / 4))
    gain = np.sqrt((grey(target).clip(0) + DARK) / (grey(moved).clip(0) + DARK))
    if new.any():
        new = _over_scene(new, scene, reach=4).clip(0, 1)
        target += new * (_over_scene(drawn, scene, reach=np.inf) - target)
        gain *= 1 - new[..., 0]
    return scene.retouch(target, gain, flow)


def _in_three_channels(drawing: np.ndarray) -> np.ndarray:
    return np.atleast_3d(scaled(drawing, UNIT)) * np.ones(3, np.float32)


def _to_odds(picture: np.ndarray) -> np.ndarray:
    picture = picture.clip(0, 1)
    return np.log((picture - BLACK) / (WHITE - picture))


def _relit(picture: np.ndarray, light: np.ndarray) -> np.ndarray:
    """`light` adds to the log-odds, which scales a shadow, and does not burn a highlight out as scaling would."""
    odds = np.exp(_to_odds(picture) + light)
    return (WHITE * odds + BLACK) / (1 + odds)


def _guided(change: np.ndarray, photo: np.ndarray) -> np.ndarray:
    """The `change`, with the photo's edges: the local linear fit of a guided filter (He, Sun and Tang, 2010)."""
    shade = grey(photo)
    mean_shade = blurred(shade, LIGHT)
    mean_change = blurred(change, LIGHT)
    variance = blurred(shade**2, LIGHT) - mean_shade**2
    covariance = blurred(shade[..., None] * change, LIGHT) - mean_shade[..., None] * mean_change
    return mean_change + covariance * ((shade - mean_shade) / (variance + EDGE**2))[..., None]


def _over_scene(values: np.ndarray, scene: Scene, reach: float) -> np.ndarray:
    """The square's `values`, for each of the scene's pixels. Outside the square they die away within `reach`."""
    margin = scene.margin
    values = np.pad(values, [(margin, margin), (margin, margin), (0, 0)], "edge")
    if margin and np.isfinite(reach):
        outside = np.abs(np.arange(len(values), dtype=np.float32) + 0.5 - len(values) / 2) - UNIT / 2
        fade = 1 - ramp(outside, 0, min(margin, reach))
        values *= np.outer(fade, fade)[..., None]
    return np.atleast_3d(scaled(values, len(scene.pixels)))


def _movement(drawings: Sequence[np.ndarray]) -> np.ndarray:
    """UNIT×UNIT×2: where each cell of the last drawing lay in the first, by its edges, which light leaves."""
    edges = []
    for drawing in drawings:
        shades = np.log(scaled(drawing, TRACKED).clip(0) + DARK)
        edges.append(np.atleast_3d(blurred(shades, 0.7) - blurred(shades, 4)))
    flow = np.zeros((TRACKED, TRACKED, 2), np.float32)
    for old, new in pairwise(edges):
        step = _small_flow(old, new)
        flow = step + warped(flow, step)
    return scaled(flow, UNIT) * (UNIT / TRACKED)


def _small_flow(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """The least squares of new − old = ∇ · flow, with a penalty on the flow's slope (Horn and Schunck, 1981)."""
    hats, hat_pairs, penalty = _splines()
    down, across = np.gradient((old + new) / 2, axis=(0, 1))

    def gram(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        sums = hat_pairs.T @ (one * other).mean(2) @ hat_pairs
        return sums.reshape((KNOTS,) * 4).transpose(0, 2, 1, 3).reshape(KNOTS**2, KNOTS**2)

    mixed = gram(across, down)
    system = np.block([[gram(across, across) + penalty, mixed], [mixed, gram(down, down) + penalty]])
    sums = np.stack([hats.T @ (slope * (new - old)).mean(2) @ hats for slope in (across, down)])
    knots = np.linalg.solve(system, sums.ravel()).reshape(2, KNOTS, KNOTS)
    return np.dstack(hats @ knots @ hats.T).astype(np.float32)


@cache
def _splines() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each knot's weight at each pixel of a side, the products of those, and the penalty over the grid of knots."""
    hats = (1 - np.abs(np.linspace(0, KNOTS - 1, TRACKED)[:, None] - np.arange(KNOTS))).clip(0)
    hat_pairs = (hats[:, :, None] * hats[:, None]).reshape(TRACKED, -1)
    identity = np.eye(KNOTS)
    slopes = np.diff(identity, axis=0)
    along = slopes.T @ slopes
    staying = 0.02 * np.eye(KNOTS**2)  # far from any edge, nothing moves
    return hats, hat_pairs, STIFFNESS * (np.kron(along, identity) + np.kron(identity, along) + staying)

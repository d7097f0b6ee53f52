"""Carrying a change between two of a model's drawings over to the photo.

What only moved is moved in the photo. After that, the photo is the model's drawing plus what the model missed, and the
result is the edited drawing plus as much of what was missed as still belongs there.
Pictures here are H×W×C or H×W arrays of float32 in [0, 1].
"""

import numpy as np

from ..base.filters import blurred, dilated, grey, largest, optical_flow, ramp, scaled, warped
from . import borders
from .scene import UNIT, Retouch, Scene

UNSEEN = 1.5 / 255  # a smaller change is none
LOST = 0.014  # where an edit takes edges of this contrast from the drawing, a third of the photo's detail is left
SHARE = 0.12  # among strong edges, it must also take this share of them
CELL = 8  # of the model's pixels: the side of the patch whose grain is borrowed
GAINS = (0.7, 1.5)  # how far the photo's detail weakens or strengthens with the brightness
LEAST_SIDE = 32  # smaller drawings show no movement


def redrawn(scene: Scene, before: np.ndarray, after: np.ndarray, allowed: np.ndarray | None = None) -> Retouch:
    """`before` and `after` are grey or RGB drawings of the scene's square. Nothing changes where `allowed` is 0."""
    side, full = min(len(before), len(scene.square)), len(scene.square)
    before, after = _in_colour(scaled(scene.square, side), before, after)
    if allowed is not None:
        after = before + scaled(allowed, side)[..., None] * (after - before)
    flow = _movement(before, after)
    before = warped(before, flow) if flow.any() else before
    change = after - before

    flow = borders.continued_flow(scaled(flow, full) * (full / side), scene.zoom * scene.margin)
    moved = warped(scene.pixels, flow) if flow.any() else scene.pixels
    roughness = _roughness(moved[scene.inside], side)
    calm_spot, usual = _calm_spot(roughness)
    maps = _maps(scaled(moved[scene.inside], side), before, after, roughness / usual)
    if scene.margin:
        maps = borders.continued(maps, change, scaled(moved, side + 2 * round(side * scene.margin / UNIT)))

    maps = scaled(maps, len(moved))
    grain = maps[..., 4] * _grain(moved[scene.inside], calm_spot, side, len(moved))
    gain = 1 + maps[..., 3]
    return scene.retouch(gain[..., None] * moved + maps[..., :3] + grain[..., None], gain, flow)


def _in_colour(seen: np.ndarray, *drawings: np.ndarray) -> list[np.ndarray]:
    """With three channels, and as large as `seen`. A grey model leaves the photo its colours."""
    sized = (np.atleast_3d(scaled(each, len(seen))) for each in drawings)
    return [each if each.shape[2] == 3 else each + seen - grey(seen)[..., None] for each in sized]


def _movement(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """H×W×2: the smooth flow between the drawings, in the places where it explains their difference."""
    side = len(before)
    if side < LEAST_SIDE:
        return np.zeros((side, side, 2), np.float32)
    old, new = (_edges(each) for each in (before, after))
    flow = optical_flow(0.5 + 2 * new, 0.5 + 2 * old)
    # A flow is known only at edges, and is spread from there over what lies between them.
    weights = np.square(new)[..., None] + LOST**2
    flow = blurred(flow * weights, side / 28) / blurred(weights, side / 28)[..., None]
    left, found = (blurred(_unexplained(new, each), side / 12) for each in (warped(old, flow), old))
    whole = blurred(np.square(new), side / 12)
    return flow * ramp((found - left) / (found + whole / 5 + UNSEEN**2), 0.1, 0.35)[..., None]


def _unexplained(new: np.ndarray, old: np.ndarray) -> np.ndarray:
    """The power of the new edges that the old ones do not have at any contrast, since a new colour moves nothing."""
    old_power, new_power, shared = (blurred(each, 3) for each in (old * old, new * new, old * new))
    return (new_power - shared**2 / (old_power + 1e-6)).clip(0)


def _maps(seen: np.ndarray, before: np.ndarray, after: np.ndarray, roughness: np.ndarray) -> np.ndarray:
    """H×W×5: the colour that each pixel gets, the share of itself that it gains, and its share of borrowed grain."""
    visible = blurred(largest(np.abs(after - before)) / UNSEEN - 1, 1).clip(0, 1)
    gain = np.sqrt((blurred(grey(after), 1).clip(0) + 0.05) / (blurred(grey(before), 1).clip(0) + 0.05)).clip(*GAINS)
    kept = _still(before, after)
    # Plain grain outlines nothing, so it stays even where edges went.
    own = np.maximum(kept, np.exp(-np.square((dilated(roughness, 1) - 1.3).clip(0))))
    target = after + (kept * gain)[..., None] * (seen - before)
    colour = target - (own * gain)[..., None] * seen
    return np.dstack([colour, own * gain - 1, np.sqrt(1 - own**2)]) * visible[..., None]


def _edges(drawing: np.ndarray) -> np.ndarray:
    return grey(drawing) - blurred(grey(drawing), 2)


def _still(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """1 where the drawing's edges stayed, in whatever colour, and 0 where they went: the photo's would be a ghost."""
    old, new = _edges(before), _edges(after)
    old_power, new_power, shared = (blurred(each, 1.5) for each in (old * old, new * new, old * new))
    scale = (shared / (new_power + 1e-6)).clip(0, 2)
    lost = (old_power - 2 * scale * shared + scale**2 * new_power).clip(0)
    contrast = ((shared + 4 * LOST**2) / (old_power + 4 * LOST**2)).clip(0, 1)  # an edge that stayed may have paled
    return contrast * np.exp(-np.square(blurred(dilated(lost / (LOST**2 + SHARE * old_power), 1), 1)))


def _fine(square: np.ndarray, side: int) -> np.ndarray:
    """What is too fine for a model of this side."""
    return grey(square) - blurred(grey(square), len(square) / side / 2)


def _roughness(square: np.ndarray, side: int) -> np.ndarray:
    return np.sqrt(scaled(np.square(_fine(square, side)), side)) + 0.002


def _calm_spot(roughness: np.ndarray) -> tuple[tuple[int, int], float]:
    """The row and column of a place with grain but no edge, such as a cheek, and the roughness there."""
    side = len(roughness)
    middle = dilated(roughness, CELL // 2 + 1)[side // 4 : -side // 4, side // 4 : -side // 4]
    row, column = np.unravel_index(np.argsort(middle, None)[middle.size // 10], middle.shape)
    return (int(row) + side // 4, int(column) + side // 4), float(middle[row, column])


def _grain(square: np.ndarray, spot: tuple[int, int], side: int, length: int) -> np.ndarray:
    """length×length: tiles of the photo's own grain, to stand in for detail that had to go."""
    zoom = len(square) / side
    rows, columns = (slice(max(0, round((each - CELL / 2) * zoom)), round((each + CELL / 2) * zoom)) for each in spot)
    tile = _fine(square, side)[rows, columns]
    return np.pad(tile, [(0, length - each) for each in tile.shape], "symmetric")

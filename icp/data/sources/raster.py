"""A z-buffer rasteriser in NumPy, for meshes whose triangles are a few pixels across."""

import numpy as np


def rasterise(points: np.ndarray, triangles: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What each pixel centre sees of a mesh, in several views at once.

    `points` is 3×views×V float32: column, row, and depth growing towards the viewer, in pixels. `triangles` is T×3;
    those that look clockwise face away and are dropped. Returns, for the P covered pixels, their flat indices into
    views×side×side, their triangles' corners as 3×P flat indices into views×V, and 3×P barycentric weights.
    """
    _, views, count = points.shape
    corners = (triangles.T[:, None, :] + count * np.arange(views)[:, None]).reshape(3, -1)
    x, y = (points[0] - 0.5).take(corners), (points[1] - 0.5).take(corners)  # pixel centres become whole numbers

    left, top = np.ceil(x.min(0)).clip(min=0), np.ceil(y.min(0)).clip(min=0)
    width = np.floor(x.max(0)).clip(max=side - 1) - left + 1
    height = np.floor(y.max(0)).clip(max=side - 1) - top + 1
    area = (x[1] - x[0]) * (y[2] - y[0]) - (x[2] - x[0]) * (y[1] - y[0])
    live = np.flatnonzero((area < -1e-6) & (width > 0) & (height > 0))
    left, top, width, height, area = (values.take(live) for values in (left, top, width, height, area))
    x, y, corners = x.take(live, axis=1) - left, y.take(live, axis=1) - top, corners.take(live, axis=1)

    # One candidate for each pixel of each triangle's bounding box.
    boxes = (width * height).astype(np.intp)
    owner = np.repeat(np.arange(len(live)), boxes)
    place = (np.arange(len(owner)) - (boxes.cumsum() - boxes).take(owner)).astype(np.float32)
    across = width.take(owner)
    row = np.floor((place + 0.5) / across)
    column = place - row * across

    def weight(a: int, b: int) -> np.ndarray:
        """The barycentric weight of the corner opposite the edge from a to b, which is linear in column and row."""
        terms = (y[a] - y[b]) / area, (x[b] - x[a]) / area, (x[a] * y[b] - x[b] * y[a]) / area
        return terms[0].take(owner) * column + terms[1].take(owner) * row + terms[2].take(owner)

    first, second = weight(1, 2), weight(2, 0)
    third = 1 - first - second
    # The tolerance lets neighbours overlap by a hair, where rounding would open pinholes between them.
    hits = np.flatnonzero(np.minimum(np.minimum(first, second), third) > -1e-4)
    owner = owner.take(hits)
    weights = np.stack([first.take(hits), second.take(hits), third.take(hits)])
    origin = live // len(triangles) * side**2 + (top * side + left).astype(np.intp)
    pixels = origin.take(owner) + (row * side + column).take(hits).astype(np.intp)
    corners = corners.take(owner, axis=1)
    depth = (points[2].take(corners) * weights).sum(0)

    # With the depth in the high bits and the hit's number in the low ones, one maximum finds the nearest hit.
    empty = np.iinfo(np.int64).min
    nearest = np.full(views * side**2, empty)
    np.maximum.at(nearest, pixels, (depth * 4096).astype(np.int64) << 32 | np.arange(len(hits)))
    covered = np.flatnonzero(nearest != empty)
    winners = nearest.take(covered) & 0xFFFFFFFF
    return covered, corners.take(winners, axis=1), weights.take(winners, axis=1)

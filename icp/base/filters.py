"""Filters for H×W or H×W×C arrays of float32."""

import cv2
import numpy as np

WIDE = 6.0  # a blur of a larger spread is made on a smaller copy


def blurred(picture: np.ndarray, spread: float) -> np.ndarray:
    height, width = picture.shape[:2]
    if spread < WIDE:
        return cv2.GaussianBlur(picture, (0, 0), spread)
    size = max(1, round(3 * width / spread)), max(1, round(3 * height / spread))
    small = cv2.GaussianBlur(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), (0, 0), 3)
    return cv2.resize(small, (width, height), interpolation=cv2.INTER_LINEAR)


def local_mean(picture: np.ndarray, weights: np.ndarray, spread: float) -> np.ndarray:
    """The weighted mean near each pixel. Where there is no weight near, it is that of a wider and wider area."""
    weights = weights[..., None] if picture.ndim == 3 else weights
    weighted = picture * weights
    found = weighted.sum((0, 1)) / (weights.sum() + 1e-6)
    for each in (4 * spread, spread):
        found = (blurred(weighted, each) + 0.003 * found) / (blurred(weights, each).reshape(weights.shape) + 0.003)
    return found


def dilated(picture: np.ndarray, reach: int) -> np.ndarray:
    return cv2.dilate(picture, _disc(reach))


def eroded(picture: np.ndarray, reach: int) -> np.ndarray:
    return cv2.erode(picture, _disc(reach))


def scaled(picture: np.ndarray, side: int) -> np.ndarray:
    """As a square of this side."""
    kind = cv2.INTER_AREA if side < len(picture) else cv2.INTER_CUBIC
    if picture.ndim == 3 and picture.shape[2] > 4:
        return cv2.merge([cv2.resize(each, (side, side), interpolation=kind) for each in cv2.split(picture)])
    return cv2.resize(picture, (side, side), interpolation=kind)


def warped(
    picture: np.ndarray, flow: np.ndarray, corner: tuple[int, int] = (0, 0), kind: int = cv2.INTER_CUBIC
) -> np.ndarray:
    """Each pixel comes from where the H×W×2 `flow` points. The flow's top left lies at x and y `corner`."""
    rows, columns = np.indices(flow.shape[:2], np.float32)
    places = corner[0] + columns + flow[..., 0], corner[1] + rows + flow[..., 1]
    return cv2.remap(picture, *places, kind, borderMode=cv2.BORDER_REPLICATE)


def largest(picture: np.ndarray) -> np.ndarray:
    """H×W: the largest of each pixel's channels. NumPy's own `max` is slow along so short an axis."""
    return np.maximum.reduce(cv2.split(picture))


def grey(picture: np.ndarray) -> np.ndarray:
    return picture[..., 0] if picture.shape[2] == 1 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)


def ramp(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """0 up to `low` and 1 from `high`, and smooth between them."""
    share = ((values - low) / (high - low)).clip(0, 1)
    return share * share * (3 - 2 * share)


def optical_flow(target: np.ndarray, source: np.ndarray, smoothness: float = 20.0) -> np.ndarray:
    """H×W×2: what warps the grey `source` onto `target`, by dense inverse search (Kroeger et al., 2016)."""
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    search.setFinestScale(0)
    search.setVariationalRefinementAlpha(smoothness)
    first, second = ((each.clip(0, 1) * 255).astype(np.uint8) for each in (target, source))
    return search.calc(first, second, None)  # type: ignore[call-overload]


def _disc(reach: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1,) * 2)

"""A gap is what opens in the subject when it moves, as a mouth does. It is known by colours that are seen only then."""

import numpy as np

from ..base.filters import blurred

BINS = 12  # along each axis of the colours


def colour_bins(picture: np.ndarray) -> np.ndarray:
    """H×W×3 in [0, 1] -> H×W: the bin of each colour, beside the usual one of the picture's middle."""
    logs, side = np.log(picture.clip(0) + 0.04), len(picture)
    logs -= np.median(logs[3 * side // 8 : 3 * side // 4 : 4, 3 * side // 8 : 5 * side // 8 : 4], (0, 1))
    red, green, blue = np.moveaxis(logs, 2, 0)
    axes = 0.7 + 0.3 * (red + green + blue) / 3, 0.45 + 0.9 * (red - green), 0.5 + 1.2 * (green - blue)
    first, second, third = ((each * BINS).astype(int).clip(0, BINS - 1) for each in axes)
    return (first * BINS + second) * BINS + third


def find_gap(opened: np.ndarray, shut: np.ndarray, region: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """From N×128×128×3 uint8 pictures of both kinds: each bin's log odds for the gap, where it lies, and its area."""
    bins = [np.stack([colour_bins(each / np.float32(255)) for each in kind]) for kind in (opened, shut)]
    place = region
    for _ in range(3):
        counts = [np.bincount(each.ravel(), np.broadcast_to(place, each.shape).ravel(), BINS**3) for each in bins]
        shares = [each / each.sum() + 5e-5 for each in counts]
        odds = np.log(shares[0] / shares[1]).astype(np.float32)
        seen = [(odds[each] > 0.8).mean(0, dtype=np.float32) for each in bins]
        place = blurred((seen[0] - seen[1]).clip(0) * region, 1.5)
        area = float(place.sum())
        place = place / (place.max() + 1e-6)
    return odds, place, area

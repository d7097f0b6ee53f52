"""I(z; factor) for one-dimensional Gaussian posteriors, by quadrature.

I(z; v) = H(v) − ∫ q(z) H(v | z) dz, where q(z) is the mixture of all N posteriors. An even grid would have to be finer
than the narrowest of them, which has no bound. This grid lies at quantiles of q(z), so it is dense wherever the mass
is, at any scale, and the integral is a plain mean over it. Two things make each point cheap: posteriors that nearly
coincide are merged, and each is evaluated only at the points within its reach.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

# Merging posteriors within a fifth of a width and a quarter of an octave loses about 0.002 nats at most for each.
SLOTS_PER_STD = 5
LEVELS_PER_OCTAVE = 4
REACH = 4.5  # standard deviations; beyond it lies 7e-6 of the mass
GRID_SIZES = (2**10, 2**12, 2**14, 2**16)
TOLERANCE = 0.002  # standard error of I / H at which refinement stops
MAX_TABLE = 2**25  # entries of the table of grid points × factor values
BLOCK = 2**19  # entries of a table of components × factor values


@dataclass(frozen=True)
class Mixture:
    """G merged posteriors. Component g stands for the examples `order[bounds[g] : bounds[g + 1]]`."""

    mean: np.ndarray
    std: np.ndarray
    order: np.ndarray
    bounds: np.ndarray


def entropy(weights: np.ndarray) -> np.ndarray:
    """Entropy in nats along the last axis of non-negative weights, which need not sum to 1. All zeros give 0."""
    total = weights.sum(axis=-1, keepdims=True)
    shares = weights / np.where(total > 0, total, 1)
    return -(shares * np.log(np.where(shares > 0, shares, 1))).sum(axis=-1)


def posterior_information(mean: np.ndarray, std: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """N×D means and standard deviations, N×K classes counted from 0 -> K×D of I(z_j; v_k) / H(v_k)."""
    offsets = np.concatenate([[0], np.cumsum(classes.max(axis=0) + 1)])
    values = classes + offsets[:-1]  # one numbering for the values of all factors, so one pass serves them all
    totals = np.array([entropy(np.bincount(factor)) for factor in classes.T])
    sizes = [size for size in GRID_SIZES if size * offsets[-1] <= MAX_TABLE] or GRID_SIZES[:1]

    shares = np.empty((classes.shape[1], mean.shape[1]))
    for j in range(mean.shape[1]):
        mixture = _merge(np.ascontiguousarray(mean[:, j]), np.ascontiguousarray(std[:, j]))
        quantiles = _quantiles(mixture)
        for size in sizes:
            # An irregular pick from each stratum, so that the grid cannot beat against evenly spaced codes.
            stride = len(quantiles) // size
            grid = quantiles[np.arange(size) * stride + np.random.default_rng(0).integers(stride, size=size)]
            joint = _joint_density(mixture, values, offsets[-1], grid)
            left = np.stack([entropy(table) for table in np.split(joint, offsets[1:-1], axis=1)]) / totals[:, None]
            # Differences between neighbouring strata estimate the variance within one.
            error = np.sqrt(np.square(np.diff(left)).sum(axis=1) / 2) / size
            if error.max() < TOLERANCE:
                break
        shares[:, j] = 1 - left.mean(axis=1)
    return shares


def _merge(mean: np.ndarray, std: np.ndarray) -> Mixture:
    """Replace each set of nearly equal posteriors with one Gaussian of the same mean and variance."""
    # The floor keeps a point mass wider than float64's spacing, and slots within the key's low 44 bits.
    std = np.maximum(std, 1e-12 * np.abs(mean) + 1e-100)
    level = np.rint(np.log2(std) * LEVELS_PER_OCTAVE)
    slot = np.rint(mean * SLOTS_PER_STD * np.exp2(level / -LEVELS_PER_OCTAVE))
    key = (level.astype(np.int64) << 44) + slot.astype(np.int64)
    order = np.argsort(key)
    starts = np.concatenate([[0], np.flatnonzero(np.diff(key[order])) + 1])
    bounds = np.append(starts, len(order))
    counts = np.diff(bounds)
    mean, std = mean[order], std[order]
    centre = np.add.reduceat(mean, starts) / counts
    variance = np.add.reduceat(std**2 + (mean - centre.repeat(counts)) ** 2, starts) / counts
    return Mixture(centre, np.sqrt(variance), order, bounds)


@cache
def _normal_sequence() -> np.ndarray:
    """Standard normal values of which every run is evenly spread: the golden-ratio sequence through Φ⁻¹."""
    from scipy.special import ndtri

    uniform = (0.5 + np.arange(GRID_SIZES[-1]) * (5**0.5 - 1) / 2) % 1
    return ndtri(uniform).clip(0.1 - REACH, REACH - 0.1)


def _quantiles(mixture: Mixture) -> np.ndarray:
    """Sorted points that each stand for an equal share of the mixture's mass."""
    noise = _normal_sequence()
    positions = (np.arange(len(noise)) + 0.5) * len(mixture.order) / len(noise)
    component = np.searchsorted(mixture.bounds, positions.astype(np.int64), side="right") - 1
    return np.sort(mixture.mean[component] + mixture.std[component] * noise)


def _ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The concatenation of `range(start, start + length)` for each pair."""
    return np.arange(lengths.sum()) + (starts - lengths.cumsum() + lengths).repeat(lengths)


def _joint_density(mixture: Mixture, values: np.ndarray, value_count: int, grid: np.ndarray) -> np.ndarray:
    """Grid points × factor values: q(z, v), up to a constant."""
    from scipy.sparse import csc_array

    first = np.searchsorted(grid, mixture.mean - REACH * mixture.std)
    reached = np.searchsorted(grid, mixture.mean + REACH * mixture.std) - first
    members = np.diff(mixture.bounds)
    live = np.flatnonzero(reached)
    joint = np.zeros((len(grid), value_count))
    step = max(1, BLOCK // value_count)
    for start in range(0, len(live), step):
        block = live[start : start + step]
        examples = mixture.order[_ranges(mixture.bounds[block], members[block])]
        cells = values.take(examples, axis=0) + (np.arange(len(block)) * value_count).repeat(members[block])[:, None]
        counts = np.bincount(cells.ravel(), minlength=len(block) * value_count).reshape(len(block), value_count)

        lengths = reached[block]
        points = _ranges(first[block], lengths)
        precision = (1 / mixture.std[block]).repeat(lengths)
        density = np.exp(-0.5 * ((grid[points] - mixture.mean[block].repeat(lengths)) * precision) ** 2) * precision
        low, high = points.min(), points.max() + 1
        band = csc_array((density, points - low, np.append(0, lengths.cumsum())), shape=(high - low, len(block)))
        joint[low:high] += band @ counts.astype(np.float64)
    return joint

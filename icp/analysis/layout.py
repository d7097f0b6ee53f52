"""Laying points out on a plane, with alike ones close together and no two in one place."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from .similarity import nearest

PERPLEXITY = 30
EARLY_STEPS = 125
STEPS = 375
REPORT_EVERY = 25  # steps
FEWEST = 8  # points, for t-SNE. Fewer keep their principal components
MANY = 2_500  # points, from which the FFT is quicker than Barnes-Hut
FILLED = 0.45  # the share of the grid's cells that hold a point. The rest are the gaps between clusters
ASPECT = 1.5


def tsne(points: Tensor, progress: Callable[[float], None]) -> np.ndarray:
    """N×D -> N×2, by t-SNE (van der Maaten and Hinton, 2008). `progress` is told the share that is done."""
    from openTSNE import TSNE
    from openTSNE.affinity import PerplexityBasedNN
    from openTSNE.nearest_neighbors import PrecomputedNeighbors

    start = _principal(points.numpy())
    if len(points) < FEWEST:
        return start
    start *= 1e-4 / max(start[:, 0].std(), 1e-12)
    start += np.random.default_rng(0).normal(0, 1e-6, start.shape)  # so that copies can part

    perplexity = min(PERPLEXITY, len(points) // 4)
    distances, rows = nearest(points, 3 * perplexity)
    index = PrecomputedNeighbors(rows.numpy(), distances.double().numpy())
    affinities = PerplexityBasedNN(knn_index=index, perplexity=perplexity)
    done = 0

    def report(*_: object) -> None:
        nonlocal done
        done += REPORT_EVERY
        progress(done / (EARLY_STEPS + STEPS))

    method = TSNE(
        early_exaggeration_iter=EARLY_STEPS,
        n_iter=STEPS,
        negative_gradient_method="fft" if len(points) >= MANY else "bh",
        ints_in_interval=2,  # half of the FFT's usual resolution, which the grid would round away
        n_jobs=torch.get_num_threads(),
        callbacks=report,
        callbacks_every_iters=REPORT_EVERY,
    )
    return _principal(np.asarray(method.fit(affinities=affinities, initialization=start)))


def _principal(points: np.ndarray) -> np.ndarray:
    """N×D -> the first two principal components. A missing one is 0."""
    from sklearn.utils.extmath import randomized_svd

    left, values, _ = randomized_svd(points - points.mean(0), 2, random_state=0)
    return np.pad(left * values, ((0, 0), (0, 2 - len(values)))).astype(np.float64)


def to_grid(places: np.ndarray) -> np.ndarray:
    """N×2 places -> N×2 whole numbers from 0: a column and a row of its own for each, near where it lay.

    The grid is halved again and again. Each half takes the points that lie in it, as far as it has room for them.
    """
    columns = math.ceil(math.sqrt(len(places) / FILLED * ASPECT))
    size = np.array([columns, math.ceil(columns / ASPECT)])
    places = (places - places.min(0)) / np.ptp(places, axis=0).clip(min=1e-12) * size
    cells = np.empty((len(places), 2), np.int64)

    def share_out(points: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
        if len(points) <= 1:
            cells[points] = places[points].clip(low, high - 1)
            return
        axis = int(np.argmax(high - low))
        middle = (low[axis] + high[axis]) // 2
        breadth = high[1 - axis] - low[1 - axis]
        points = points[np.argsort(places[points, axis], kind="stable")]
        count = int(np.searchsorted(places[points, axis], middle))
        count = min(count, (middle - low[axis]) * breadth)
        count = max(count, len(points) - (high[axis] - middle) * breadth)
        first_high = high.copy()
        first_high[axis] = middle
        second_low = low.copy()
        second_low[axis] = middle
        share_out(points[:count], low, first_high)
        share_out(points[count:], second_low, high)

    share_out(np.arange(len(places)), np.zeros(2, np.int64), size)
    return cells - cells.min(0)

"""Estimates of total correlation, KL(q(z) ‖ ∏ q(zⱼ)), from one batch. `benchmarks.correlation` compares them."""

import math
from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional as F

WAVES = 3  # functions of each dimension, between which any dependence shows as a correlation
JITTER = 1e-4


def by_moments(sample: Tensor, mean: Tensor, log_variance: Tensor) -> Tensor:
    """That of a Gaussian with the samples' correlations, plus the dependence left between pairs once they are whitened.

    Each half has what chance alone would give taken off, so independent dimensions read 0 on average, at any batch
    size and however narrow the posteriors. Dependence that no pair of dimensions shows is missed.
    """
    count, width = sample.shape
    with torch.autocast(sample.device.type, enabled=False):
        columns = F.normalize(sample - sample.mean(0), dim=0).T
        if 2 * width > count:  # too few rows for a determinant
            return _between_pairs(columns, first=0)
        identity = torch.eye(width, device=sample.device)
        root = torch.linalg.cholesky_ex(columns @ columns.T * (1 - JITTER) + JITTER * identity).L
        gaussian = -root.diagonal().log().sum() - _by_chance(count, width)
        return gaussian + _between_pairs(torch.linalg.solve_triangular(root, columns, upper=False), first=1)


@cache
def _by_chance(count: int, width: int) -> float:
    """How far too high a sample's Gaussian total correlation is on average, from the Wishart distribution."""
    digammas = torch.digamma((count - 1 - torch.arange(width, dtype=torch.float64)) / 2)
    return float((digammas[0] - digammas).sum() / 2)


def _between_pairs(columns: Tensor, first: int) -> Tensor:
    """Half the squared correlations between waves of D×N centred unit columns: their information, if it is small.

    With `first` 1, that between the two slowest waves is left out, since it is nearly the linear one.
    """
    width, count = columns.shape
    angles = (torch.erf(0.6 * count**0.5 * columns) + 1) * (math.pi / 2)
    waves: list[Tensor] = []
    for frequency in range(1, WAVES + 1):
        wave = (frequency * angles).cos()
        wave = wave - wave.mean(1, keepdim=True)
        for slower in waves:
            wave = wave - (wave * slower).sum(1, keepdim=True) * slower
        waves.append(F.normalize(wave, eps=1e-2))
    rows = torch.cat(waves)
    # Each image's product with itself is taken out of the square, which leaves chance almost nothing.
    squares = (rows @ rows.T).square() - rows.square() @ rows.square().T * (count / (count - 1))
    squares = squares.view(WAVES, width, WAVES, width)
    return (squares.sum((0, 2)) - first * squares[0, :, 0]).triu(1).sum() / 2


def by_mixture(sample: Tensor, mean: Tensor, log_variance: Tensor) -> Tensor:
    """Chen et al.'s (2018), taking q(z) to be the mixture of the batch's posteriors.

    Posteriors that are too narrow for the batch to overlap read high, up to (D − 1) log N.
    """
    count, width = sample.shape
    log_density = _log_densities(sample, mean, log_variance)
    joint = log_density.sum(2).logsumexp(1)
    marginals = log_density.logsumexp(1).sum(1)
    return (joint - marginals).mean() + (width - 1) * math.log(count)


def information(sample: Tensor, mean: Tensor, log_variance: Tensor) -> Tensor:
    """Σⱼ I(x; zⱼ), as what each dimension tells of which image in the batch it came from: at most log N apiece."""
    own = _log_densities(sample, mean, log_variance).log_softmax(1).diagonal()
    return (own.mean(1) + math.log(len(sample))).sum()


def _log_densities(sample: Tensor, mean: Tensor, log_variance: Tensor) -> Tensor:
    """N×N×D: log q(sample i | image k) for each dimension, less the Gaussian's constant, which cancels."""
    return -0.5 * ((sample[:, None] - mean).square() * (-log_variance).exp() + log_variance)


ESTIMATES: dict[str, Callable[[Tensor, Tensor, Tensor], Tensor]] = {"moments": by_moments, "mixture": by_mixture}

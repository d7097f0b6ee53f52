"""The bottleneck (Hu et al., 2019, Eq. 6): a stochastic part pays for what it keeps of the image."""

import math

from torch import Tensor

from ...base.errors import caution
from ..codes import Batch, Codes
from .term import Losses, Setup, Term


class Bottleneck(Term):
    """A `bottleneck` part costs β·KL, and a `bottleneck-tc` part `kl_weight`·KL + (β − `kl_weight`)·TC."""

    def __init__(self, setup: Setup) -> None:
        super().__init__()
        self.parts, self.beta, self.kl_weight = setup.parts, setup.beta, setup.kl_weight
        if self.beta < self.kl_weight and any(part.constraint == "bottleneck-tc" for part in self.parts):
            caution(
                f"β is {self.beta:g} and kl_weight {self.kl_weight:g}, so total correlation has a negative weight and "
                "is rewarded. To penalise it, start a new run with β above kl_weight."
            )

    def forward(self, codes: Codes, batch: Batch) -> Losses:
        losses: Losses = {}
        for part in self.parts:
            mean, log_variance = codes.posteriors[part.name]
            if log_variance is None:
                continue
            plain = part.constraint == "bottleneck"
            losses[f"bottleneck/{part.name}"] = kl(mean, log_variance), self.beta if plain else self.kl_weight
            if not plain:
                found = total_correlation(*map(batch.gather, (codes[part.name], mean, log_variance)))
                losses[f"total_correlation/{part.name}"] = found, self.beta - self.kl_weight
        return losses


def kl(mean: Tensor, log_variance: Tensor) -> Tensor:
    """KL(q(z|x) ‖ N(0, I)) in nats, summed over dimensions (Eq. 6)."""
    return (mean.square() + log_variance.exp() - log_variance - 1).sum() * (0.5 / len(mean))


def total_correlation(sample: Tensor, mean: Tensor, log_variance: Tensor) -> Tensor:
    """KL(q(z) ‖ ∏ q(zⱼ)) (Chen et al., 2018), taking q(z) to be the mixture of the batch's posteriors.

    Each mixture is a true density, so independent latents give about 0. Posteriors that are too narrow for the
    batch to overlap read high, up to (D − 1) log N.
    """
    count, width = sample.shape
    # log q(sample i | image k) for each dimension, less the Gaussian's constant, which cancels.
    log_density = -0.5 * ((sample[:, None] - mean).square() * (-log_variance).exp() + log_variance)
    joint = log_density.sum(2).logsumexp(1)
    marginals = log_density.logsumexp(1).sum(1)
    return (joint - marginals).mean() + (width - 1) * math.log(count)

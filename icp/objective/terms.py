"""The formulas behind each term. All take N×D tensors and give a scalar that is a mean over the batch."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F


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


def jensen_shannon(matched: Tensor, mismatched: Tensor) -> Tensor:
    """A discriminator's loss from its logits (Eq. 8): 2 log 2 at chance, 0 when it tells the pairs apart."""
    return (F.softplus(-matched) + F.softplus(mismatched)).mean()


def infonce(first: Tensor, second: Tensor, temperature: float = 0.2) -> Tensor:
    """Cross-entropy of picking each row's other view by cosine similarity: log N at chance."""
    scores = F.normalize(first) @ F.normalize(second).T / temperature
    return -(scores.log_softmax(0) + scores.log_softmax(1)).diagonal().mean() / 2


def vicreg(first: Tensor, second: Tensor) -> Tensor:
    """Invariance, variance and covariance (Bardes et al., 2022), weighted 1 : 1 : 1/25. It is not a bound."""
    loss = F.mse_loss(first, second)
    for view in (first, second):
        centred = view - view.mean(0)
        covariance = centred.T @ centred / (len(view) - 1)
        variance = covariance.diagonal()
        loss = loss + F.relu(1 - (variance + 1e-4).sqrt()).mean() / 2
        loss = loss + (covariance.square().sum() - variance.square().sum()) / (25 * view.shape[1])
    return loss


def standardise(code: Tensor) -> Tensor:
    """Zero mean and unit variance over the batch. The floor keeps a dead dimension from being blown up to noise."""
    with torch.autocast(code.device.type, enabled=False):
        return F.batch_norm(code, None, None, training=True, eps=1e-3)


class _ScaleGradient(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, value: Tensor, scale: float) -> Tensor:
        ctx.scale = scale
        return value.view_as(value)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return gradient * ctx.scale, None


def scale_gradient(value: Tensor, scale: float) -> Tensor:
    """`value` unchanged, with the gradient that flows back through it multiplied by `scale`."""
    return _ScaleGradient.apply(value, scale)

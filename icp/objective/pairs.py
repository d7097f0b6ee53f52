"""Losses between the N×D codes of two views of the same images."""

from torch import Tensor
from torch.nn import functional as F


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

"""DIP-VAE (Kumar et al., 2018): the codes' covariance over the data is drawn towards the prior's, the identity."""

import torch
from torch import Tensor

from ..codes import Batch, Codes
from .bottleneck import kl
from .term import Losses, Setup, Term


class MomentsOfMeans(Term):
    """DIP-VAE-I: `kl_weight`·KL + β·(the squares off the diagonal + `diagonal` times those of its distance from 1)."""

    squeezed = True
    diagonal = 10.0

    def __init__(self, setup: Setup) -> None:
        super().__init__()
        self.parts = [part for part in setup.parts if part.stochastic]
        self.beta, self.kl_weight = setup.beta, setup.kl_weight

    def forward(self, codes: Codes, batch: Batch) -> Losses:
        losses: Losses = {}
        for part in self.parts:
            posterior = codes.gaussian(part.name)
            with torch.autocast(posterior[0].device.type, enabled=False):
                matrix = self.covariance(*map(batch.gather, posterior))
            variances = matrix.diagonal()
            distance = matrix.square().sum() - variances.square().sum() + self.diagonal * (variances - 1).square().sum()
            losses[f"bottleneck/{part.name}"] = kl(*posterior), self.kl_weight
            losses[f"covariance/{part.name}"] = distance, self.beta
        return losses

    def covariance(self, mean: Tensor, log_variance: Tensor) -> Tensor:
        centred = mean - mean.mean(0)
        return centred.T @ centred / len(mean)


class MomentsOfSamples(MomentsOfMeans):
    """DIP-VAE-II: the posteriors' own variance counts too, so a dimension may stay unused."""

    diagonal = 1.0

    def covariance(self, mean: Tensor, log_variance: Tensor) -> Tensor:
        return super().covariance(mean, log_variance) + log_variance.exp().mean(0).diag()

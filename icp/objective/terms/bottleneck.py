"""The bottleneck (Hu et al., 2019, Eq. 6): a stochastic part pays for what it keeps of the image."""

from torch import Tensor

from ...base.errors import caution
from ..codes import Batch, Codes
from ..correlation import ESTIMATES, information
from .term import Losses, Setup, Term


class Bottleneck(Term):
    """A `bottleneck` part costs β·KL, and a `bottleneck-tc` part `kl_weight`·KL + (β − `kl_weight`)·TC.

    The latter may also pay for what each dimension keeps. Unlike the KL, that does not ask it to be Gaussian.
    """

    squeezed = True

    def __init__(self, setup: Setup) -> None:
        super().__init__()
        self.parts, self.beta, self.kl_weight = setup.parts, setup.beta, setup.kl_weight
        self.limits = setup.limits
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
                whole = [batch.gather(each) for each in (codes[part.name], mean, log_variance)]
                found = ESTIMATES[self.limits.correlation](*whole)
                losses[f"total_correlation/{part.name}"] = found, self.beta - self.kl_weight
                if self.limits.information:
                    losses[f"information/{part.name}"] = information(*whole), self.limits.information * self.beta
        return losses


def kl(mean: Tensor, log_variance: Tensor) -> Tensor:
    """KL(q(z|x) ‖ N(0, I)) in nats, summed over dimensions (Eq. 6)."""
    return (mean.square() + log_variance.exp() - log_variance - 1).sum() * (0.5 / len(mean))

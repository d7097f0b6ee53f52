"""What a classifier measured of itself after training: how sure to be, and which pictures are its own kind."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

SUREST = 0.999  # the chance of none. What is left keeps the classes in their order


@dataclass(frozen=True)
class Calibration:
    """`temperatures` divide the logits of the joint solver and of each part, by name.

    `centres` are K×F directions, each that of the mean of a group of training pictures. A picture is familiar if its
    `score` reaches `threshold`. A model of few pictures also has `limits`, the cosine that each centre asks for. If the
    model has been shown outliers, `exposure` decides instead: it has the weights of a logistic regression on the
    `evidence`, and then its bias.
    """

    temperatures: dict[str, float]
    centres: Tensor
    logit_weight: float
    threshold: float
    exposure: Tensor | None = None
    limits: list[float] | None = None

    @property
    def exposed(self) -> bool:
        """Whether it has been shown outliers, and so has a chance of none of its classes."""
        return self.exposure is not None

    def strangeness(self, traits: Tensor, logits: Tensor) -> Tensor:
        """N, above 0 for a picture that is not familiar. With `exposure`, it is the log-odds of none of the classes."""
        if self.exposure is None:
            return self.threshold - self.score(traits, logits)
        return self.evidence(traits, logits) @ self.exposure[:-1] + self.exposure[-1]

    def chance_of_none(self, strangeness: Tensor) -> Tensor:
        """N. A model that has seen no outliers can only say yes or no."""
        if self.exposed:
            return strangeness.sigmoid().clamp(max=SUREST)
        return SUREST * (strangeness > 0).float()

    def evidence(self, traits: Tensor, logits: Tensor) -> Tensor:
        """N×(2 + F): the cosine to the nearest centre, the top logit, and the traits at length 1."""
        return torch.column_stack([closeness(traits, self.centres), logits.amax(1), F.normalize(traits)])

    def score(self, traits: Tensor, logits: Tensor) -> Tensor:
        """N: the cosine between a picture's N×F traits and the nearest centre, plus a share of its top logit."""
        return closeness(traits, self.centres, self.limits) + self.logit_weight * logits.amax(1)


def closeness(traits: Tensor, centres: Tensor, limits: list[float] | None = None) -> Tensor:
    """N: the cosine to the nearest centre or, with `limits`, the most by which a cosine passes its centre's."""
    cosines = F.normalize(traits) @ centres.float().T
    if limits:
        cosines = cosines - torch.tensor(limits)
    return cosines.amax(1)

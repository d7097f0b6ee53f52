"""What a classifier measured of itself after training: how sure to be, and which pictures are its own kind."""

from dataclasses import dataclass

from torch import Tensor
from torch.nn import functional as F


@dataclass(frozen=True)
class Calibration:
    """`temperatures` divide the logits of the joint solver and of each part, by name.

    `centres` are K×F directions, each that of the mean of a group of training pictures. A picture is familiar if its
    `score` reaches `threshold`.
    """

    temperatures: dict[str, float]
    centres: Tensor
    logit_weight: float
    threshold: float

    def score(self, traits: Tensor, logits: Tensor) -> Tensor:
        """N: the cosine between a picture's N×F traits and the nearest centre, plus a share of its top logit."""
        return closeness(traits, self.centres) + self.logit_weight * logits.amax(1)


def closeness(traits: Tensor, centres: Tensor) -> Tensor:
    return (F.normalize(traits) @ centres.float().T).amax(1)

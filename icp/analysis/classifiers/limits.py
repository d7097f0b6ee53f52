"""How near a picture must be to a class to be familiar, where there are too few validation images to measure that.

Each class gets a limit of its own, from how alike its pictures are. Cosines are compared as their artanh (Fisher's z),
on which tight and varied classes spread about equally. `python -m benchmarks.teach` scores the rule.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

CHANCE = 0.125  # a cosine that one in twenty unrelated photos reaches by chance, in DINOv2's features
BETWEEN = 0.35  # where the limit lies, from the other classes' pictures (0) to the class's own (1)
LEAST_ROOM, ROOM = 0.1, 0.25  # how far it stays below the class's own pictures: at least that, and that share


def centres_and_limits(traits: Tensor, classes: Tensor, groups: list[Tensor]) -> tuple[Tensor, list[float]]:
    """K×F centres, and the cosine to each that a familiar picture reaches. `traits` are N×F, at length 1.

    Every training picture is familiar. An odd one, such as a correction, does not loosen its class's limit: it gets a
    small place of its own, around the mean of it and the most alike picture of its group.
    """
    centres, limits = [], []
    for group in groups:
        own, others = traits[group], traits[~torch.isin(classes, classes[group])]
        centre = F.normalize(own.mean(0), dim=0)
        limit = _limit(own, others @ centre)
        centres.append(centre)
        limits.append(limit)
        for row in (own @ centre < limit).nonzero()[:, 0]:
            centre, limit = _pair(own, int(row))
            centres.append(centre)
            limits.append(limit)
    return torch.stack(centres), limits


def _limit(own: Tensor, others: Tensor) -> float:
    """`others` are the cosines of the other classes' pictures. Medians keep one odd picture from having a say."""
    left_out = F.cosine_similarity(own, own.sum(0) - own)
    typical = _fisher(left_out).quantile(0.5)
    limit = typical - max(LEAST_ROOM, ROOM * float(typical))
    if len(others):
        limit = limit.minimum(_fisher(others).quantile(0.5).lerp(typical, BETWEEN))
    return max(CHANCE, float(limit.tanh()))


def _pair(own: Tensor, odd: int) -> tuple[Tensor, float]:
    """No centre is a single picture's, since that would give its traits away."""
    cosines = own @ own[odd]
    cosines[odd] = -1
    mate = int(cosines.argmax())
    centre = F.normalize(own[odd] + own[mate], dim=0)
    return centre, float(cosines[mate] + centre @ own[odd]) / 2


def _fisher(cosines: Tensor) -> Tensor:
    return cosines.clamp(-0.999, 0.999).atanh()

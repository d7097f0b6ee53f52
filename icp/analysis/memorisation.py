"""Whether a prior has learned its training pictures by heart."""

import torch
from torch import Tensor

from ..prior.labels import resized
from ..prior.records import Memorisation

SIDE = 32  # of the pictures that are compared
NEIGHBOURS = 8


def memorisation(samples: Tensor, held_out: Tensor, training: Tensor) -> Memorisation:
    """All are N×C×H×W, and `training` is uint8. Distances are root mean squares of pixels in [0, 1].

    A smooth sample is near to many pictures, so a copy is known by being far nearer to one than to the next few.
    """
    side = min(SIDE, samples.shape[-1])  # the training pictures of a model under 16 px are larger than its own
    queries, count = _flat(torch.cat([samples, held_out]), side), min(NEIGHBOURS, len(training))
    apart = torch.cat([torch.cdist(queries, _flat(chunk / 255, side)) for chunk in training.split(1024)], 1)
    near = apart.topk(count, largest=False).values / queries.shape[1] ** 0.5
    ours, theirs = near.split([len(samples), len(held_out)])
    usual = (theirs[:, 0] / theirs[:, -1].clamp(min=1e-6)).quantile(0.05)
    close = (ours[:, 0] < usual * ours[:, -1]).float().mean()
    return Memorisation(*(round(float(each), 4) for each in (ours[:, 0].median(), theirs[:, 0].median(), close)))


def _flat(images: Tensor, side: int) -> Tensor:
    return resized(images.float(), side).flatten(1) - 0.5

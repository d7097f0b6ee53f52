"""Whether a prior has learned its training pictures by heart.

A smooth sample is near to many pictures, so a copy is known by being far nearer to one picture than to the next few.
Shots of one burst and augmented files would hide that, so a picture and its near copies count as one. The check uses
no held-out split, which may itself be full of near copies.
"""

from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor

from ..model.core import Model
from ..prior.labels import resized
from ..prior.records import Memorisation

SIDE = 32  # of the pictures that samples are compared with
NEIGHBOURS = 8
REDRAWN = 256  # training pictures, which show how near a sample that is no copy may come
CHUNK = 1024

# Near copies are found among thumbnails, where a small shift matters little.
THUMBNAIL = 8
SAME = 0.02  # a distance at which two thumbnails look the same, whatever the data
ONE_SCENE = 0.35  # pictures that differ by less than this share of their own contrast all show one thing
# These are shares of the usual distance between two of the data's thumbnails.
ALWAYS_COPIES = 0.1
FARTHEST_COPY = 0.6
NEAREST_OTHER = 0.45
GAP = 0.75  # the last copy is at most this share as far away as the next picture
MANY = 0.2  # of the pictures


class NearCopies(NamedTuple):
    """The `rows` of a picture and its near copies. They are `apart` if there are some, and a gap follows them."""

    rows: Tensor
    apart: bool


def check_copies(model: Model, samples: Tensor, codes: Tensor, pictures: Tensor) -> Memorisation | None:
    """`samples` are codes from the model's prior. `pictures` are its uint8 training pictures, and `codes` theirs."""
    rows = torch.randperm(len(codes), generator=torch.Generator().manual_seed(0))[:REDRAWN]
    return compare(model.decode(samples), model.decode(codes[rows]), rows, pictures.cpu())


def compare(samples: Tensor, redrawn: Tensor, rows: Tensor, training: Tensor) -> Memorisation | None:
    """All pictures are N×C×H×W. `training` is uint8, and `redrawn` are the model's drawings of its `rows`.

    Each of those is compared with the training pictures less itself and its near copies, and so stands for a sample
    that is new. Distances are root mean squares of pixels in [0, 1]. It gives None if too few pictures differ.
    """
    side = min(SIDE, samples.shape[-1])  # the training pictures of a model under 16 px are larger than its own
    thumbnails = torch.cat([_thumbnails(chunk) for chunk in training.split(CHUNK)])
    usual = float((2 * thumbnails.var(0, correction=0).sum()).sqrt())
    if usual < max(SAME, ONE_SCENE * float(thumbnails.norm(dim=1).mean())):
        return None

    @cache
    def copies_of(row: int) -> NearCopies:
        return _near_copies(thumbnails, row, usual)

    def isolation(distances: Tensor) -> float:
        """The distance to the nearest picture, over that to the last of the next few that are no copies of it."""
        nearest = int(distances.argmin())
        others = distances.index_fill(0, copies_of(nearest).rows, torch.inf)
        others = others[others.isfinite()]
        if not len(others):
            return torch.nan
        following = others.kthvalue(min(NEIGHBOURS, len(others))).values
        return float(distances[nearest] / following.clamp(min=1e-6))

    from_samples = _distances(samples, training, side)
    from_redrawn = _distances(redrawn, training, side)
    own = [copies_of(row) for row in rows.tolist()]
    for distances, copies in zip(from_redrawn, own, strict=True):
        distances[copies.rows] = torch.inf
    if_new = torch.tensor([isolation(each) for each in from_redrawn])
    if if_new.isnan().any():
        return None
    apart = torch.tensor([copies.apart for copies in own])
    if apart.float().mean() > MANY:  # then the other pictures have copies too, which were not all found
        if_new = if_new[apart]
    found = torch.tensor([isolation(each) for each in from_samples])
    is_new = found >= if_new.quantile(0.05)
    return Memorisation(
        samples=round(float(from_samples.amin(1).median()), 4),
        held_out=round(float(from_redrawn.amin(1).median()), 4),
        close=round(1 - float(is_new.float().mean()), 4),
        repeated=round(sum(len(copies.rows) > 1 for copies in own) / len(own), 4),
    )


def _near_copies(thumbnails: Tensor, row: int, usual: float) -> NearCopies:
    """The very alike, and any group that a gap sets apart from the rest.

    Alike pictures with no gap after them are merely data that covers its kind densely, which a sample may join.
    """
    distances, order = (thumbnails - thumbnails[row]).norm(dim=1).sort()
    inner, outer = distances[:-1], distances[1:]
    at_gap = (inner < GAP * outer) & (inner < FARTHEST_COPY * usual) & (outer > NEAREST_OTHER * usual)
    gaps = inner[at_gap].tolist()
    radius = max(SAME, ALWAYS_COPIES * usual, *gaps)
    return NearCopies(order[distances <= radius], apart=bool(at_gap[1:].any()))


def _distances(images: Tensor, training: Tensor, side: int) -> Tensor:
    """N×len(training)."""
    rows = _flat(images, side)
    return torch.cat([torch.cdist(rows, _flat(chunk / 255, side)) for chunk in training.split(CHUNK)], 1)


def _thumbnails(pictures: Tensor) -> Tensor:
    """Without their overall brightness, which differs from shot to shot."""
    rows = _flat(pictures / 255, THUMBNAIL)
    return rows - rows.mean(1, keepdim=True)


def _flat(images: Tensor, side: int) -> Tensor:
    """Rows whose Euclidean distance is the root mean square of the pixels' differences."""
    rows = resized(images.float(), side).flatten(1) - 0.5
    return rows / rows.shape[1] ** 0.5

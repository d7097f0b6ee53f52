"""How alike two pictures of a collection are, by their codes.

The plain distance between codes is ruled by the part with the most numbers, and puts every faint picture near every
other. So each part is whitened over the collection and compared by angle, and the parts count equally.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from ..model.core import Model
from ..objective.parts import JOINT

DIRECTIONS = 256  # the most that are kept of a part
FITTED = 4_096  # the most codes that the whitening is fitted on
SHRINKAGE = 0.01  # a direction with less than this share of the variance is not raised to full size
FEW = 10  # N codes say little of their directions, so the shrinkage is at least FEW / N
AT_ONCE = 512  # rows of a table of distances


def part_names(model: Model, part: str | None) -> list[str]:
    """That one part, or all of them."""
    if part is None or part == JOINT:
        return [each.name for each in model.parts]
    model.span(part)  # refuses a name that the model lacks
    return [part]


def whiten(codes: Tensor) -> Tensor:
    """N×D -> N×K: the principal components, each divided by √(its variance + shrinkage × the total variance)."""
    from sklearn.utils.extmath import randomized_svd

    centred = codes - codes.mean(0)
    sample = centred[torch.randperm(len(codes), generator=torch.Generator().manual_seed(0))[:FITTED]]
    _, values, directions = randomized_svd(sample.numpy(), min(DIRECTIONS, *sample.shape), n_iter=2, random_state=0)
    variances = torch.from_numpy(values).square() / len(sample)
    floor = max(SHRINKAGE, FEW / len(sample)) * sample.square().mean(0).sum()
    return centred @ torch.from_numpy(directions).T / (variances + floor).sqrt().clamp(min=1e-12)


def on_sphere(whitened: Sequence[Tensor]) -> Tensor:
    """Each part's whitened codes -> N rows of length 1, whose dot product is the mean of the parts' cosines.

    A part first gains a constant coordinate. Without it, a part of a few dimensions would lose one to the scaling.
    """
    parts = [F.normalize(F.pad(each, (0, 1), value=1.0)) for each in whitened]
    return torch.cat(parts, 1) / len(parts) ** 0.5


def cosine_distances(points: Tensor, row: int) -> Tensor:
    """N numbers from 0 to 2: how far each of `on_sphere`'s points is from one of them."""
    return (points - points[row]).square().sum(1) / 2


def nearest(points: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """N×count Euclidean distances to each point's nearest other points, and N×count rows of those."""
    distances = torch.empty(len(points), count)
    rows = torch.empty(len(points), count, dtype=torch.int64)
    lengths = points.square().sum(1)
    for start in range(0, len(points), AT_ONCE):
        chunk = slice(start, start + AT_ONCE)
        squares = torch.addmm(lengths, points[chunk], points.T, alpha=-2)
        squares.diagonal(start).fill_(torch.inf)
        least, rows[chunk] = squares.topk(count, largest=False)
        distances[chunk] = (least + lengths[chunk, None]).clamp(min=0).sqrt()
    return distances, rows


def oddness(whitened: Sequence[Tensor], count: int = 10) -> Tensor:
    """N: the mean distance to the nearest `count` others. Lengths are kept, since an odd picture's code is long."""
    parts = [each / each.square().sum(1).mean().sqrt().clamp(min=1e-12) for each in whitened]
    points = torch.cat(parts, 1)
    distances, _ = nearest(points, min(count, len(points) - 1))
    return distances.mean(1)

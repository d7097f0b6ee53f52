"""What labels and pixels alone say of each attribute: where it shows, and which others it cannot be held apart from."""

import torch
from torch import Tensor
from torch.nn import functional as F

from ..base.appearance import appearance, blur
from ..networks.layers import average_to

MOST_ATTRIBUTES = 200
# A region is where the effect stands this far above its quiet places, or at least reaches a share of its peak.
ABOVE_QUIET, QUIET, PEAK_SHARES = 5.0, 0.25, (0.12, 0.48)
SMALL, MARGIN = 0.22, 3  # a share of the picture, and cells
COMPARED, EXTREME, FEWEST, PURE = 2_000, 0.02, 10, 0.95  # pictures; a share and a number of them; a share of those
COMMON = 0.6  # pictures may well agree by chance on a value that a larger share of them have
OPPOSITE = -0.8  # a cosine between two effects
RAREST = 0.1  # two labels are tied if one pairing of their values is this much rarer than chance would make it
SURE = 5  # pictures that chance must promise for a pairing, before its absence counts


def tied(labels: Tensor) -> Tensor:
    """N×A labels -> A×A booleans. An edit lets go of the labels that are tied to its own, and holds all others.

    Black hair is tied to blond, and so is each value of a category to the others. Labels that merely tend to agree
    are not: the data shows what one looks like without the other.
    """
    values = torch.stack([labels > 0, labels < 0]).float()
    together = torch.einsum("ina,jnb->ijab", values, values)
    expected = together.sum(0, keepdim=True) * together.sum(1, keepdim=True) / together.sum((0, 1)).clamp(min=1)
    return ((together < RAREST * expected) & (expected >= SURE)).any(0).any(0).fill_diagonal_(False)


def centred(labels: Tensor) -> Tensor:
    return labels.float() - labels.float().mean(0)


def own_effects(labels: Tensor, cross: Tensor, ties: Tensor) -> Tensor:
    """A×F: each label's least-squares effect on some features, with the other labels held fixed.

    `cross` is the product of the `centred` labels with the N×F features. Tied labels that go against one are not held,
    since the other values of its own category would leave it no effect.
    """
    gram = centred(labels).T @ centred(labels) + torch.eye(labels.shape[1])
    effects = []
    for number, alternatives in enumerate(ties & (gram < 0)):
        held = (~alternatives).nonzero()[:, 0]
        effects.append(torch.linalg.solve(gram[held][:, held], (held == number).float()) @ cross[held])
    return torch.stack(effects)


def regions(labels: Tensor, pictures: Tensor, ties: Tensor) -> Tensor:
    """A×32×32 in [0, 1]: where each label's own effect on the uint8 pictures lies."""
    cross = total = squares = torch.zeros(())
    for rows, chunk in zip(centred(labels).split(256), pictures.split(256), strict=True):
        seen = appearance(chunk / 255)
        cross, total, squares = cross + rows.T @ seen.flatten(1), total + seen.sum(0), squares + seen.square().sum(0)
    spread = (squares / len(labels) - (total / len(labels)).square()).clamp(min=0).sqrt()
    spread = spread + spread.mean((1, 2), keepdim=True) / 2 + 1e-6  # a plain background must not magnify its noise
    signed = own_effects(labels, cross, ties) / spread.flatten()
    colour, edges = signed.unflatten(1, spread.shape).square().tensor_split([-1], 1)
    effect = blur((colour.mean(1, keepdim=True) + edges).sqrt())
    effect = effect / effect.amax((2, 3), keepdim=True).clamp(min=1e-9)
    least = (ABOVE_QUIET * effect.flatten(1).quantile(QUIET, 1)).clamp(*PEAK_SHARES)
    visited = _visited(labels, pictures, signed.unflatten(1, spread.shape) / spread)
    inside = ((effect >= least[:, None, None, None]) | visited).float()
    # Labels with opposite effects share their places: most grey hair is short, but long dark hair can turn grey too.
    opposite = (F.normalize(signed) @ F.normalize(signed).T <= OPPOSITE).fill_diagonal_(True).float()
    inside = (opposite @ opposite @ inside.flatten(1)).clamp(max=1).view_as(inside)
    closed = -F.max_pool2d(-F.max_pool2d(inside, 5, 1, 2), 5, 1, 2)  # fills holes
    return (blur(blur(closed)) * 1.8).clamp(max=1)[:, 0]


def _visited(labels: Tensor, pictures: Tensor, effects: Tensor) -> Tensor:
    """A×1×32×32 booleans: where the pictures that lie furthest along a label's effect nearly all agree on the label.

    A thing that moves about covers some places only now and then. Its mean effect is faint there, but it is not absent.
    """
    rows = slice(None, None, -(-len(labels) // COMPARED))
    seen = torch.cat([appearance(chunk / 255) for chunk in pictures[rows].split(256)])
    count = min(len(seen), max(FEWEST, round(EXTREME * len(seen))))
    found = torch.zeros_like(effects[:, :1], dtype=torch.bool)
    for places, column, effect in zip(found, labels[rows].T, effects, strict=True):
        along = (seen * effect).sum(1, keepdim=True)
        for sign in (1, -1):
            if (column == sign).float().mean() <= COMMON:
                agreed = (column == sign)[(sign * along).topk(count, 0).indices].float().mean(0)
                places |= blur(agreed[None])[0] >= PURE
    return found


def widened(regions: Tensor) -> Tensor:
    """A×32×32. A small thing moves what lies around it, as a smile does the cheeks, so small regions get a margin."""
    for _ in range(MARGIN):
        small = regions.mean((1, 2), keepdim=True) < SMALL
        regions = torch.where(small, F.max_pool2d(regions, 3, 1, 1), regions)
    return regions


def resized(maps: Tensor, side: int) -> Tensor:
    """N×C×H×W -> N×C×side×side."""
    with torch.autocast(maps.device.type, enabled=False):
        return average_to(maps, side) if side < maps.shape[-1] else F.interpolate(maps, side, mode="bilinear")


def area_under_curve(having: Tensor, lacking: Tensor) -> float:
    """The chance that a picture with a label scores above one without it."""
    return float(((having[:, None] - lacking).sign().mean() + 1) / 2)

"""What training pictures are made of, found from a pretrained network's features and the labels.

*Parts* are clusters of DINOv2's patch features (Oquab et al., 2024), such as eyes, a hat or a wall. A *surface* is the
parts whose colour tells a label, such as all kinds of hair. Their masks teach the reader, which then needs no download.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from ..base.appearance import blur
from ..networks import pretrained
from .clustering import spherical_k_means
from .labels import area_under_curve, resized

REPOSITORY = "timm/vit_small_patch14_dinov2.lvd142m"
SEEN, PATCHES = 224, 16  # pixels and patches along the side of what it sees
MASK_SIDE = 64
PARTS = 32
SOFTNESS = 0.04  # of a patch's membership of the parts, in cosines
LEAST_PATCHES, FEWEST = 3, 8  # of a part, for its colour to count; pictures with a label, and as many without
FOUNDS, JOINS = 0.9, 0.75  # areas under the ROC curve from which a colour makes a surface, and shares one
NEARLY = 0.7  # the share of the best part's lead over chance that the others of a surface have
MOST_SURFACES = 4


@dataclass(frozen=True)
class Materials:
    """Of N pictures: N×PARTS×16×16 memberships, and N×S×64×64 masks. `surface_of` has each attribute's, or −1."""

    parts: Tensor
    surfaces: Tensor
    surface_of: Tensor


@torch.no_grad()
def patch_features(pictures: Tensor, device: torch.device) -> Tensor:
    """N×3×H×W uint8 -> N×256×384 float16, on the CPU."""
    network = pretrained.frozen(REPOSITORY, SEEN).to(device)
    normalise = pretrained.normaliser(REPOSITORY).to(device)
    found = []
    for chunk in pictures.split(8):
        seen = F.interpolate(chunk.to(device) / 255, SEEN, mode="bicubic").clamp(0, 1)
        found.append(network.forward_features(normalise(seen))[:, 1:].half().cpu())  # type: ignore[operator]
    return torch.cat(found)


@torch.no_grad()
def find_materials(pictures: Tensor, features: Tensor, labels: Tensor, editable: list[bool]) -> Materials:
    """From N uint8 pictures, their `patch_features` and their N×A labels."""
    features = features.float()
    features = F.normalize(features - features.mean((0, 1)), dim=2)
    centres = spherical_k_means(features.flatten(0, 1), PARTS, torch.Generator().manual_seed(0))
    parts = (features @ centres.T / SOFTNESS).softmax(2).transpose(1, 2).unflatten(2, (PATCHES, PATCHES))
    small = torch.cat([resized(chunk / 255, MASK_SIDE) for chunk in pictures.split(256)])
    members, surface_of = _surfaces(parts, resized(small, PATCHES), labels, editable)
    masks = [_pixel_masks(parts[:, each].sum(1, keepdim=True), small, features) for each in members]
    return Materials(parts, torch.cat([small[:, :0], *masks], 1), surface_of)


def _surfaces(parts: Tensor, colours: Tensor, labels: Tensor, editable: list[bool]) -> tuple[list[Tensor], Tensor]:
    """Which parts make up each surface, and each attribute's surface."""
    colours = (colours + 0.05).log()
    told = torch.stack([_told_by_colour(part, colours, labels) for part in parts.unbind(1)], 1)
    members: list[Tensor] = []
    pooled: list[Tensor] = []
    surface_of = torch.full((labels.shape[1],), -1)
    for attribute in told.amax(1).argsort(descending=True).tolist():
        if not editable[attribute]:
            continue
        best, part = told[attribute].max(0)
        enough = max(JOINS, 0.5 + NEARLY * (float(best) - 0.5))
        shared = [number for number, each in enumerate(members) if each[part]]
        if shared and pooled[shared[0]][attribute] >= enough:
            surface_of[attribute] = shared[0]
        elif not shared and best >= FOUNDS and len(members) < MOST_SURFACES:
            surface_of[attribute] = len(members)
            members.append(told[attribute] >= enough)
            pooled.append(_told_by_colour(parts[:, members[-1]].sum(1), colours, labels))
    return members, surface_of


def _told_by_colour(masks: Tensor, colours: Tensor, labels: Tensor) -> Tensor:
    """A: how well the mean colour within N×H×W masks tells each label, by Fisher's discriminant."""
    areas = masks.sum((1, 2))
    present = areas > LEAST_PATCHES
    means = (torch.einsum("nhw,nchw->nc", masks, colours) / areas[:, None])[present]
    found = torch.full((labels.shape[1],), 0.5)
    for number, column in enumerate(labels[present].T):
        having, lacking = means[column > 0], means[column < 0]
        if min(len(having), len(lacking)) >= FEWEST:
            direction = torch.linalg.solve(means.T.cov() + 1e-4 * torch.eye(3), having.mean(0) - lacking.mean(0))
            found[number] = area_under_curve(having @ direction, lacking @ direction)
    return found


def _pixel_masks(coarse: Tensor, pictures: Tensor, features: Tensor) -> Tensor:
    """N×1×16×16 -> N×1×64×64.

    A picture's colours say where its edges are, but fail where both sides look alike. A patch's features also know
    where in it an edge lies. So a regression from them to the first masks, over all pictures, makes the second.
    """
    cell = MASK_SIDE // PATCHES
    masks = _snapped(resized(coarse, MASK_SIDE), pictures)
    inputs = F.pad(features.flatten(0, 1), (0, 1), value=0.05)
    targets = F.pixel_unshuffle(masks, cell).flatten(2).transpose(1, 2).flatten(0, 1)
    weights = torch.linalg.solve(inputs.T @ inputs + 1e-2 * torch.eye(inputs.shape[1]), inputs.T @ targets)
    fitted = (inputs @ weights).view(len(masks), PATCHES, PATCHES, -1).permute(0, 3, 1, 2)
    return _snapped(blur(F.pixel_shuffle(fitted, cell)) * 1.5 - 0.2, pictures)


def _snapped(masks: Tensor, pictures: Tensor) -> Tensor:
    """Mean-field steps of a conditional random field (Krähenbühl and Koltun, 2011): like pixels nearby agree."""
    steps = [(reach * y, reach * x) for reach in (1, 2, 4, 7) for y in (-1, 0, 1) for x in (-1, 0, 1) if x or y]

    def around(maps: Tensor) -> list[Tensor]:
        padded = F.pad(maps, (7,) * 4, mode="replicate")
        return [padded[..., 7 + y : 7 + y + MASK_SIDE, 7 + x : 7 + x + MASK_SIDE] for y, x in steps]

    found = []
    for mask, picture in zip(masks.split(8), pictures.sqrt().split(8), strict=True):
        likeness = [(-(each - picture).square().sum(1, keepdim=True) / 0.015).exp() for each in around(picture)]
        total, own = torch.stack(likeness).sum(0) + 0.5, mask.clamp(0, 1).logit(0.02)
        mask = own.sigmoid()
        for _ in range(3):
            votes = torch.zeros_like(mask)
            for weight, other in zip(likeness, around(2 * mask - 1), strict=True):
                votes.addcmul_(weight, other)
            mask = (own + 4 * votes / total).sigmoid()
        found.append(mask)
    return torch.cat(found)

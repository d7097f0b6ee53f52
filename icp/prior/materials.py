"""What training pictures are made of, found from a pretrained network's features and the labels.

*Parts* are clusters of DINOv2's patch features (Oquab et al., 2024), such as eyes, a hat or a wall. A *surface* is the
parts whose colour tells a label, such as all kinds of hair. Their masks teach the reader, which then needs no download.
"""

from dataclasses import dataclass

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from ..base.appearance import blur
from ..networks import pretrained
from .clustering import spherical_k_means
from .labels import area_under_curve, resized
from .registration import steady_parts

REPOSITORY = "timm/vit_small_patch14_dinov2.lvd142m"
SEEN, PATCHES = 224, 16  # pixels and patches along the side of what it sees
MASK_SIDE = 64
PARTS = 32
SOFTNESS = 0.04  # of a patch's membership of the parts, in cosines
LEAST_PATCHES, FEWEST = 3, 8  # of a part, for its colour to count; pictures with a label, and as many without
FOUNDS, JOINS = 0.9, 0.75  # areas under the ROC curve from which a colour makes a surface, and shares one
NEARLY = 0.7  # the share of the best part's lead over chance that the others of a surface have
MOST_SURFACES = 4
THING = 0.96  # the area under the ROC curve from which a part's size makes it a thing of its own
SELDOM = 0.15  # of the pictures
ROUNDS, ROUND_STEPS = 3, 150
ANCHOR = 0.04  # how far a pixel mask is held to the coarse one
BINS, LEAST_PIXELS = 14, 60  # along each axis of a histogram of colours; in a mask, for its colours to count


@dataclass(frozen=True)
class Materials:
    """Of N pictures: N×PARTS×16×16 memberships, and N×S×64×64 masks. `surface_of` has each attribute's, or −1."""

    parts: Tensor
    surfaces: Tensor
    surface_of: Tensor


@torch.no_grad()
def patch_features(pictures: Tensor, device: torch.device, precision: torch.dtype) -> Tensor:
    """N×3×H×W uint8 -> N×256×384 float16, on the CPU."""
    from timm.layers import resample_abs_pos_embed  # timm takes seconds to import

    network = pretrained.create(pretrained.published(REPOSITORY)["architecture"], img_size=SEEN)
    weights = load_file(pretrained.download(REPOSITORY, pretrained.WEIGHTS))
    weights["pos_embed"] = resample_abs_pos_embed(weights["pos_embed"], [PATCHES, PATCHES])
    network.load_state_dict(weights)
    network.eval().to(device, precision)
    normalise = pretrained.normaliser(REPOSITORY).to(device)
    found = []
    for chunk in pictures.split(8):
        seen = F.interpolate(chunk.to(device) / 255, SEEN, mode="bicubic").clamp(0, 1)
        found.append(network.forward_features(normalise(seen).to(precision))[:, 1:].half().cpu())  # type: ignore[operator]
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
    things = steady_parts(parts) | _told_by_area(parts, labels)
    masks = []
    for each in members:
        coarse, others = (parts[:, chosen].sum(1, keepdim=True) for chosen in (each, things & ~each))
        masks.append(_pixel_masks(coarse, others, small, features))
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
        if shared:
            # Baldness shows in how much hair there is, more than in its colour.
            areas, column = parts[:, members[shared[0]]].sum((1, 2, 3)), labels[:, attribute]
            by_area = area_under_curve(areas[column > 0], areas[column < 0])
            if pooled[shared[0]][attribute] >= max(enough, by_area, 1 - by_area):
                surface_of[attribute] = shared[0]
        elif best >= FOUNDS and len(members) < MOST_SURFACES:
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


def _told_by_area(parts: Tensor, labels: Tensor) -> Tensor:
    """K booleans: the parts that are a labelled thing which few pictures have, such as a hat."""
    found = torch.zeros(parts.shape[1], dtype=torch.bool)
    for column in labels.T:
        having, lacking = (parts[column == sign][:300].sum((2, 3)).T for sign in (1, -1))
        if min(having.shape[1], lacking.shape[1]) >= FEWEST:
            found |= torch.tensor(list(map(area_under_curve, having, lacking))) >= THING
    return found & ((parts.sum((2, 3)) > LEAST_PATCHES).float().mean(0) < SELDOM)


def _pixel_masks(coarse: Tensor, settled: Tensor, pictures: Tensor, features: Tensor) -> Tensor:
    """N×1×16×16 -> N×1×64×64. Where `settled` is 1, the coarse mask stands.

    A surface has the same colours all over one picture. So a perceptron learns, over all pictures, which pixels of a
    patch with given features share the colours of that picture's surface. It finds edges within a patch, and strips
    too thin to be a part, such as the hair at a temple. This is expectation maximisation of a mixture of two.
    """
    cell, generator = MASK_SIDE // PATCHES, torch.Generator().manual_seed(0)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        network = nn.Sequential(nn.Linear(features.shape[2], 128), nn.GELU(), nn.Linear(128, cell**2))
    optimiser = torch.optim.AdamW(network.parameters(), 3e-3)

    def by_patch(maps: Tensor) -> Tensor:
        return F.pixel_unshuffle(maps, cell).flatten(2).transpose(1, 2)

    def logits_of(rows: Tensor) -> Tensor:
        return network(features[rows] * features.shape[2] ** 0.5)

    first = masks = _snapped(resized(coarse, MASK_SIDE), pictures)
    anchors, weights = by_patch(first), by_patch(resized(ANCHOR + 3 * settled.square(), MASK_SIDE))
    for _ in range(ROUNDS):
        chunks = (each.split(64) for each in (first * masks, 1 - masks, pictures))
        evidence = torch.cat([_by_colour(*each) for each in zip(*chunks, strict=True)])
        odds = by_patch(evidence)
        for _ in range(ROUND_STEPS):
            rows = torch.randint(len(features), (16,), generator=generator)
            with torch.enable_grad():
                logits = logits_of(rows)
                loss = (F.softplus(logits) - F.softplus(logits + odds[rows])).mean()
                loss += F.binary_cross_entropy_with_logits(logits, anchors[rows], weights[rows])
                optimiser.zero_grad()
                loss.backward()
            optimiser.step()
        logits = torch.cat([logits_of(rows) for rows in torch.arange(len(features)).split(64)])
        logits = blur(F.pixel_shuffle(logits.transpose(1, 2).unflatten(2, (PATCHES, PATCHES)), cell))
        masks = (logits + evidence / 2).sigmoid()
    return _snapped(masks, pictures)


def _by_colour(masks: Tensor, rest: Tensor, pictures: Tensor) -> Tensor:
    """N×1×H×W: each pixel's log odds for its picture's mask against the rest, by two histograms of colours."""
    red, green, blue = pictures.sqrt().unbind(1)
    axes = torch.stack([(red + green + blue) / 3, 0.25 + 2 * (red - green), 0.3 + 2 * (green - blue)])
    levels = (axes * BINS).long().clamp(0, BINS - 1).flatten(2)
    bins = (levels[0] * BINS + levels[1]) * BINS + levels[2]
    weights = torch.cat([masks, rest], 1).flatten(2).square()
    counts = torch.zeros(len(masks), 2, BINS**3).scatter_add_(2, bins[:, None].expand_as(weights), weights)
    counts = counts.view(-1, 2, BINS, BINS, BINS)
    for axis in (2, 3, 4):
        counts = counts + (counts.roll(1, axis) + counts.roll(-1, axis)) / 4
    shares = counts.flatten(2) / (counts.sum((2, 3, 4))[..., None] + 1) + 1e-4
    odds = (shares[:, 0] / shares[:, 1]).log().clamp(-3, 3).gather(1, bins).view_as(masks)
    return odds * (masks.sum((2, 3), keepdim=True) > LEAST_PIXELS)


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

"""Grouping near copies: shots of one burst, and files that were resized, recompressed, mirrored or slightly moved.

Each picture is compared with a fixed number of candidates, which random projection trees find by a coarse layout of
its light and colour. So the cost grows about linearly.
"""

import math
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from .dataset import Dataset
from .progress import bar

SIDE = 24  # of a sketch's grey picture
COLOUR_SIDE = 4
SKETCH_BYTES = SIDE**2 + 3 * COLOUR_SIDE**2

LEAF = 2_048  # pictures that are all compared coarsely with each other
TREES = 3
CANDIDATES = 96  # for each picture, from all the trees
AT_ONCE = 128

INNER = 0.8  # the share of the side that is compared, which leaves room to move
FLAT = 0.25  # of 255 levels: a picture with less detail has only exact copies
# Distances between rows of length 1. ALIKE is a correlation of 0.85.
SAME = 0.12
ALIKE = 0.55
GAP = 0.7  # copies are at most this share as far away as the nearest picture that is not alike
WIDE_GAP = 0.35  # or this share as far as one that is
NEAREST = 8  # candidates, whose edges are compared
EDGE = 4  # of 255 levels
FEWEST_EDGES = 300  # of a sketch's 1,104 pairs of neighbours. A plain ground is no scenery
SCENERY = 0.6  # the share of edges that must coincide

FEWEST_IN_A_CROWD = 10
MOST_OF_A_CLASS = 0.6  # the shares that a group of copies may hold, beyond which it is a crowd
MOST_OF_ALL = 0.35


class Groups(NamedTuple):
    """N `numbers` from 0, which near copies share. `crowded` masks the pictures that were too many to be copies."""

    numbers: np.ndarray
    crowded: np.ndarray


def sketch(image: Image.Image) -> bytes:
    """What is kept of a whole RGB picture, to compare it by."""
    small = image.resize((SIDE, SIDE), Image.Resampling.BILINEAR, reducing_gap=4)
    return small.convert("L").tobytes() + small.reduce(SIDE // COLOUR_SIDE).tobytes()


def groups_of(data: Dataset) -> np.ndarray:
    """N numbers, which copies and near copies share."""
    if data.groups is not None:
        return data.groups
    sketches = bytearray()
    for start in range(0, len(data), AT_ONCE):
        images = data.batch(np.arange(start, min(start + AT_ONCE, len(data)))).cpu()
        for image in images.expand(-1, 3, -1, -1).permute(0, 2, 3, 1).contiguous().numpy():
            sketches += sketch(Image.fromarray(image))
    keys = np.arange(len(data)) if data.keys is None else data.keys
    labels = np.zeros(len(data), int) if data.labels is None else data.labels
    return find_groups(np.frombuffer(sketches, np.uint8).reshape(len(data), -1), keys, labels).numbers


def find_groups(sketches: np.ndarray, keys: np.ndarray, labels: np.ndarray) -> Groups:
    """Of N×SKETCH_BYTES sketches. Pictures that share their key are exact copies.

    A group that takes in most of a class, or much of the data, is a crowd: its pictures look alike, as under a fixed
    camera, without being copies. What they all share is then taken out, and they are compared again.
    """
    # In the order of their keys, so that the groups follow neither the files' names nor their order.
    _, distinct, inverse = np.unique(keys, return_index=True, return_inverse=True)
    groups = _components(sketches, distinct)
    if np.bincount(groups).max() > CANDIDATES // TREES:
        # In a long burst all of a picture's candidates are its copies, and no gap shows. One of each group is enough.
        _, members = np.unique(groups, return_index=True)
        groups = _components(sketches, distinct[members])[groups]
    labels = labels[distinct]
    crowded = np.zeros(len(groups), bool)
    for crowd in _crowds(groups, labels):
        crowded[crowd] = True
        groups[crowd] = groups.max() + 1 + _components(sketches, distinct[crowd], centred=True)
    for crowd in _crowds(groups, labels):
        groups[crowd] = groups.max() + 1 + np.arange(len(crowd))
    numbers = np.unique(groups, return_inverse=True)[1].astype(np.int32)
    return Groups(numbers[inverse], crowded[inverse])


def _crowds(groups: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    _, classes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    pairs, counts = np.unique(np.stack([groups, classes], 1), axis=0, return_counts=True)
    is_crowd = (counts >= FEWEST_IN_A_CROWD) & (counts > MOST_OF_A_CLASS * sizes[pairs[:, 1]])
    most = min(max(2, MOST_OF_A_CLASS * len(groups)), max(FEWEST_IN_A_CROWD, MOST_OF_ALL * len(groups)))
    found = set(pairs[is_crowd, 0]) | set(np.flatnonzero(np.bincount(groups) > most))
    return [np.flatnonzero(groups == group) for group in sorted(found)]


def _components(sketches: np.ndarray, rows: np.ndarray, centred: bool = False) -> np.ndarray:
    """A number for each of `rows`, which those that are linked as copies share, directly or through others."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    if len(rows) < 2:
        return np.zeros(len(rows), int)
    one, other = _links(torch.from_numpy(sketches[rows]), centred).numpy()
    links = coo_array((np.ones(len(one), bool), (one, other)), shape=(len(rows), len(rows)))
    return connected_components(links, directed=False)[1]


def _links(sketches: Tensor, centred: bool) -> Tensor:
    """2×L: pairs of rows that are near copies."""
    grey = sketches[:, : SIDE**2]
    colours = sketches[:, SIDE**2 :].reshape(-1, COLOUR_SIDE, COLOUR_SIDE, 3)
    shared = torch.zeros(SIDE**2)
    if centred:
        shared = sum((chunk.float().sum(0) for chunk in grey.split(LEAF)), shared) / len(grey)
    moves = _moves()[:1] if centred else _moves()
    all_moves = moves.permute(1, 0, 2).flatten(1)

    def detail(chunk: Tensor) -> Tensor:
        rows = (chunk - shared) @ moves[0]
        return F.normalize(rows) * (rows.std(1, keepdim=True) > FLAT)

    details = torch.cat([detail(chunk).half() for chunk in grey.split(LEAF)])
    tints = torch.cat([chunk.float().mean((1, 2)) for chunk in colours.split(LEAF)])
    tints -= tints.mean(1, keepdim=True)
    candidates = _candidates(grey, colours, shared)
    links = []
    with bar("Finding near copies", len(grey), delay=3, leave=False) as progress:
        for rows in torch.arange(len(grey)).split(AT_ONCE):
            others = candidates[rows].long()
            views = F.normalize(((grey[rows] - shared) @ all_moves).view(len(rows), len(moves), -1), dim=2)
            likeness = (views @ details[others].float().mT).amax(1)
            distances = (2 - 2 * likeness).clamp(min=0).sqrt()
            distances[:, 1:][others[:, 1:] == others[:, :-1]] = torch.nan  # found by two trees
            are_copies = _stand_apart(distances)
            if not centred:
                are_copies |= _same_scenery(grey[rows], grey[others])
            are_copies &= _same_tint(tints[rows, None], tints[others])
            are_copies &= details[rows].any(1, keepdim=True)
            places, columns = are_copies.nonzero().T
            links.append(torch.stack([rows[places], others[places, columns]]).int())
            progress.update(len(rows))
    return torch.cat(links, 1)


def _same_scenery(one: Tensor, others: Tensor) -> Tensor:
    """N×K, for N grey sketches and K others each: whether most edges coincide, as if only a subject moved."""

    def edges(grey: Tensor) -> Tensor:
        square = grey.unflatten(-1, (SIDE, SIDE)).float()
        return torch.cat([square.diff(dim=-1).flatten(-2), square.diff(dim=-2).flatten(-2)], -1)

    differences = (one[:, None, ::5].float() - others[..., ::5]).abs().clamp(max=4 * EDGE)
    nearest = differences.sum(2).argsort(1)[:, :NEAREST]
    own = edges(one)[:, None]
    other = edges(others[torch.arange(len(others))[:, None], nearest])
    strength = torch.maximum(own.abs(), other.abs())
    is_edge = strength > EDGE
    coincide = is_edge & ((own - other).abs() < strength / 4)
    is_same = coincide.sum(2) > SCENERY * is_edge.sum(2).clamp(min=FEWEST_EDGES)
    return torch.zeros(others.shape[:2], dtype=torch.bool).scatter(1, nearest, is_same)


def _stand_apart(distances: Tensor) -> Tensor:
    """Which of each row's candidates are copies: very alike, with a gap before the nearest that is no copy."""
    ordered = distances.sort(1).values
    near, following = ordered[:, :-1], ordered[:, 1:]
    is_gap = (near < WIDE_GAP * following) | ((near < GAP * following) & (following > ALIKE))
    reach = torch.where(is_gap, near, 0.0)
    reach = torch.cat([reach, torch.full((len(distances), 1), SAME)], 1).amax(1, keepdim=True)
    return distances <= reach.clamp(max=ALIKE)


def _same_tint(one: Tensor, other: Tensor) -> Tensor:
    """One shape in two colours is two pictures."""
    return (one - other).norm(dim=2) <= 8 + 0.35 * torch.maximum(one.norm(dim=2), other.norm(dim=2))


def _candidates(grey: Tensor, colours: Tensor, shared: Tensor) -> Tensor:
    """N×K: for each picture, the sorted rows of those that are coarsely most like it, mirrored or turned."""
    trees = 1 if len(grey) <= LEAF else TREES
    count = min(CANDIDATES // trees, len(grey) - 1)
    found = torch.empty(len(grey), trees, count, dtype=torch.int32)
    chunks = zip(grey.split(LEAF), colours.split(LEAF), strict=True)
    # The mean over all turns is the same for a mirrored copy, which therefore falls in the same leaf.
    points = torch.cat([_layouts(*chunk, shared).mean(0).half() for chunk in chunks])
    for tree in range(trees):
        for leaf in _leaves(points, torch.arange(len(grey)), np.random.RandomState(tree)):
            layouts = _layouts(grey[leaf], colours[leaf], shared)
            likeness = layouts[0] @ layouts[0].T
            for turned in layouts[1:]:
                torch.maximum(likeness, turned @ layouts[0].T, out=likeness)
            nearest = likeness.fill_diagonal_(-2).topk(count, sorted=False).indices
            found[leaf, tree] = leaf[nearest].int()
    return found.flatten(1).sort(1).values


def _layouts(grey: Tensor, colours: Tensor, shared: Tensor) -> Tensor:
    """8×N×D rows of length 1: where the light and the colours lie, for each way to mirror and turn a square."""
    light = F.avg_pool2d((grey - shared).view(-1, 1, SIDE, SIDE), 4)
    light = light - light.mean((2, 3), keepdim=True)
    tint = colours.float().permute(0, 3, 1, 2)
    tint = (tint - tint.mean(1, keepdim=True))[:, ::2]
    rows = []
    for mirrored, turns in product((False, True), range(4)):
        maps = [(each.flip(3) if mirrored else each).rot90(turns, (2, 3)) for each in (light, tint)]
        rows.append(F.normalize(torch.cat([each.flatten(1) for each in maps], 1)))
    return torch.stack(rows)


def _leaves(points: Tensor, rows: Tensor, random: np.random.RandomState) -> Iterator[Tensor]:
    """Halve `rows` along the line between two of them, until the halves are small enough."""
    if len(rows) <= LEAF:
        yield rows
        return
    one, other = points[rows[random.choice(len(rows), 2, replace=False)]].float()
    along = torch.cat([points[chunk].float() @ (one - other) for chunk in rows.split(16 * LEAF)])
    for half in rows[along.argsort(stable=True)].chunk(2):
        yield from _leaves(points, half, random)


@cache
def _moves() -> Tensor:
    """M×SIDE²×D: the linear map from a sketch to its detail, unchanged and after each change that a copy may have."""
    steps = (0.0, -0.08, 0.08, -0.16, 0.16)
    changes = [(0.0, 1.0, across, down) for across, down in product(steps, steps)]
    changes += [(angle, zoom, 0.0, 0.0) for angle, zoom in product((0.0, -10.0, 10.0, -20.0, 20.0), (1.0, 0.87, 1.15))]
    changes += [(angle, 1.0, 0.0, 0.0) for angle in (90.0, 180.0, 270.0)]
    # Each pixel of the sketch alone, so that what becomes of it is a row of the map.
    pixels = torch.eye(SIDE**2).view(1, SIDE**2, SIDE, SIDE)
    plain = torch.stack([_detail(pixels, *change) for change in dict.fromkeys(changes)])
    mirrored = plain.unflatten(1, (SIDE, SIDE)).flip(2).flatten(1, 2)
    return torch.cat([plain, mirrored])


def _detail(images: Tensor, degrees: float, zoom: float, across: float, down: float) -> Tensor:
    """1×N×H×W -> N×D: the middle of each picture, less the broad shading that many pictures share."""
    cos = INNER * zoom * math.cos(math.radians(degrees))
    sin = INNER * zoom * math.sin(math.radians(degrees))
    matrix = torch.tensor([[[cos, -sin, across], [sin, cos, down]]])
    grid = F.affine_grid(matrix, [1, 1, SIDE, SIDE], align_corners=False)
    moved = F.grid_sample(images, grid, padding_mode="border", align_corners=False)
    small = F.avg_pool2d(moved.contiguous(memory_format=torch.channels_last), 4, 2)
    rows = (small - F.avg_pool2d(small, 7, 1, 3, count_include_pad=False))[0].flatten(1)
    return rows - rows.mean(1, keepdim=True)

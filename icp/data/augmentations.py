"""Noticing an augmentation that turns pictures of one class into pictures of another, as mirroring does to arrows."""

from itertools import product

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from .attributes import Category
from .dataset import Dataset
from .survey import Unprepared

MOST_ROWS = 600
MOST_CLASSES = 40  # the commonest, so that each has enough rows to judge by
MOST_COLUMNS = 16
SIDE = 32
FOLDS = 4
FILTERS = 48
RIDGE = 0.03
FEWEST = 3  # pictures of a class that must change sides
MIRROR_COST = 0.12  # of accuracy on the two classes
MOVE_COST = 0.25  # more, since the judge learns to ignore a move less well than a network does
WORDS = {"mirror": "mirroring", "shift": "shifting", "rotate": "turning"}


def harmful(data: Dataset, mirror: bool = False, shift: float = 0.0, rotate: float = 0.0) -> dict[str, str]:
    """Those of these augmentations that would destroy a label, each with a clause that says how.

    `shift` is a share of the side, and `rotate` is in degrees. The labels are the classes or, without those, the
    columns that edits learn from. The judge is a small classifier on the training split, so this speaks only of
    labels that it can tell apart.
    """
    columns = _columns(data)
    if not columns or isinstance(data, Unprepared) or not (mirror or shift or rotate):
        return {}
    rows = _sample(data.splits["train"], columns[0].codes)
    if len(rows) < 2 * FOLDS:
        return {}
    chunks = np.array_split(rows, len(rows) // 32 + 1)
    side = min(SIDE, data.preprocessing.size)
    images = torch.cat([F.interpolate(data.batch(chunk).cpu() / 255, side, mode="area") for chunk in chunks])
    changes = {}
    if mirror:
        changes["mirror"] = images.flip(3)
    if shift:
        changes["shift"] = _moved(images, shift, 0.0)
    if rotate:
        changes["rotate"] = _moved(images, 0.0, rotate)

    features = _features(images)
    found = {}
    for name, changed in changes.items():
        kernels = [_kernel(*pair) for pair in zip(features, _features(changed), strict=True)]
        for (codes, names), kernel in product(columns, kernels):
            labels = torch.from_numpy(codes[rows].astype(np.int64))
            if pair := _confused(kernel, labels, is_mirror=name == "mirror"):
                one, other = (names[label] or f"not {names[-1]}" for label in pair)
                found[name] = f"{WORDS[name]} makes {one!r} look like {other!r}"
                break
    return found


def _columns(data: Dataset) -> list[Category]:
    if data.labels is not None:
        return [Category(data.labels, data.label_names)]
    if data.categories is None:
        return []
    return list(map(Category, data.categories.T, data.category_names))[:MOST_COLUMNS]


def _sample(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """About as many of each class, class by class."""
    rows = np.random.RandomState(0).permutation(rows)
    classes, counts = np.unique(labels[rows], return_counts=True)
    classes = classes[np.argsort(-counts, kind="stable")[:MOST_CLASSES]]
    return np.concatenate([rows[labels[rows] == label][: MOST_ROWS // len(classes)] for label in classes])


def _moved(images: Tensor, shift: float, degrees: float) -> Tensor:
    """Each image moved at random, as training would move it."""
    generator = torch.Generator().manual_seed(0)
    across, down, turn = torch.rand(3, len(images), generator=generator) * 2 - 1
    angle = torch.deg2rad(turn * degrees)
    columns = [angle.cos(), -angle.sin(), 2 * shift * across, angle.sin(), angle.cos(), 2 * shift * down]
    grid = F.affine_grid(torch.stack(columns, 1).view(-1, 2, 3), list(images.shape), align_corners=False)
    return F.grid_sample(images, grid, mode="nearest", padding_mode="reflection", align_corners=False)


def _features(images: Tensor) -> list[Tensor]:
    """Two N×D views from one random convolution: which patterns a picture has anywhere, and roughly where."""
    generator = torch.Generator().manual_seed(0)
    filters = F.avg_pool2d(torch.randn(FILTERS, images.shape[1], 8, 8, generator=generator), 2, 1)
    filters -= filters.mean((1, 2, 3), keepdim=True)
    anywhere, where = [], []
    for chunk in images.split(64):
        chunk = chunk - chunk.mean((1, 2, 3), keepdim=True)
        maps = F.conv2d(F.pad(chunk, (3, 3, 3, 3), mode="replicate"), filters)
        maps = torch.cat([maps, -maps], 1).relu()
        anywhere.append(torch.cat([maps.square().mean((2, 3)).sqrt(), maps.amax((2, 3))], 1))
        cells = [F.adaptive_avg_pool2d(maps, 3).flatten(1), F.adaptive_avg_pool2d(chunk, 8).flatten(1)]
        where.append(torch.cat(cells, 1))
    return [torch.cat(anywhere), torch.cat(where)]


def _kernel(plain: Tensor, changed: Tensor) -> Tensor:
    """2N×2N likenesses, of the plain pictures and then the changed ones."""
    spread = plain.std(0) + 0.1 * plain.std(0).mean() + 1e-6
    both = F.normalize((torch.cat([plain, changed]) - plain.mean(0)) / spread)
    return (both @ both.T - 1).exp()


def _confused(kernel: Tensor, labels: Tensor, is_mirror: bool) -> tuple[int, int] | None:
    """A class whose pictures the change carries into another, and that other. A label of −1 is unknown.

    Training with the change must also cost the two classes, or the judge has merely met something new.
    """
    known = (labels >= 0).repeat(2)
    kernel = kernel[known][:, known]
    labels = labels[labels >= 0]
    count = len(labels)
    if count < 2 * FOLDS:
        return None
    is_plain = torch.arange(2 * count) < count
    before, after = _cross_validated(kernel, labels, is_plain).split(count)
    suspects = [label for label in labels.unique().tolist() if _falls(before, after, labels, label)]
    if not suspects:
        return None
    # Half of the pictures are mirrored in training, while hardly any is left unmoved.
    augmented = torch.ones_like(is_plain) if is_mirror else ~is_plain
    trained = _cross_validated(kernel, labels, augmented)[:count]
    for label in suspects:
        rival = int(after[(labels == label) & (after != label)].mode().values)
        pair = (labels == label) | (labels == rival)
        cost = (before == labels)[pair].float().mean() - (trained == labels)[pair].float().mean()
        if cost >= (MIRROR_COST if is_mirror else MOVE_COST):
            return label, rival
    return None


def _falls(before: Tensor, after: Tensor, labels: Tensor, label: int) -> bool:
    """Whether the change loses much of a class: by McNemar's test, or nearly all of a class too small for that."""
    members = labels == label
    size = int(members.sum())
    lost = int((members & (before == label) & (after != label)).sum())
    gained = int((members & (before != label) & (after == label)).sum())
    by_chance = min(3 * (lost + gained) ** 0.5, 0.9 * size)
    return lost - gained >= max(FEWEST, 0.3 * size, by_chance)


def _cross_validated(kernel: Tensor, labels: Tensor, is_taught: Tensor) -> Tensor:
    """2N answers of kernel ridge regression, for the plain pictures and the changed ones, each from the other folds."""
    count = len(labels)
    classes, numbers = labels.unique(return_inverse=True)
    targets = F.one_hot(numbers).float().repeat(2, 1)
    folds = (torch.arange(count) % FOLDS).repeat(2)
    answers = torch.empty(2 * count, dtype=torch.int64)
    for fold in range(FOLDS):
        taught = (folds != fold) & is_taught
        system = kernel[taught][:, taught] + RIDGE * torch.eye(int(taught.sum()))
        weights = torch.linalg.solve(system, targets[taught])
        answers[folds == fold] = classes[(kernel[folds == fold][:, taught] @ weights).argmax(1)]
    return answers

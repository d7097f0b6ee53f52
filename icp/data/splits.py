"""Train, validation and test splits that are the same on every machine."""

import math

import numpy as np

SPLITS = ("train", "validation", "test")
TRAIN, VALIDATION, TEST = range(3)
NO_LABEL = 3  # in no split: a classifier learns from such an image, and nothing scores it
SPLIT_NAMES = {"train": TRAIN, "val": VALIDATION, "valid": VALIDATION, "validation": VALIDATION, "test": TEST}
TENTH = np.uint64(2**64 // 10)


def by_picture(given: np.ndarray, keys: np.ndarray, labels: np.ndarray | None = None) -> np.ndarray:
    """Fill each split that `given` lacks from the training images, by each picture's own key, a uint64.

    The lowest tenth of all possible keys is for validation and the highest for test, so no other file has a say. Only
    a small class is corrected: it gives each split one picture if it can, and at most a quarter of itself.
    """
    split, missing, classes = _start(given, labels)
    for label in np.unique(classes):
        members = np.flatnonzero((classes == label) & (split == TRAIN))
        distinct = np.unique(keys[members])
        free, most = len(distinct) - 1, max(1, len(distinct) // 4)
        for part in missing:
            ordered, places = (distinct, distinct) if part == VALIDATION else (distinct[::-1], ~distinct)
            count = max(0, min(max(1, int((places < TENTH).sum())), most, free))
            split[members[np.isin(keys[members], ordered[:count])]] = part
            free -= count
    # Copies in two classes may have been corrected differently.
    drawn = np.flatnonzero(np.isin(split, (TRAIN, *missing)))
    _, first, group = np.unique(keys[drawn], return_index=True, return_inverse=True)
    parted = group[split[drawn] != split[drawn[first[group]]]]
    split[drawn[np.isin(group, parted)]] = TRAIN
    return split


def by_group(given: np.ndarray, keys: np.ndarray, groups: np.ndarray, labels: np.ndarray | None) -> np.ndarray:
    """`by_picture`, with one member's key for each of the `groups`. One that would swamp a split is trained on."""
    # A key's low bits choose the member, since its high bits choose the split.
    order = np.lexsort((keys, keys % np.uint64(2**32), groups))
    _, first, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    is_huge = sizes > max(len(groups) / 10, 3 * np.median(sizes))
    kept = is_huge[groups] & (given == TRAIN)
    if (kept == (given == TRAIN)).all():
        return given.astype(np.int8)
    split = by_picture(np.where(kept, NO_LABEL, given), keys[order[first]][groups], labels)
    split[kept] = TRAIN
    return split


def complete(given: np.ndarray, labels: np.ndarray | None = None) -> np.ndarray:
    """For a set of fixed contents: fill each split that `given` lacks with a seeded tenth of every class."""
    split, missing, classes = _start(given, labels)
    order = _shuffled(len(split))
    order = order[split[order] == TRAIN]
    for label in np.unique(classes):
        members = order[classes[order] == label]
        share = max(1, round(len(members) / 10))
        for turn, part in enumerate(missing):
            split[members[1 + turn * share :][:share]] = part
    return split


def _start(given: np.ndarray, labels: np.ndarray | None) -> tuple[np.ndarray, list[int], np.ndarray]:
    split = (given if (given == TRAIN).any() else np.where(given == NO_LABEL, given, TRAIN)).astype(np.int8)
    missing = [part for part in (VALIDATION, TEST) if not (split == part).any()]
    return split, missing, np.zeros(len(split), np.int64) if labels is None else labels


def factor_grid(sizes: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Every combination of factors (N×K, the last varying fastest), and its split."""
    count = math.prod(sizes)
    return np.stack(np.unravel_index(np.arange(count), sizes), axis=1), held_out(count)


def held_out(count: int) -> np.ndarray:
    """The split of a grid of factors, which holds out 8,192 images for validation and 2,048 for test."""
    validation, test = min(8192, count // 10), min(2048, count // 10)
    order = _shuffled(count)
    split = np.full(count, TRAIN, np.int8)
    split[order[:validation]] = VALIDATION
    split[order[validation : validation + test]] = TEST
    return split


def _shuffled(count: int) -> np.ndarray:
    # Unlike Generator, RandomState promises the same stream in every NumPy release.
    return np.random.RandomState(0).permutation(count)

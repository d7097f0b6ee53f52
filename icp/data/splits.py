"""Train, validation and test splits that are the same on every machine."""

import math

import numpy as np

SPLITS = ("train", "validation", "test")
TRAIN, VALIDATION, TEST = range(3)
SPLIT_NAMES = {"train": TRAIN, "val": VALIDATION, "valid": VALIDATION, "validation": VALIDATION, "test": TEST}


def complete(given: np.ndarray, labels: np.ndarray | None = None) -> np.ndarray:
    """Fill each split that `given` lacks with a tenth of every class's training images, leaving at least one."""
    split = given.astype(np.int8) if (given == TRAIN).any() else np.full(len(given), TRAIN, np.int8)
    missing = [part for part in (VALIDATION, TEST) if not (split == part).any()]
    classes = np.zeros(len(split), np.int64) if labels is None else labels
    order = _shuffled(len(split))
    order = order[split[order] == TRAIN]
    for label in np.unique(classes):
        members = order[classes[order] == label]
        share = max(1, round(len(members) / 10))
        for turn, part in enumerate(missing):
            split[members[1 + turn * share :][:share]] = part
    return split


def factor_grid(sizes: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Every combination of factors (N×K, the last varying fastest), and a split holding out 8,192 and 2,048."""
    count = math.prod(sizes)
    validation, test = min(8192, count // 10), min(2048, count // 10)
    order = _shuffled(count)
    split = np.full(count, TRAIN, np.int8)
    split[order[:validation]] = VALIDATION
    split[order[validation : validation + test]] = TEST
    return np.stack(np.unravel_index(np.arange(count), sizes), axis=1), split


def _shuffled(count: int) -> np.ndarray:
    # Unlike Generator, RandomState promises the same stream in every NumPy release.
    return np.random.RandomState(0).permutation(count)

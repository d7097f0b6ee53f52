"""Looking at data without downloading or preparing it, for a dry run."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import numpy as np

from ..base.images import Preprocessing
from .dataset import Contents, Dataset
from .splits import NO_LABEL, TRAIN

_SURVEYING = ContextVar("surveying", default=False)


@contextmanager
def surveying(wanted: bool = True) -> Iterator[None]:
    """In this block, loading gives `Unprepared` for whatever is not in the cache."""
    token = _SURVEYING.set(wanted)
    try:
        yield
    finally:
        _SURVEYING.reset(token)


def is_surveying() -> bool:
    return _SURVEYING.get()


@dataclass(frozen=True)
class Expected:
    """What is known of data before it is fetched or drawn. Sizes are in bytes, and `each` is an image's, as stored."""

    contents: Contents
    each: int
    download: int = 0


class Unprepared(Dataset):
    """It has splits and labels, and no pixels. `nbytes` is what those would take."""

    def __init__(self, name: str, preprocessing: Preprocessing, expected: Expected) -> None:
        count = len(expected.contents.split)
        super().__init__(name, preprocessing, np.empty((count, 0), np.uint8), expected.contents, "")
        self.nbytes, self.download = count * expected.each, expected.download
        self.notices = expected.contents.notices


def miniature(data: Dataset, count: int) -> Dataset:
    """Noise with the shape and the labels of `count` of the training images, to time steps on."""
    random, view = np.random.default_rng(0), data.preprocessing
    rows = np.concatenate([random.permutation(data.splits["train"])[:count], data.unlabelled[:count]])
    contents = Contents("noise", data.terms, np.where(np.isin(rows, data.unlabelled), NO_LABEL, TRAIN))
    if data.labels is not None:
        contents.labels, contents.label_names = data.labels[rows], data.label_names
    pixels = random.integers(0, 256, (len(rows), view.size, view.size, view.channels), np.uint8)
    small = Dataset(data.name, view, pixels, contents, "")
    small.cached = False
    return small

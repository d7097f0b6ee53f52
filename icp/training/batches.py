"""Which images each step sees. The order is a function of the seed and the step, so there is no state to save."""

import zlib

import numpy as np
import torch
from torch import Tensor

from ..base.errors import UserError
from ..data import Dataset
from ..model.settings import Settings
from ..objective.tasks.classify import UNLABELLED


def derive_seed(*keys: object) -> int:
    return zlib.crc32(repr(keys).encode())


class Batches:
    """Every process draws the same batch, without replacement within an epoch, and takes its own share of it.

    `vectors` has a row for each training image, which is then given in place of its pixels.
    """

    def __init__(
        self, data: Dataset, settings: Settings, rank: int = 0, processes: int = 1, vectors: Tensor | None = None
    ) -> None:
        self.data, self.seed, self.rank = data, settings.seed, rank
        self.device = data.batch(data.splits["train"][:1]).device
        self.rows = torch.as_tensor(data.splits["train"], device=self.device)
        self.share = min(settings.batch_size, len(self.rows)) // processes
        if self.share < 2:
            raise UserError(
                f"A step needs at least {2 * processes} images, two for each process, but the training split has "
                f"{len(self.rows)} and the batch size is {settings.batch_size}. Use more images or a larger batch."
            )
        self.size = self.share * processes
        self.labels = None
        if settings.labelled:
            self.labels = torch.as_tensor(visible_labels(data, settings), device=self.device)
        self.vectors = None if vectors is None else vectors.to(self.device)
        self._epoch, self._order = -1, self.rows

    def indices(self, step: int) -> Tensor:
        epoch, position = divmod(step, len(self.rows) // self.size)
        if epoch != self._epoch:
            generator = torch.Generator(self.device).manual_seed(derive_seed("order", self.seed, epoch))
            self._epoch = epoch
            self._order = self.rows[torch.randperm(len(self.rows), generator=generator, device=self.device)]
        start = position * self.size + self.rank * self.share
        return self._order[start : start + self.share]

    def __getitem__(self, step: int) -> list[Tensor]:
        """uint8 images or their vectors and, for a classifier, their labels."""
        indices = self.indices(step)
        labels = [] if self.labels is None else [self.labels[indices]]
        if self.vectors is not None:
            return [self.vectors[torch.searchsorted(self.rows, indices)], *labels]
        return [self.data.batch(indices), *labels]


def visible_labels(data: Dataset, settings: Settings) -> np.ndarray:
    """The labels of `labelled_fraction` of each class's training images, at least one, and −1 for all others."""
    assert data.labels is not None
    shuffled = np.random.default_rng(settings.seed).permutation(data.splits["train"])
    labels = np.full(len(data), UNLABELLED, dtype=np.int64)
    for label in range(len(data.label_names)):
        rows = shuffled[data.labels[shuffled] == label]
        labels[rows[: max(1, round(settings.labelled_fraction * len(rows)))]] = label
    return labels

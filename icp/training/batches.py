"""Which images each step sees. The order is a function of the seed and the step, so there is no state to save."""

import math
import zlib

import numpy as np
import torch
from torch import Tensor

from ..analysis.classifiers import balance
from ..base.errors import UserError
from ..config.schema import TrainConfig
from ..data import Dataset
from ..objective.tasks.classify import UNLABELLED


def derive_seed(*keys: object) -> int:
    return zlib.crc32(repr(keys).encode())


def steps_an_epoch(batch_size: int, data: Dataset) -> int:
    """An epoch leaves out the images that would not fill a batch."""
    return max(1, len(data.learnable) // batch_size)


class Batches:
    """Every process draws the same batch, without replacement within an epoch, and takes its own share of it.

    Where some images have no label, a part of each share is drawn from those that have one.
    `vectors` has a row for each of the data's `learnable` images, which is then given in place of its pixels.
    """

    def __init__(
        self, data: Dataset, config: TrainConfig, rank: int = 0, processes: int = 1, vectors: Tensor | None = None
    ) -> None:
        self.data, self.device = data, data.batch(data.splits["train"][:1]).device
        self.rows = torch.as_tensor(data.learnable, device=self.device)
        self.share = min(config.batch_size, len(self.rows)) // processes
        if self.share < 2:
            raise UserError(
                f"A step needs at least {2 * processes} images, two for each process, but the training split has "
                f"{len(self.rows)} and the batch size is {config.batch_size}. Use more images or a larger batch."
            )
        self.size = self.share * processes
        self.labels, self.known = None, self.rows
        if config.labelled:
            self.labels = torch.as_tensor(visible_labels(data, config), device=self.device)
            self.known = self.rows[self.labels[self.rows] != UNLABELLED]
        if config.semi and not self.hides_labels:
            raise UserError(
                "--semi learns from images without labels, and all of these have one. Hide some with "
                "--labelled-fraction, or put more in a folder called unlabelled, beside the classes."
            )
        self.vectors = None if vectors is None else vectors.to(self.device)
        sure = math.ceil(config.labelled_share * self.share) if self.hides_labels else 0
        known = self.known
        if self.labels is not None and is_balanced(data, config):
            repeats = balance.repeats(self.labels[known].cpu().numpy())
            known = known.repeat_interleave(torch.as_tensor(repeats, device=self.device))
        plan = {"labelled": (known, sure), "order": (self.rows if self.hides_labels else known, self.share - sure)}
        self._samplers = [
            Sampler(rows, count, (name, config.seed), rank, processes) for name, (rows, count) in plan.items() if count
        ]

    @property
    def hides_labels(self) -> bool:
        return len(self.known) < len(self.rows)

    def indices(self, step: int) -> Tensor:
        return torch.cat([sampler[step] for sampler in self._samplers])

    def __getitem__(self, step: int) -> list[Tensor]:
        """uint8 images or their vectors and, for a classifier, their labels."""
        indices = self.indices(step)
        labels = [] if self.labels is None else [self.labels[indices]]
        if self.vectors is not None:
            return [self.vectors[torch.searchsorted(self.rows, indices)], *labels]
        return [self.data.batch(indices), *labels]


class Sampler:
    """Gives `count` of `rows` to each process at each step, and shuffles when they run out. Too few are repeated."""

    def __init__(self, rows: Tensor, count: int, keys: tuple[str, int], rank: int, processes: int) -> None:
        self.count, self.size, self.keys, self.rank = count, count * processes, keys, rank
        self.rows = rows.repeat(math.ceil(self.size / len(rows)))
        self._epoch, self._order = -1, self.rows

    def __getitem__(self, step: int) -> Tensor:
        epoch, position = divmod(step, len(self.rows) // self.size)
        if epoch != self._epoch:
            device = self.rows.device
            generator = torch.Generator(device).manual_seed(derive_seed(*self.keys, epoch))
            self._epoch = epoch
            self._order = self.rows[torch.randperm(len(self.rows), generator=generator, device=device)]
        start = position * self.size + self.rank * self.count
        return self._order[start : start + self.count]


def is_balanced(data: Dataset, config: TrainConfig) -> bool:
    """Whether the run draws a rare class's pictures more often than the others."""
    return config.labelled and config.balance and balance.is_uneven(visible_labels(data, config))


def visible_labels(data: Dataset, config: TrainConfig) -> np.ndarray:
    """The labels of `labelled_fraction` of each class's training images, at least one, and −1 for all others."""
    assert data.labels is not None
    shuffled = np.random.default_rng(config.seed).permutation(data.splits["train"])
    labels = np.full(len(data), UNLABELLED, dtype=np.int64)
    for label in range(len(data.label_names)):
        rows = shuffled[data.labels[shuffled] == label]
        labels[rows[: max(1, round(config.labelled_fraction * len(rows)))]] = label
    return labels

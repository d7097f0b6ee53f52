"""What a term is given: the codes of a batch, and the batch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from ..base.errors import UserError
from .parts import Part


class MissingPart(UserError, KeyError):
    __str__ = Exception.__str__  # a KeyError would put its message in quotes


class Posterior(NamedTuple):
    """Both are N×width. A deterministic part has no log-variance."""

    mean: Tensor
    log_variance: Tensor | None

    def sample(self, generator: torch.Generator | None) -> Tensor:
        if self.log_variance is None:
            return self.mean
        noise = torch.randn(self.mean.shape, device=self.mean.device, generator=generator)
        return self.mean.addcmul(noise, (self.log_variance / 2).exp())


@dataclass(frozen=True)
class Codes:
    """Everything is by the part's name. `codes["z"]` is N×width: a sample in training, and the mean otherwise.

    `outputs` has the raw output of each solver, the joint one under "joint". `second_view` has the posteriors of
    another augmentation of the same images, if a term asked for one.
    """

    samples: dict[str, Tensor]
    posteriors: dict[str, Posterior]
    outputs: dict[str, Tensor]
    second_view: dict[str, Posterior]

    def __getitem__(self, part: str) -> Tensor:
        if part not in self.samples:
            raise MissingPart(
                f"A term reads the part {part!r}, but this code has {', '.join(self.samples)}. "
                'Name a method that has it, such as method="icp".'
            )
        return self.samples[part]

    def gaussian(self, part: str) -> tuple[Tensor, Tensor]:
        """The mean and log-variance of a stochastic part."""
        mean, log_variance = self.posteriors[part]
        assert log_variance is not None
        return mean, log_variance


def alone(rows: Tensor) -> Tensor:
    return rows


@dataclass(frozen=True)
class Batch:
    """`images` are N×C×H×W in [0, 1], and `target` is N labels or the images to draw.

    A term that needs random numbers draws them from `generator`, so that a resumed run draws the same ones.
    One that compares images passes their rows through `gather`, which adds those of the run's other processes.
    """

    images: Tensor
    target: Tensor
    generator: torch.Generator | None = None
    gather: Callable[[Tensor], Tensor] = alone


def split(features: Tensor, parts: Sequence[Part]) -> dict[str, Posterior]:
    """Cut an encoder's N×F output into parts. Each has its means, then its log-variances if it is stochastic."""
    sizes = [part.width for part in parts for _ in range(1 + part.stochastic)]
    if features.ndim != 2 or features.shape[1] != sum(sizes):
        raise UserError(f"These parts need N×{sum(sizes)} features, but the encoder gave {tuple(features.shape)}.")
    columns = iter(features.float().split(sizes, 1))
    return {part.name: Posterior(next(columns), next(columns) if part.stochastic else None) for part in parts}

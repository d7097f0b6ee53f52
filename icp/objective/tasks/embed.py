"""There is no target: an image's code must match that of a changed view of it."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ... import metrics
from ...base.errors import UserError
from ...metrics.figures import Scores
from ...networks.autoencoder import narrow_posteriors
from ...networks.backbones import BACKBONES
from ...networks.layers import Normalise, Skipping
from ..architecture import Architecture
from ..pairs import infonce
from ..views import changed
from .task import Answers, Task

GROUP = 256  # a view is looked for among this many images
TEMPERATURES = (0.03, 0.1, 0.3)


@dataclass(frozen=True)
class Embed(Task):
    """The model is an encoder alone, so its answer is the code. In training, a pretext stands in for `loss`."""

    labelled, draws, sums_errors = False, False, False
    may_collapse = True
    check_rows = 512
    plots = ()
    pipeline = "image-feature-extraction"
    usage = 'model.encode(["photo.jpg"])'

    @classmethod
    def of(cls, architecture: Architecture, smoothing: float = 0.0) -> Self:
        if architecture.network not in BACKBONES:
            raise UserError(f"There is no network {architecture.network!r} to embed with. Use {', '.join(BACKBONES)}.")
        return cls()

    def networks(self, architecture: Architecture) -> tuple[nn.Module, nn.ModuleList]:
        """The parts share one backbone, so that every method costs the same."""
        backbone, channels = BACKBONES[architecture.network], architecture.preprocessing.channels
        head = Skipping(backbone.width, [not each for each in architecture.log_variances])
        encoder = nn.Sequential(Normalise(channels), backbone.body(channels), backbone.stage(), head)
        return encoder, self.solvers(architecture.parts, architecture.competition)

    def initialise(
        self, architecture: Architecture, encoder: nn.Module, solvers: nn.ModuleList, sample: Tensor
    ) -> None:
        next(layer for layer in encoder.modules() if isinstance(layer, Normalise)).fit(sample)
        narrow_posteriors(encoder, torch.tensor(architecture.log_variances))

    def solver(self, width: int, solo: bool) -> nn.Module:
        return nn.Identity()

    def target(self, images: Tensor, solve: Callable[[Tensor], Tensor]) -> Tensor:
        return solve(changed(images.cpu(), torch.Generator().manual_seed(0), mirror=False))

    def loss(self, output: Tensor, target: Tensor) -> Tensor:
        return infonce(output, target)

    def answer(self, output: Tensor) -> Tensor:
        return output

    def scores(self, answers: Answers, detailed: bool = False) -> Scores:
        found = [cosines.argmax(0).numpy() == np.arange(len(cosines)) for cosines in _cosines(answers)]
        return {"views_matched": float(np.concatenate(found).mean())}

    def error(self, answers: Answers) -> float:
        return 1 - self.scores(answers)["views_matched"]

    def keeps(self, error: float, earlier: Sequence[float]) -> bool:
        """A code that holds nothing but colours can match views well, so the lowest error is not the best model."""
        return True

    def bound(self, answers: Answers) -> tuple[float, float]:
        """InfoNCE between the codes of two views. One half of the images chooses the temperature."""
        cosines = next(_cosines(answers))
        half = len(cosines) // 2
        best = max(TEMPERATURES, key=lambda temperature: metrics.infonce_bound(cosines[:half, :half] / temperature))
        return metrics.infonce_bound(cosines[half:, half:] / best), math.log(len(cosines) - half)


def _cosines(answers: Answers) -> Iterator[Tensor]:
    """Image × view, for each group of images."""
    codes, views = (torch.cat(column) for column in zip(*answers, strict=True))
    groups = (F.normalize(each - codes.mean(0)).tensor_split(math.ceil(len(codes) / GROUP)) for each in (codes, views))
    return (own @ other.T for own, other in zip(*groups, strict=True))

"""The target is the image itself (Hu et al., 2019, Eq. 15)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, Self, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ... import metrics
from ...base.errors import UserError
from ...metrics.figures import Scores
from ...networks.autoencoder import Autoencoder
from ...networks.autoencoders import AUTOENCODERS
from ..architecture import Architecture
from .pixels import FaceLoss, PixelLoss
from .task import Answers, Task

TEMPERATURES = 2.0 ** np.arange(-7, 8)


@dataclass(frozen=True)
class Reconstruct(Task):
    """`decoder(width)` builds a network from N×width to N×C×H×W: pixels, or logits for the Bernoulli loss.

    `solo_decoder` builds the decoders of single parts, if those should differ.
    """

    decoder: Callable[[int], nn.Module]
    likelihood: Literal["squared", "bernoulli"] = "squared"
    solo_decoder: Callable[[int], nn.Module] | None = None

    labelled, draws, sums_errors = False, True, True
    check_rows = 512
    plots = ("traversal",)
    pipeline = "image-feature-extraction"
    usage = 'model.decode(model.encode(["photo.jpg"]))'

    def __post_init__(self) -> None:
        if self.likelihood not in ("squared", "bernoulli"):
            raise UserError(f"Unknown likelihood {self.likelihood!r}. Use squared or bernoulli.")

    @classmethod
    def of(cls, architecture: Architecture, smoothing: float = 0.0) -> Self:
        decoder = autoencoder(architecture).decoder
        kind = _OnFaces if architecture.focus else cls
        return cast(Self, kind(decoder, architecture.likelihood, partial(decoder, solo=True)))

    def networks(self, architecture: Architecture) -> tuple[nn.Module, nn.ModuleList]:
        encoder = autoencoder(architecture).encoder_of([part.features for part in architecture.parts])
        return encoder, self.solvers(architecture.parts, architecture.competition)

    def initialise(
        self, architecture: Architecture, encoder: nn.Module, solvers: nn.ModuleList, sample: Tensor
    ) -> None:
        networks, picture = autoencoder(architecture), sample.mean(0)
        networks.initialise(encoder, solvers, self.mean_colour(sample), torch.tensor(architecture.log_variances))
        networks.fit(encoder, solvers, picture, self._raw(picture))

    def mean_colour(self, images: Tensor) -> Tensor:
        """A decoder's raw output for each channel's mean."""
        return self._raw(torch.std_mean(images, (0, 2, 3))[1])

    def solver(self, width: int, solo: bool) -> nn.Module:
        return (self.solo_decoder if solo and self.solo_decoder else self.decoder)(width)

    def loss(self, output: Tensor, target: Tensor) -> Tensor:
        """Summed over pixels and averaged over the batch, so β means the same at any batch size."""
        if output.shape != target.shape:
            raise UserError(f"The decoder gave {tuple(output.shape)}, but the images are {tuple(target.shape)}.")
        return PixelLoss.apply(output, target, self.likelihood == "bernoulli") / len(target)

    def answer(self, output: Tensor) -> Tensor:
        return output.clamp(0, 1) if self.likelihood == "squared" else output.sigmoid()

    def scores(self, answers: Answers, detailed: bool = False) -> Scores:
        mse, ssim = self._means(answers, metrics.mse, metrics.ssim)
        return {"mse": mse, "ssim": ssim}

    def error(self, answers: Answers) -> float:
        return self._means(answers, metrics.mse)[0]

    def keeps(self, error: float, earlier: Sequence[float]) -> bool:
        """Reconstruction trades error against KL on purpose, so its lowest error is not its best model."""
        return True

    def bound(self, answers: Answers) -> tuple[float, float]:
        """InfoNCE with the decoder's log-likelihood as its critic. One half of the images chooses the temperature."""
        output, images = (torch.cat(column).flatten(1) for column in zip(*answers, strict=True))
        output = output.to(images.device)
        if self.likelihood == "bernoulli":
            scores = output @ images.T - F.softplus(output).sum(1, keepdim=True)
        else:
            scores = -torch.cdist(output, images).square()
        half, scores = len(scores) // 2, scores.cpu()
        best = max(TEMPERATURES, key=lambda temperature: metrics.infonce_bound(scores[:half, :half] / temperature))
        return metrics.infonce_bound(scores[half:, half:] / best), math.log(len(scores) - half)

    def _raw(self, pixels: Tensor) -> Tensor:
        return pixels.logit(1e-3) if self.likelihood == "bernoulli" else pixels

    def _means(self, answers: Answers, *measures: Callable[[Tensor, Tensor], np.ndarray]) -> list[float]:
        found = [[measure(images, self.answer(output)) for measure in measures] for output, images in answers]
        return np.concatenate(found, 1).mean(1).tolist()


class _OnFaces(Reconstruct):
    def loss(self, output: Tensor, target: Tensor) -> Tensor:
        return FaceLoss.apply(output, target) / len(target)


def autoencoder(architecture: Architecture) -> Autoencoder:
    if architecture.network not in AUTOENCODERS:
        known = ", ".join(AUTOENCODERS)
        raise UserError(f"There is no network {architecture.network!r} to reconstruct with. Use {known}.")
    return AUTOENCODERS[architecture.network](architecture.preprocessing.size, architecture.preprocessing.channels)

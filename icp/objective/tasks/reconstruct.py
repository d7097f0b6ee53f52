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
from ...networks.gated_detail import GatedStages
from ...networks.residual import ResidualEncoder, TwoStages
from ...networks.sharp_detail import SharpStages
from ..architecture import Architecture
from .pixels import FaceLoss, PixelLoss
from .task import Answers, Task

TEMPERATURES = 2.0 ** np.arange(-9, 11)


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
        if architecture.detail:
            return two_stages(architecture).networks()
        encoder = autoencoder(architecture).encoder_of([part.features for part in architecture.parts])
        return encoder, self.solvers(architecture.parts, architecture.competition)

    def initialise(
        self, architecture: Architecture, encoder: nn.Module, solvers: nn.ModuleList, sample: Tensor
    ) -> None:
        if isinstance(encoder, ResidualEncoder):
            two_stages(architecture).initialise(encoder, solvers, self.mean_colour(sample))
            return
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
        """InfoNCE. One half of the images chooses the critic and its temperature, and the other half gives the bound.

        One critic is the decoder's log-likelihood. The other matches edges, and so knows a picture by its fine detail
        alone, whose colours are all wrong.
        """
        output, images = map(torch.cat, zip(*answers, strict=True))
        output = output.to(images.device)
        drawn, real = output.flatten(1), images.flatten(1)
        if self.likelihood == "bernoulli":
            likelihoods = drawn @ real.T - F.softplus(drawn).sum(1, keepdim=True)
        else:
            likelihoods = -torch.cdist(drawn, real).square()
        critics = likelihoods.cpu(), (_edges(self.answer(output)) @ _edges(images).T).cpu()
        half = len(images) // 2
        tried = (critic / temperature for critic in critics for temperature in TEMPERATURES)
        best = max(tried, key=lambda scores: metrics.infonce_bound(scores[:half, :half]))
        # A critic that says nothing gives 0, so no bound need be lower.
        return max(0.0, metrics.infonce_bound(best[half:, half:])), math.log(len(images) - half)

    def _raw(self, pixels: Tensor) -> Tensor:
        return pixels.logit(1e-3) if self.likelihood == "bernoulli" else pixels

    def _means(self, answers: Answers, *measures: Callable[[Tensor, Tensor], np.ndarray]) -> list[float]:
        found = [[measure(images, self.answer(output)) for measure in measures] for output, images in answers]
        return np.concatenate(found, 1).mean(1).tolist()


class _OnFaces(Reconstruct):
    def loss(self, output: Tensor, target: Tensor) -> Tensor:
        return FaceLoss.apply(output, target) / len(target)


def _edges(images: Tensor) -> Tensor:
    """N×C×H×W -> N rows of unit length: how each picture's steps from pixel to pixel differ from the mean one's."""
    grey = images.mean(1)
    steps = torch.cat([grey.diff(dim=1).flatten(1), grey.diff(dim=2).flatten(1)], 1)
    return F.normalize(steps - steps.mean(0))


def autoencoder(architecture: Architecture) -> Autoencoder:
    if architecture.network not in AUTOENCODERS:
        known = ", ".join(AUTOENCODERS)
        raise UserError(f"There is no network {architecture.network!r} to reconstruct with. Use {known}.")
    view, sizes = architecture.preprocessing, (architecture.network_width, architecture.network_depth)
    return AUTOENCODERS[architecture.network](view.size, view.channels, *sizes)


def two_stages(architecture: Architecture) -> TwoStages:
    parts, detail = architecture.parts, architecture.detail
    widths = [part.width for part in parts]
    ends_one_part = len(widths) == 1 and detail < widths[0]
    if not ends_one_part and widths[1:] != [detail]:
        raise UserError(f"A detail of {detail} numbers must be the second of two parts, or the end of one.")
    kinds: dict[str, Callable[..., TwoStages]] = {
        "gated": GatedStages,
        "sharp": partial(SharpStages, directions=len(architecture.edits)),
    }
    return kinds[architecture.network](
        first=autoencoder(architecture),
        sketch_width=sum(widths) - detail,
        detail_width=detail,
        noisy=(parts[0].stochastic, parts[-1].stochastic),
        one_part=len(parts) == 1,
        competition=architecture.competition,
        faces=architecture.maps_faces,
    )

"""What every trained model has: an encoder, its parts, and the record of how it was made."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from ..base import inputs
from ..base.errors import UserError
from ..base.images import ImageSource, Preprocessing
from ..base.inputs import Images
from ..config.names import full_name
from ..metrics.figures import Scores
from ..networks.own import Own
from ..networks.trunks import Trunk
from ..objective.architecture import Architecture
from ..objective.codes import split
from ..objective.methods import title
from ..objective.parts import JOINT
from ..objective.tasks import TASKS
from ..prior.records import TrainedPrior
from . import editing
from .answers import Answer
from .assembly import networks
from .calibration import Calibration
from .latents import Dimension, Direction, Latents
from .records import Info

if TYPE_CHECKING:
    from ..photos.editing import Face
    from ..photos.photo import Photo
    from ..photos.saving import Edited


class Model(nn.Module):
    """An encoder and its solvers. `icp.load` and `icp.train` give an `Autoencoder`, a `Classifier` or an `Embedder`.

    Images are paths, PIL images, or N×C×H×W arrays (uint8, or floats in [0, 1]). Codes are N×D, parts in order.
    Calling the model is like calling any module. Its methods work on its device, in batches and without gradients,
    and their results come back on the CPU.
    `info` has the `data`, `training` and `run` records of config.json, and `metrics` has metrics.json.
    """

    info: Info  # set by whatever trains or reads the model
    draws = False
    classifies = False

    def __init__(self, architecture: Architecture, own: Own | None = None) -> None:
        super().__init__()
        self.architecture = architecture
        self.task = architecture.task
        self.parts = architecture.parts
        self.labels = list(architecture.labels)
        self.preprocessing = architecture.preprocessing
        self.width = sum(part.width for part in self.parts)
        self.metrics: Scores = {}
        self.latents = Latents()
        self.calibration: Calibration | None = None
        self.prior: TrainedPrior | None = None
        self.learned_from: np.ndarray | None = None  # the sorted keys of its training pictures, where it has them
        self.solving = TASKS[architecture.task].of(architecture)
        self.encoder, self.solvers = networks(architecture, self.solving, own or Own())
        self.eval()

    def forward(self, images: Tensor) -> Tensor:
        """N×C×H×W of the model's size, uint8 or in [0, 1] -> N×D means, on the images' device and with gradients."""
        view = self.preprocessing
        shapes = [(view.channels, side, side) for side in (view.size, self.view.size)]
        if not isinstance(images, Tensor) or images.shape[1:] not in shapes:
            wanted = f"N×{view.channels}×{view.size}×{view.size}"
            raise UserError(f"Call the model on a tensor of {wanted}. `model.prepare` makes one of any pictures.")
        features = self.encoder(images / 255 if images.dtype == torch.uint8 else images)
        return torch.cat([posterior.mean for posterior in split(features, self.parts).values()], 1)

    @property
    def view(self) -> Preprocessing:
        """How it takes a picture: by its `preprocessing`, or larger if it can use a photo's detail."""
        if self.trunk and self.trunk.coarse:
            return replace(inputs.PhotoView(**vars(self.preprocessing)), size=self.trunk.side)
        return self.preprocessing

    @property
    def title(self) -> str:
        """The method's name for people, such as β-VAE."""
        return title(self.info["training"]["method"])

    @property
    def full_name(self) -> str:
        """`title`, with the variant or other change that sets it apart from the published method: ICP (residual)."""
        return full_name(self.info["training"])

    @property
    def trunk(self) -> Trunk | None:
        """The frozen network that it builds on, if any, which is downloaded on first use."""
        return self.architecture.trunk

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def dimensions(self) -> list[Dimension]:
        return self.latents.dimensions

    @property
    def directions(self) -> list[Direction]:
        return self.latents.directions

    @property
    def attributes(self) -> list[str]:
        """The names that `edit` takes: those that its prior offers or, without one, those of its directions."""
        return self.prior.offered if self.prior else [direction.name for direction in self.directions]

    @property
    def examples(self) -> Tensor:
        """The codes of a few held-out images or, where those would lack their detail, of samples."""
        return torch.tensor(self.latents.examples).view(-1, self.width)

    def span(self, part: str) -> slice:
        """Where a part lies in the codes."""
        start = 0
        for candidate in self.parts:
            if candidate.name == part:
                return slice(start, start + candidate.width)
            start += candidate.width
        raise UserError(f"This model has no part {part!r}. It has {', '.join(p.name for p in self.parts)}.")

    @property
    def detail(self) -> slice:
        """Where the codes hold a map of fine detail, which is nearly a copy of the picture. It is empty if nowhere."""
        return slice(self.width - self.architecture.detail, self.width)

    @property
    def parts_differ(self) -> bool:
        """Whether its parts were trained to hold different things, so that one can be moved alone."""
        return self.architecture.variant != "standard"

    @property
    def slider_part(self) -> str | None:
        """The part whose own decoder shows the sliders best, or None for the joint one.

        Where a few known factors make the image, every part holds them all, unless they were trained to part. Moving
        one alone then gives the joint decoder codes that it never saw, so the part that MIG describes is shown.
        """
        scored = (name for name, scores in self.metrics.get("parts", {}).items() if "mig" in scores)
        return next(scored, None) if self.architecture.competition and not self.parts_differ else None

    def prepare(self, images: Images) -> Tensor:
        """What the model really sees: N×C×H×W in [0, 1]."""
        size, channels = self.view.size, self.view.channels
        chunks = [batch.cpu() for batch in inputs.batches(images, self.view)]
        return torch.cat([torch.empty(0, channels, size, size), *chunks])

    def posterior(self, images: Images) -> tuple[Tensor, Tensor]:
        """N×D means and standard deviations. A deterministic part's standard deviations are 0."""
        return self.read(inputs.batches(images, self.preprocessing))

    @torch.no_grad()
    def read(self, batches: Iterable[Tensor]) -> tuple[Tensor, Tensor]:
        """`posterior`, of batches that are already what the encoder takes."""
        features = [torch.empty(0, self.architecture.features)]
        for batch in batches:
            layout = torch.channels_last if batch.ndim == 4 else torch.preserve_format
            features.append(self.encoder(batch.to(self.device, memory_format=layout)).cpu())
        posteriors = split(torch.cat(features), self.parts).values()
        stds = [torch.zeros_like(mean) if spread is None else (spread / 2).exp() for mean, spread in posteriors]
        return torch.cat([mean for mean, _ in posteriors], 1), torch.cat(stds, 1)

    def encode(self, images: Images) -> Tensor:
        """N×D means."""
        return self.posterior(images)[0]

    @torch.no_grad()
    def solve(self, codes: Tensor | np.ndarray, part: str | None = None) -> Tensor:
        """A solver's raw output. A part with no solver of its own uses the joint one, the rest held at their means."""
        span = slice(0, self.width) if part in (None, JOINT) else self.span(str(part))
        given = inputs.code_rows(codes)
        if given.ndim != 2 or given.shape[1] not in (self.width, span.stop - span.start):
            raise UserError(f"Codes must be N×{self.width}, not {tuple(given.shape)}.")
        rows = given[:, span] if given.shape[1] == self.width else given
        solver = self.solvers[0]
        if rows.shape[1] < self.width and self.architecture.competition:
            solver = self.solvers[1 + [p.name for p in self.parts].index(str(part))]
        elif rows.shape[1] < self.width:
            means = torch.tensor([dimension.mean for dimension in self.dimensions], device=rows.device)
            rows = means.repeat(len(rows), 1).slice_scatter(rows, 1, span.start, span.stop)
        chunks = rows.split(inputs.batch_size(self.preprocessing))
        return torch.cat([solver(chunk.to(self.device)).cpu() for chunk in chunks])

    def sample(self, count: int = 1, seed: int | None = None, attributes: Mapping[str, Any] | None = None) -> Tensor:
        """The codes of new pictures, with their detail, and with (1) or without (−1) the named attributes.

        A model with no prior draws each dimension alone, by its mean and spread, and gives no detail.
        """
        with torch.no_grad():
            return editing.sample(self, count, seed, attributes)

    def states(self, codes: Tensor | np.ndarray) -> dict[str, Tensor]:
        """For each of `attributes`, N numbers from −1, where a picture lacks it, to 1, where it has it.

        A model with no prior cannot tell, and gives 0.
        """
        with torch.no_grad():
            return editing.states(self, codes)

    def plots(self) -> dict[str, Image.Image]:
        """Those that apply of `traversal`, `information`, `plane`, `spectrum`, `weights` and `confusion`."""
        from ..publishing.plots import model_plots

        return model_plots(self)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the model, its figures and its card to a folder that is new or empty."""
        from ..publishing.saved import save

        save(self, Path(folder))

    # What only an `Autoencoder` or a `Classifier` can do. Any other model says why it cannot.

    def decode(self, codes: Tensor | np.ndarray, part: str | None = None) -> Tensor:
        raise self._no_decoder()

    def edit(
        self,
        codes: Tensor | np.ndarray,
        change: Mapping[str, Any] | Tensor | np.ndarray,
        *,
        shift: Tensor | np.ndarray | None = None,
        variation: int = 0,
    ) -> Tensor:
        raise self._no_decoder()

    def edit_photo(
        self, photo: "ImageSource | Photo", change: Mapping[str, float], *, face: "Face" = None, variation: int = 0
    ) -> "Edited":
        raise self._no_decoder()

    def classify(self, images: Images, part: str | None = None, *, none: bool = False) -> Tensor:
        raise self._no_classes()

    def answer(self, images: Images, part: str | None = None) -> list[Answer]:
        raise self._no_classes()

    def saliency(self, images: Images, part: str | None = None) -> Tensor:
        raise self._no_classes()

    def familiar(self, images: Images) -> Tensor:
        raise self._no_classes()

    def strangeness(self, images: Images) -> Tensor:
        raise self._no_classes()

    def rename(self, labels: Sequence[str]) -> None:
        raise self._no_classes()

    def _no_decoder(self) -> UserError:
        kind, use = ("a classifier", "classify") if self.classifies else ("an encoder", "encode")
        return UserError(f"This model is {kind} and has no decoder. Use {use}, or load another model.")

    def _no_classes(self) -> UserError:
        remedy = "Train one with `icp train folder --classify`."
        return UserError(f"This model {self.task}s and knows no classes. {remedy}")

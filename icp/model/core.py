"""A trained model: encode, decode and classify."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..base import inputs
from ..base.errors import UserError
from ..base.images import Preprocessing
from ..base.inputs import Images
from ..config.names import full_name
from ..metrics.figures import Scores
from ..networks.frozen import Frozen
from ..networks.own import Own
from ..networks.trunks import Trunk
from ..objective.architecture import Architecture
from ..objective.codes import split
from ..objective.methods import title
from ..objective.parts import JOINT
from ..objective.tasks import TASKS
from ..prior.records import TrainedPrior
from ..variants.registry import VARIANTS
from . import editing
from .assembly import networks
from .calibration import Calibration, chance_of_none
from .latents import Dimension, Direction, Latents
from .records import Info


class Model(nn.Module):
    """An encoder and its solvers. Get one from `icp.load` or `icp.train`.

    Images are paths, PIL images, or N×C×H×W arrays (uint8, or floats in [0, 1]). Codes are N×D, parts in order.
    Calling the model is like calling any module. Its methods work on its device, in batches and without gradients,
    and their results come back on the CPU.
    `info` has the `data`, `training` and `run` records of config.json, and `metrics` has metrics.json.
    A model with a frozen trunk also takes, in place of images, the N×F features that the trunk gave for them.
    """

    info: Info  # set by whatever trains or reads the model

    def __init__(self, architecture: Architecture, own: Own | None = None) -> None:
        super().__init__()
        self.architecture = architecture
        self.task, self.parts, self.labels = architecture.task, architecture.parts, list(architecture.labels)
        self.preprocessing = architecture.preprocessing
        self.width = sum(part.width for part in self.parts)
        self.metrics: Scores = {}
        self.latents = Latents()
        self.calibration: Calibration | None = None
        self.prior: TrainedPrior | None = None
        self.learned_from: np.ndarray | None = None  # the sorted keys of its training pictures, where it has them
        self.solving = TASKS[architecture.task].of(architecture)
        self.variant = VARIANTS[architecture.variant]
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
    def draws(self) -> bool:
        """Whether it has a decoder."""
        return self.solving.draws

    @property
    def classifies(self) -> bool:
        return self.solving.labelled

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
        return self.variant.detail(self.architecture)

    def prepare(self, images: Images) -> Tensor:
        """What the model really sees: N×C×H×W in [0, 1]."""
        size, channels = self.view.size, self.view.channels
        chunks = [batch.cpu() for batch in inputs.batches(images, self.view)]
        return torch.cat([torch.empty(0, channels, size, size), *chunks])

    def posterior(self, images: Images) -> tuple[Tensor, Tensor]:
        """N×D means and standard deviations. A deterministic part's standard deviations are 0."""
        if isinstance(self.encoder, Frozen):
            return self.read([self.encoder.standard(self._features(images))])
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

    def decode(self, codes: Tensor | np.ndarray, part: str | None = None) -> Tensor:
        """N×C×H×W in [0, 1]. With `part`, from that part alone; the codes may then be just that part's."""
        self._must_draw()
        return self.solving.answer(self.solve(codes, part)).contiguous()

    @torch.no_grad()
    def edit(
        self,
        codes: Tensor | np.ndarray,
        change: Mapping[str, Any] | Tensor | np.ndarray,
        *,
        shift: Tensor | np.ndarray | None = None,
        variation: int = 0,
    ) -> Tensor:
        """The N×C×H×W pictures of `codes` after a change, such as {"eyeglasses": 1, "smiling": -1}.

        1 gives an attribute, −1 takes it away, and a fraction goes part of the way. An amount may be N numbers. What a
        picture already has is left as it is. Each `variation` gives other glasses, or other hair.
        The change may also be a D or N×D vector to add to the codes, and `shift` adds one beside named changes. The
        detail is then made to fit.
        """
        self._must_draw()
        return editing.edit(self, codes, change, shift, variation)

    @torch.no_grad()
    def states(self, codes: Tensor | np.ndarray) -> dict[str, Tensor]:
        """For each of `attributes`, N numbers from −1, where a picture lacks it, to 1, where it has it.

        A model with no prior cannot tell, and gives 0.
        """
        return editing.states(self, codes)

    def classify(self, images: Images, part: str | None = None, *, none: bool = False) -> Tensor:
        """N×classes probabilities, in the order of `labels`. With `part`, from that part alone.

        After `icp.add_outliers`, a model has a chance that a picture is none of them. `none` gives that a last column
        of its own. Otherwise it is spread evenly over the classes, so that no class is sure for such a picture.
        """
        self._must_classify()
        if not (self.calibration and self.calibration.exposed):
            if none:
                raise UserError("This classifier has no chance of none of its classes. Run `icp add-outliers` on it.")
            return self.solving.answer(self.solve(self.encode(images), part))
        seen = self._features(images) if self.trunk else self.prepare(images)
        chance = chance_of_none(self.strangeness(seen))[:, None]
        shares = self.solving.answer(self.solve(self.encode(seen), part)) * (1 - chance)
        return torch.cat([shares, chance], 1) if none else shares + chance / len(self.labels)

    def familiar(self, images: Images) -> Tensor:
        """N booleans: is each image like those that it learned from? 95% of its own kind are."""
        return self.strangeness(images) <= 0

    def strangeness(self, images: Images) -> Tensor:
        """N scores, which are higher for odder pictures, and above 0 for those that are not `familiar`."""
        self._must_classify()
        if not self.calibration:
            raise UserError(
                "This classifier cannot tell which pictures are familiar: it is from the first release, or its run is "
                "unfinished. Finish the run, or train it again."
            )
        traits = self._features(images) if self.trunk else self.encode(images)
        logits = self.solve(self.encode(traits) if self.trunk else traits)
        return self.calibration.strangeness(traits, logits)

    def rename(self, labels: Sequence[str]) -> None:
        """Give the classes new names, in the order of `labels`."""
        self._must_classify()
        if not all(isinstance(each, str) for each in labels) or not len(self.labels) == len(labels) == len({*labels}):
            raise UserError(f"Give {len(self.labels)} different names, one for each class.")
        new = dict(zip(self.labels, labels, strict=True))
        if "recall" in self.metrics:
            self.metrics["recall"] = {new[name]: each for name, each in self.metrics["recall"].items()}
        self.labels, self.architecture = list(labels), replace(self.architecture, labels=tuple(labels))

    def _must_draw(self) -> None:
        if not self.draws:
            kind, use = ("a classifier", "classify") if self.classifies else ("an encoder", "encode")
            raise UserError(f"This model is {kind} and has no decoder. Use {use}, or load another model.")

    def _must_classify(self) -> None:
        if not self.classifies:
            raise UserError(
                f"This model {self.task}s and knows no classes. Train one with `icp train folder --classify`."
            )

    def _features(self, images: Images) -> Tensor:
        assert self.trunk
        if isinstance(images, Tensor) and images.ndim == 2 and images.shape[1] == self.trunk.width:
            return images.float().cpu()
        found = (self.trunk.features(each.to(self.device)).cpu() for each in inputs.batches(images, self.view))
        return torch.cat([torch.empty(0, self.trunk.width), *found])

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
        output = torch.cat([solver(chunk.to(self.device)).cpu() for chunk in chunks])
        return output / self.calibration.temperatures[part or JOINT] if self.calibration else output

    @torch.no_grad()
    def sample(self, count: int = 1, seed: int | None = None, attributes: Mapping[str, Any] | None = None) -> Tensor:
        """The codes of new pictures, with their detail, and with (1) or without (−1) the named attributes.

        A model with no prior draws each dimension alone, by its mean and spread, and gives no detail.
        """
        return editing.sample(self, count, seed, attributes)

    @property
    def slider_part(self) -> str | None:
        """The part whose own decoder shows the sliders best, or None for the joint one.

        Where a few known factors make the image, every part holds them all, unless they were trained to part. Moving
        one alone then gives the joint decoder codes that it never saw, so the part that MIG describes is shown.
        """
        scored = (name for name, scores in self.metrics.get("parts", {}).items() if "mig" in scores)
        return next(scored, None) if self.architecture.competition and not self.variant.parts_differ else None

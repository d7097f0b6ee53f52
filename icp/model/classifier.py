"""A model that names what is in a picture, and knows when it cannot."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from ..base import inputs
from ..base.errors import UserError
from ..base.inputs import Images
from ..networks.frozen import Frozen
from ..objective.parts import JOINT
from .answers import Answer
from .calibration import Calibration
from .core import Model
from .saliency import saliency_maps


class Classifier(Model):
    """The model of the `classify` task.

    One with a frozen trunk also takes, in place of images, the N×F features that the trunk gave for them.
    """

    classifies = True

    def posterior(self, images: Images) -> tuple[Tensor, Tensor]:
        if isinstance(self.encoder, Frozen):
            return self.read([self.encoder.standard(self._features(images))])
        return super().posterior(images)

    def solve(self, codes: Tensor | np.ndarray, part: str | None = None) -> Tensor:
        """N×classes logits, calibrated once the model is finished."""
        logits = super().solve(codes, part)
        if not self.calibration:
            return logits
        return logits / self.calibration.temperatures[part or JOINT]

    def answer(self, images: Images, part: str | None = None) -> list[Answer]:
        """What it says of each picture, as the app does: a class, or "none of these".

        With `part`, the classes are ranked by that part alone. "None of these" is always the whole model's judgement.
        """
        seen = self._features(images) if self.trunk else self.prepare(images)
        shares = self._shares(seen, part).tolist()
        if not self.calibration:
            return [Answer.of(self.labels, row, None, None) for row in shares]
        strangeness = self.strangeness(seen)
        chances = self.calibration.chance_of_none(strangeness).tolist()
        return [
            Answer.of(self.labels, row, odd, chance if self.calibration.exposed else None)
            for row, odd, chance in zip(shares, strangeness.tolist(), chances, strict=True)
        ]

    def classify(self, images: Images, part: str | None = None, *, none: bool = False) -> Tensor:
        """N×classes probabilities, in the order of `labels`. With `part`, from that part alone.

        `none` adds a last column for "none of these", which is the largest if the picture is not `familiar`. Without
        it, a model that has been shown outliers spreads that chance evenly over the classes, and others leave it out.
        """
        if not (none or (self.calibration and self.calibration.exposed)):
            return self._shares(images, part)
        seen = self._features(images) if self.trunk else self.prepare(images)
        chance = self._calibration().chance_of_none(self.strangeness(seen))[:, None]
        shares = self._shares(seen, part) * (1 - chance)
        return torch.cat([shares, chance], 1) if none else shares + chance / len(self.labels)

    def saliency(self, images: Images, part: str | None = None) -> Tensor:
        """N×H×W in [0, 1], over what `prepare` gives: where the evidence for the likeliest class lies.

        With `part`, it is the evidence for that part's own answer.
        """
        return saliency_maps([(self, part)], images)[0]

    def familiar(self, images: Images) -> Tensor:
        """N booleans: is each image like those that it learned from? About 95% of its own kind are."""
        return self.strangeness(images) <= 0

    def strangeness(self, images: Images) -> Tensor:
        """N scores, which are higher for odder pictures, and above 0 for those that are not `familiar`."""
        traits = self._features(images) if self.trunk else self.encode(images)
        logits = self.solve(self.encode(traits) if self.trunk else traits)
        return self._calibration().strangeness(traits, logits)

    def rename(self, labels: Sequence[str]) -> None:
        """Give the classes new names, in the order of `labels`."""
        if not all(isinstance(each, str) for each in labels) or not len(self.labels) == len(labels) == len({*labels}):
            raise UserError(f"Give {len(self.labels)} different names, one for each class.")
        new = dict(zip(self.labels, labels, strict=True))
        if "recall" in self.metrics:
            self.metrics["recall"] = {new[name]: each for name, each in self.metrics["recall"].items()}
        self.labels, self.architecture = list(labels), replace(self.architecture, labels=tuple(labels))

    def _calibration(self) -> Calibration:
        if not self.calibration:
            raise UserError(
                "This classifier cannot tell which pictures are familiar, since it was never calibrated. "
                "Finish its run, or train it again."
            )
        return self.calibration

    def _shares(self, images: Images, part: str | None) -> Tensor:
        """N×classes probabilities, given that each picture is one of the classes."""
        return self.solving.answer(self.solve(self.encode(images), part))

    def _features(self, images: Images) -> Tensor:
        assert self.trunk
        if isinstance(images, Tensor) and images.ndim == 2 and images.shape[1] == self.trunk.width:
            return images.float().cpu()
        found = (self.trunk.features(each.to(self.device)).cpu() for each in inputs.batches(images, self.view))
        return torch.cat([torch.empty(0, self.trunk.width), *found])

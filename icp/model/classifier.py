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
from .calibration import chance_of_none
from .core import Model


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

    def classify(self, images: Images, part: str | None = None, *, none: bool = False) -> Tensor:
        """N×classes probabilities, in the order of `labels`. With `part`, from that part alone.

        After `icp.add_outliers`, a model has a chance that a picture is none of them. `none` gives that a last column
        of its own. Otherwise it is spread evenly over the classes, so that no class is sure for such a picture.
        """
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
        if not self.calibration:
            raise UserError(
                "This classifier cannot tell which pictures are familiar, since it was never calibrated. "
                "Finish its run, or train it again."
            )
        traits = self._features(images) if self.trunk else self.encode(images)
        logits = self.solve(self.encode(traits) if self.trunk else traits)
        return self.calibration.strangeness(traits, logits)

    def rename(self, labels: Sequence[str]) -> None:
        """Give the classes new names, in the order of `labels`."""
        if not all(isinstance(each, str) for each in labels) or not len(self.labels) == len(labels) == len({*labels}):
            raise UserError(f"Give {len(self.labels)} different names, one for each class.")
        new = dict(zip(self.labels, labels, strict=True))
        if "recall" in self.metrics:
            self.metrics["recall"] = {new[name]: each for name, each in self.metrics["recall"].items()}
        self.labels, self.architecture = list(labels), replace(self.architecture, labels=tuple(labels))

    def _features(self, images: Images) -> Tensor:
        assert self.trunk
        if isinstance(images, Tensor) and images.ndim == 2 and images.shape[1] == self.trunk.width:
            return images.float().cpu()
        found = (self.trunk.features(each.to(self.device)).cpu() for each in inputs.batches(images, self.view))
        return torch.cat([torch.empty(0, self.trunk.width), *found])

"""The target is a label (Hu et al., 2019, Eq. 14)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ... import metrics
from ...base.errors import UserError, check_number
from ...metrics.confidence import calibration_error
from ...metrics.figures import Scores
from ...networks import pretrained
from ...networks.backbones import BACKBONES
from ...networks.frozen import Frozen
from ...networks.layers import Branches, Normalise
from ..architecture import Architecture
from .task import Answers, Task

UNLABELLED = -1


@dataclass(frozen=True)
class Classify(Task):
    """One linear layer and cross-entropy. Images whose label is −1 count for the label-free terms only.

    A target is N labels, or N×classes probabilities, where a row of zeros has no label. If it is `balanced`,
    each class counts equally in its error on validation data.
    """

    classes: int
    smoothing: float = 0.0
    balanced: bool = False

    labelled, draws, sums_errors = True, False, False
    check_rows = 5_000
    plots = ("weights", "confusion")
    pipeline = "image-classification"
    usage = 'model.classify(["photo.jpg"])'
    chosen = "the best on validation"

    def __post_init__(self) -> None:
        check_number("The number of classes", self.classes, 1, 10**7, whole=True)
        check_number("smoothing", self.smoothing, 0, 1)

    @classmethod
    def of(cls, architecture: Architecture, smoothing: float = 0.0) -> Self:
        name = architecture.network
        if name not in BACKBONES and not name.startswith(pretrained.PREFIX):
            raise UserError(f"There is no network {name!r} to classify with. Use {', '.join(BACKBONES)}.")
        return cls(len(architecture.labels), smoothing, architecture.balanced)

    def networks(self, architecture: Architecture) -> tuple[nn.Module, nn.ModuleList]:
        name, parts, view = architecture.network, architecture.parts, architecture.preprocessing
        encoder: nn.Module
        if architecture.trunk:
            encoder = Frozen(architecture.trunk, [(part.width, part.features) for part in parts])
        elif name.startswith(pretrained.PREFIX):
            trunk = name.removeprefix(pretrained.PREFIX)
            encoder = pretrained.Pretrained(trunk, view.size, view.channels, architecture.features)
        else:
            towers = Branches(BACKBONES[name].tower(view.channels, part.features, part.stochastic) for part in parts)
            encoder = nn.Sequential(Normalise(view.channels), towers)
        return encoder, self.solvers(parts, architecture.competition)

    def initialise(
        self, architecture: Architecture, encoder: nn.Module, solvers: nn.ModuleList, sample: Tensor
    ) -> None:
        for layer in encoder.modules():
            if isinstance(layer, Normalise):
                layer.fit(sample)

    def solver(self, width: int, solo: bool) -> nn.Module:
        return nn.Linear(width, self.classes)

    def loss(self, output: Tensor, target: Tensor) -> Tensor:
        soft = target.shape == output.shape
        if not soft and (target.shape != output.shape[:1] or target.is_floating_point()):
            raise UserError(
                f"The target must be {len(output)} whole labels, or {len(output)}×{self.classes} probabilities, "
                f"not {target.dtype} of shape {tuple(target.shape)}."
            )
        if soft:
            labelled = target.any(1)
            each = F.cross_entropy(output.float(), target.float(), reduction="none", label_smoothing=self.smoothing)
            return (each * labelled).sum() / labelled.sum().clamp(min=1)
        total = F.cross_entropy(
            output.float(), target.long(), ignore_index=UNLABELLED, reduction="sum", label_smoothing=self.smoothing
        )
        return total / (target != UNLABELLED).sum().clamp(min=1)

    def answer(self, output: Tensor) -> Tensor:
        return output.softmax(1)

    def scores(self, answers: Answers, detailed: bool = False) -> Scores:
        output, labels = (torch.cat(column) for column in zip(*answers, strict=True))
        confusion = np.zeros((self.classes, self.classes), dtype=int)
        np.add.at(confusion, (labels.numpy(), output.argmax(1).numpy()), 1)
        counts = confusion.sum(1)
        found: Scores = {
            "accuracy": float(confusion.trace() / confusion.sum()),
            "balanced_accuracy": float((confusion.diagonal()[counts > 0] / counts[counts > 0]).mean()),
            "commonest_class": float(counts.max() / counts.sum()),
            "calibration_error": calibration_error(self.answer(output).numpy(), labels.numpy()),
        }
        if detailed:
            found["confusion"] = confusion.tolist()
        return found

    def error(self, answers: Answers) -> float:
        scores = self.scores(answers)
        return 1 - (scores["balanced_accuracy"] if self.balanced else scores["accuracy"])

    def keeps(self, error: float, earlier: Sequence[float]) -> bool:
        return all(error <= old for old in earlier)

    def bound(self, answers: Answers) -> tuple[float, float]:
        """H(t) less the cross-entropy, and H(t)."""
        output, labels = (torch.cat(column) for column in zip(*answers, strict=True))
        shares = np.unique(labels, return_counts=True)[1] / len(labels)
        return metrics.label_bound(output.log_softmax(1), labels), float(-(shares * np.log(shares)).sum())

"""A task supplies the solver and its loss: I(r, t) of Eq. 3 with t the label (Eq. 14) or the image (Eq. 15)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal

from torch import Tensor, nn
from torch.nn import functional as F

from ..errors import UserError

UNLABELLED = -1


@dataclass(frozen=True)
class Reconstruct:
    """`decoder(width)` builds a network from N×width to N×C×H×W: pixels, or logits for the Bernoulli loss.

    `solo_decoder` builds the decoders of single parts, if those should differ.
    """

    decoder: Callable[[int], nn.Module]
    likelihood: Literal["squared", "bernoulli"] = "squared"
    solo_decoder: Callable[[int], nn.Module] | None = None
    # This loss is a sum over pixels, so the predictors' error is a sum over dimensions, as in the paper.
    sums_errors: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if self.likelihood not in ("squared", "bernoulli"):
            raise UserError(f"Unknown likelihood {self.likelihood!r}. Use squared or bernoulli.")

    def solver(self, width: int, solo: bool) -> nn.Module:
        return (self.solo_decoder if solo and self.solo_decoder else self.decoder)(width)

    def loss(self, output: Tensor, target: Tensor) -> Tensor:
        """Summed over pixels and averaged over the batch, so β means the same at any batch size."""
        pixel_loss = F.mse_loss if self.likelihood == "squared" else F.binary_cross_entropy_with_logits
        return pixel_loss(output.float(), target, reduction="sum") / len(target)

    def answer(self, output: Tensor) -> Tensor:
        return output.clamp(0, 1) if self.likelihood == "squared" else output.sigmoid()


@dataclass(frozen=True)
class Classify:
    """One linear layer and cross-entropy. Images whose label is −1 count for the label-free terms only."""

    classes: int
    smoothing: float = 0.0
    sums_errors: ClassVar[bool] = False

    def solver(self, width: int, solo: bool) -> nn.Module:
        return nn.Linear(width, self.classes)

    def loss(self, output: Tensor, target: Tensor) -> Tensor:
        total = F.cross_entropy(
            output.float(), target, ignore_index=UNLABELLED, reduction="sum", label_smoothing=self.smoothing
        )
        return total / (target != UNLABELLED).sum().clamp(min=1)

    def answer(self, output: Tensor) -> Tensor:
        return output.softmax(1)


Task = Reconstruct | Classify

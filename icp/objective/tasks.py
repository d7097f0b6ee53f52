"""A task supplies the solver and its loss: I(r, t) of Eq. 3 with t the label (Eq. 14) or the image (Eq. 15)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..errors import UserError

UNLABELLED = -1


class _PixelLoss(torch.autograd.Function):
    """Summed squared error, or cross-entropy of logits. Both have the residual as their slope; the target gets none.

    On a CPU, torch's own take a fifth of a step: one reorders channels-last images, and the other has a slow log1p.
    """

    @staticmethod
    def forward(ctx: Any, output: Tensor, target: Tensor, logits: bool) -> Tensor:
        values = output.to(torch.float32, copy=True)
        if logits:
            loss = values.abs().sigmoid_().log_().addcmul_(values, target).sub_(values.relu()).sum().neg()
            values.sigmoid_()
        residual = values.sub_(target)
        ctx.save_for_backward(residual.to(output.dtype, copy=True))
        ctx.scale = 1 if logits else 2
        return loss if logits else residual.mul_(residual).sum()

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return ctx.saved_tensors[0] * (gradient * ctx.scale), None, None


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
        if output.shape != target.shape:
            raise UserError(f"The decoder gave {tuple(output.shape)}, but the images are {tuple(target.shape)}.")
        return _PixelLoss.apply(output, target, self.likelihood == "bernoulli") / len(target)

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

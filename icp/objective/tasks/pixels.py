"""The losses on pixels, which compute their slope along with their value."""

from functools import cache
from typing import Any

import torch
from torch import Tensor

from ...base.framing import importance


class PixelLoss(torch.autograd.Function):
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


class FaceLoss(torch.autograd.Function):
    """Summed squared error of aligned faces, in which each pixel counts by its `importance`."""

    @staticmethod
    def forward(ctx: Any, output: Tensor, target: Tensor) -> Tensor:
        residual = output.to(torch.float32, copy=True).sub_(target).permute(0, 2, 3, 1)
        slope = residual * _weights(*target.shape[1:3], target.device)
        ctx.save_for_backward(slope.to(output.dtype).permute(0, 3, 1, 2))
        return residual.mul_(slope).sum()

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.saved_tensors[0] * (gradient * 2), None


@cache
def _weights(channels: int, size: int, device: torch.device) -> Tensor:
    """H×W×C, as the images lie in memory: a product that has to broadcast over channels is ten times slower."""
    return importance(size)[..., None].repeat(1, 1, channels).to(device)

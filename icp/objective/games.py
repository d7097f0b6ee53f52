"""What the terms with a critic share. One backward pass serves both players, by scaling the encoder's gradient."""

from typing import Any

import torch
from torch import Tensor, nn

HIDDEN = 128


def perceptron(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, HIDDEN), nn.LeakyReLU(0.2), nn.Linear(HIDDEN, outputs))


class _ScaleGradient(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, value: Tensor, scale: float | Tensor) -> Tensor:
        ctx.scale = scale
        return value.view_as(value)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return gradient * ctx.scale, None


def scale_gradient(value: Tensor, scale: float | Tensor) -> Tensor:
    """`value` unchanged, with the gradient that flows back through it multiplied by `scale`."""
    return _ScaleGradient.apply(value, scale)

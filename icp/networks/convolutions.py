"""The convolutions of the paper's autoencoders. Each has the weights and results of torch's own, sooner on a CPU."""

from itertools import product
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.grad import conv2d_weight

from .layers import shuffle


class Downsample(nn.Conv2d):
    """A 4×4 stride-2 convolution."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 4, 2, 1)

    def forward(self, maps: Tensor) -> Tensor:
        assert self.bias is not None
        if not (self.training and _in_float32_on_cpu(maps)):
            return super().forward(maps)
        output = F.conv2d(maps, self.weight, self.bias.detach(), 2, 1)
        return _BiasGradient.apply(output, self.bias)


class Upsample(nn.ConvTranspose2d):
    """A 4×4 stride-2 transposed convolution."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 4, 2, 1)

    def forward(self, maps: Tensor) -> Tensor:  # type: ignore[override]
        assert self.bias is not None
        if not (self.training and _in_float32_on_cpu(maps)):
            return super().forward(maps)
        output = F.conv_transpose2d(maps, self.weight, self.bias.detach(), 2, 1)
        return _BiasGradient.apply(output, self.bias)


def _in_float32_on_cpu(maps: Tensor) -> bool:
    return maps.device.type == "cpu" and not torch.is_autocast_enabled("cpu")


class _BiasGradient(torch.autograd.Function):
    """Gives a bias its gradient, from maps to which it was already added.

    On channels-last maps, a convolution's own backward pass takes over ten times as long as a plain sum to find it.
    """

    @staticmethod
    def forward(ctx: Any, maps: Tensor, bias: Tensor) -> Tensor:
        ctx.mark_dirty(maps)  # so that the ReLU after it may work in place
        return maps

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        return gradient, gradient.sum((0, 2, 3))


class FirstUpsample(nn.ConvTranspose2d):
    """A transposed convolution from a 1×1 map to a side×side one, which is one matrix product."""

    def __init__(self, inputs: int, outputs: int, side: int) -> None:
        super().__init__(inputs, outputs, side)

    def forward(self, maps: Tensor) -> Tensor:  # type: ignore[override]
        assert self.bias is not None
        side = self.kernel_size[0]
        matrix = self.weight.permute(0, 2, 3, 1).flatten(1)
        rows = torch.addmm(self.bias.repeat(side**2), maps.flatten(1), matrix)
        return rows.unflatten(1, (side, side, self.out_channels)).permute(0, 3, 1, 2)


class LastUpsample(nn.ConvTranspose2d):
    """A 4×4 stride-2 transposed convolution. Torch's own is slow with only one or three output channels."""

    def __init__(self, inputs: int, channels: int) -> None:
        super().__init__(inputs, channels, 4, 2, 1)

    def forward(self, maps: Tensor) -> Tensor:  # type: ignore[override]
        assert self.bias is not None
        if maps.device.type == "cpu" and self.out_channels == 1 and self.training:
            return _ToOneChannel.apply(maps, self.weight.to(maps.dtype), self.bias.to(maps.dtype))
        # Four 2×2 convolutions, one for each pixel of a 2×2 patch.
        taps = self.weight.reshape(self.in_channels, self.out_channels, 2, 2, 2, 2).flip(2, 4)
        kernel = taps.permute(3, 5, 1, 0, 2, 4).flatten(0, 2).contiguous(memory_format=torch.channels_last)
        return shuffle(F.conv2d(maps, kernel, self.bias.repeat(4), padding=1), 2)[..., 1:-1, 1:-1]


class _ToOneChannel(torch.autograd.Function):
    """One matrix product gives a plane for each of the 16 taps, and the planes are added in place. Its gradients are
    those of a plain convolution from one channel, which is fast."""

    @staticmethod
    def forward(ctx: Any, maps: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(maps, weight)
        count, channels, height, width = maps.shape
        planes = (weight.flatten(1).T @ maps.permute(0, 2, 3, 1).reshape(-1, channels).T).view(
            2, 2, 2, 2, count, height, width
        )
        phases = bias.expand(2, 2, count, height + 1, width + 1).clone()
        for down, across in product(range(2), repeat=2):
            phases[..., down : down + height, across : across + width] += planes[down, :, across]
        image = maps.new_empty(count, 1, 2 * height, 2 * width)
        for down, across in product(range(2), repeat=2):
            image[:, 0, down::2, across::2] = phases[
                1 - down, 1 - across, :, down : down + height, across : across + width
            ]
        return image

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        maps, weight = ctx.saved_tensors
        # With one channel every layout is the same memory, and these strides make the result channels-last.
        gradient = gradient.contiguous().view(len(gradient), *gradient.shape[2:], 1).permute(0, 3, 1, 2)
        return (
            F.conv2d(gradient, weight, None, 2, 1),
            conv2d_weight(gradient, weight.shape, maps, 2, 1),
            gradient.sum()[None],
        )

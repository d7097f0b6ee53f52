"""The convolutions of the paper's autoencoders. Each has the weights and results of torch's own, sooner on a CPU."""

from itertools import product, zip_longest
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.grad import conv2d_weight

from .layers import shuffle
from .strided import Convolve, kernels_for


class Strided(nn.Module):
    """A 4×4 stride-2 layer. In training, its kernels can also do the work of the ReLU before it."""

    weight: Tensor
    bias: Tensor | None
    transposed: bool

    def forward(self, maps: Tensor, relu: nn.ReLU | None = None) -> Tensor:
        kernels = kernels_for(maps, self.weight, self.transposed) if self.training else None
        if kernels:
            return Convolve.apply(maps, self.weight, self.bias, kernels, self.transposed, relu is not None)
        return self._by_torch(relu(maps) if relu else maps)

    def _by_torch(self, maps: Tensor) -> Tensor:
        convolve = F.conv_transpose2d if self.transposed else F.conv2d
        return convolve(maps, self.weight, self.bias, 2, 1)


class Fused(nn.Sequential):
    """Hands a ReLU to the strided layer after it, which saves two passes over the maps."""

    def forward(self, maps: Tensor) -> Tensor:
        relu = None
        for layer, following in zip_longest(self, list(self)[1:]):
            if isinstance(layer, nn.ReLU) and isinstance(following, Strided):
                relu = layer
                continue
            maps = layer(maps, relu) if relu else layer(maps)
            relu = None
        return maps


class Downsample(Strided, nn.Conv2d):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 4, 2, 1)


class Upsample(Strided, nn.ConvTranspose2d):  # type: ignore[misc]
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 4, 2, 1)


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


class LastUpsample(Upsample):
    """Torch's own transposed convolution is slow with only one or three output channels."""

    def _by_torch(self, maps: Tensor) -> Tensor:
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

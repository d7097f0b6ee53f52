"""The paper's four CIFAR backbones, and two lean ones. Each part of a classifier has a backbone to itself.

Those named `-original` have the layers of the authors' code, less the biases that a batch norm would cancel.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .layers import Average, Branches, conv_block, draw_norm_scales


@dataclass(frozen=True)
class Backbone:
    """`body(channels)` and then `last()`, pooled to `grid`×`grid`, give `width` numbers.

    Those come from a ReLU, so with no head they are all positive. An `original` backbone takes its log-variances as
    they come, which is safe only with the small scales that its batch norms start from. The others negate them.
    """

    width: int
    body: Callable[[int], nn.Module]
    last: Callable[[], nn.Module]
    grid: int = 1
    linear_head: bool = False
    original: bool = False

    def stage(self) -> nn.Module:
        return nn.Sequential(self.last(), Average(self.grid), nn.Flatten())

    def tower(self, channels: int, features: int, stochastic: bool = False) -> nn.Module:
        """As in the paper, the last stage is repeated for a log-variance or a doubled part, and there is no head."""
        head: nn.Module
        if self.linear_head or features % self.width:
            stages = self._stages(1)
            head = nn.Linear(self.width, features)
        else:
            stages = self._stages(features // self.width)
            head = NarrowPosterior() if stochastic and not self.original else nn.Identity()
        tower = nn.Sequential(self.body(channels), stages, head)
        if self.original:
            draw_norm_scales(tower)
        return tower

    def _stages(self, count: int) -> nn.Module:
        """What makes `count` × `width` numbers of the body's maps."""
        return Branches(self.stage() for _ in range(count))


class OriginalResNet(Backbone):
    """Its last stage is widened, where the others' is repeated."""

    def _stages(self, count: int) -> nn.Module:
        return nn.Sequential(padded_stage(32, 64 * count), Average(self.grid), nn.Flatten())


class NarrowPosterior(nn.Module):
    """Negate the log-variances, so that no posterior is wider than the prior."""

    def forward(self, features: Tensor) -> Tensor:
        mean, log_precision = features.chunk(2, 1)
        return torch.cat([mean, -log_precision], 1)


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.path = nn.Sequential(*conv_block(inputs, outputs, stride=stride), *conv_block(outputs, outputs)[:2])
        self.shortcut = nn.Identity() if inputs == outputs else conv_block(inputs, outputs, 1, stride)[:2]

    def forward(self, maps: Tensor) -> Tensor:
        return F.relu(self.path(maps).add_(self.shortcut(maps)), inplace=True)


def residual_stage(inputs: int, outputs: int) -> nn.Module:
    first = Residual(inputs, outputs, stride=outputs // inputs)
    return nn.Sequential(first, Residual(outputs, outputs), Residual(outputs, outputs))


def resnet_body(channels: int) -> nn.Module:
    return nn.Sequential(conv_block(channels, 16), residual_stage(16, 16), residual_stage(16, 32))


class PaddedResidual(nn.Module):
    """Its shortcut has no weights: it takes every other pixel, and pads the channels with zeros (He et al., 2016)."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.path = nn.Sequential(*conv_block(inputs, outputs, stride=2), *conv_block(outputs, outputs)[:2])
        self.padding = (outputs - inputs) // 2

    def forward(self, maps: Tensor) -> Tensor:
        shortcut = F.pad(maps[..., ::2, ::2], (0, 0, 0, 0, self.padding, self.padding))
        return F.relu(self.path(maps).add_(shortcut), inplace=True)


def padded_stage(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(PaddedResidual(inputs, outputs), Residual(outputs, outputs), Residual(outputs, outputs))


def original_resnet_body(channels: int) -> nn.Module:
    stem = conv_block(channels, 16)[:2]  # with no ReLU
    return nn.Sequential(stem, residual_stage(16, 16), padded_stage(16, 32))


def vgg_stage(inputs: int, outputs: int, depth: int) -> nn.Module:
    blocks = [conv_block(outputs if index else inputs, outputs) for index in range(depth)]
    return nn.Sequential(*blocks, nn.MaxPool2d(2, ceil_mode=True))


def vgg_body(channels: int) -> nn.Module:
    plan = [(channels, 64, 2), (64, 128, 2), (128, 256, 3), (256, 512, 3)]
    return nn.Sequential(*(vgg_stage(*stage) for stage in plan))


def original_vgg_body(channels: int) -> nn.Module:
    """All but the last convolution."""
    return nn.Sequential(vgg_body(channels), conv_block(512, 512), conv_block(512, 512))


def inception(inputs: int, one: int, three: tuple[int, int], five: tuple[int, int], pooled: int) -> nn.Module:
    """Szegedy et al.'s module, with two 3×3 convolutions in place of the 5×5 one, as is usual on CIFAR."""
    return Branches(
        [
            conv_block(inputs, one, 1),
            nn.Sequential(conv_block(inputs, three[0], 1), conv_block(*three)),
            nn.Sequential(conv_block(inputs, five[0], 1), conv_block(*five), conv_block(five[1], five[1])),
            nn.Sequential(nn.MaxPool2d(3, 1, 1), conv_block(inputs, pooled, 1)),
        ]
    )


def googlenet_body(channels: int) -> nn.Module:
    return nn.Sequential(
        conv_block(channels, 192),
        inception(192, 64, (96, 128), (16, 32), 32),
        inception(256, 128, (128, 192), (32, 96), 64),
        nn.MaxPool2d(3, 2, 1),
        inception(480, 192, (96, 208), (16, 48), 64),
        inception(512, 160, (112, 224), (24, 64), 64),
        inception(512, 128, (128, 256), (24, 64), 64),
        inception(512, 112, (144, 288), (32, 64), 64),
        inception(528, 256, (160, 320), (32, 128), 128),
        nn.MaxPool2d(3, 2, 1),
    )


def googlenet_last() -> nn.Module:
    return nn.Sequential(
        inception(832, 256, (160, 320), (32, 128), 128), inception(832, 384, (192, 384), (48, 128), 128)
    )


def original_googlenet_body(channels: int) -> nn.Module:
    """All but the last module."""
    return nn.Sequential(googlenet_body(channels), inception(832, 256, (160, 320), (32, 128), 128))


def original_googlenet_last() -> nn.Module:
    return inception(832, 384, (192, 384), (48, 128), 128)


class DenseBlock(nn.Module):
    """Twelve layers that each add twelve channels, then batch norm and ReLU."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            nn.Sequential(nn.BatchNorm2d(width), nn.ReLU(inplace=True), nn.Conv2d(width, 12, 3, padding=1, bias=False))
            for width in range(inputs, inputs + 144, 12)
        )
        self.norm = nn.BatchNorm2d(inputs + 144)

    def forward(self, maps: Tensor) -> Tensor:
        for layer in self.layers:
            maps = torch.cat([maps, layer(maps)], 1)
        return F.relu(self.norm(maps), inplace=True)


def densenet_body(channels: int) -> nn.Module:
    layers: list[nn.Module] = [nn.Conv2d(channels, 24, 3, padding=1, bias=False)]
    for inputs in (24, 168):
        layers += [DenseBlock(inputs), nn.Conv2d(inputs + 144, inputs + 144, 1, bias=False), nn.AvgPool2d(2)]
    return nn.Sequential(*layers)


def lean_body(channels: int) -> nn.Module:
    """Halves the image at once: on a CPU, full-size feature maps cost more than they give."""
    return nn.Sequential(
        conv_block(channels, 32, 4, 2), conv_block(32, 32), conv_block(32, 64, stride=2), Residual(64, 64)
    )


def lean_last() -> nn.Module:
    return nn.Sequential(conv_block(64, 128, stride=2), Residual(128, 128))


def wide_body(channels: int) -> nn.Module:
    """Half of the lean one's arithmetic, and a wider end, which a code that no label has narrowed needs."""
    return nn.Sequential(
        conv_block(channels, 32, 4, 2), conv_block(32, 64, stride=2), conv_block(64, 64), conv_block(64, 128, stride=2)
    )


def wide_last() -> nn.Module:
    return nn.Sequential(conv_block(128, 128), conv_block(128, 256, 1))


BACKBONES = {
    "lean-wide": Backbone(256, wide_body, wide_last, linear_head=True),
    "lean": Backbone(128, lean_body, lean_last, linear_head=True),
    "vgg16": Backbone(512, vgg_body, lambda: vgg_stage(512, 512, 3)),
    "googlenet": Backbone(1024, googlenet_body, googlenet_last),
    "resnet20": Backbone(256, resnet_body, lambda: residual_stage(32, 64), grid=2),
    "densenet40": Backbone(456, densenet_body, lambda: DenseBlock(312)),
    "vgg16-original": Backbone(512, original_vgg_body, lambda: vgg_stage(512, 512, 1), original=True),
    "googlenet-original": Backbone(1024, original_googlenet_body, original_googlenet_last, original=True),
    "resnet20-original": OriginalResNet(256, original_resnet_body, lambda: padded_stage(32, 64), grid=2, original=True),
    "densenet40-original": Backbone(456, densenet_body, lambda: DenseBlock(312), original=True),
}

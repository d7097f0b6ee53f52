"""The reader: one small network that sees a real picture's parts, its surfaces and its attributes.

Its trunk is the first 13 blocks of MobileNetV2 (Sandler et al., 2018). It is convolutional throughout, so it also
reads what lies around the model's square.
"""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

REPOSITORY = "timm/mobilenetv2_100.ra_in1k"
SIDE = 128  # the pixels that it sees along the side of the model's square
STAGES = ((16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1))  # channels, blocks and stride
EXPANSION = 6
TRUNK_SPREAD = 8.0  # the standard deviation of the pretrained trunk's maps
FIXED_STAGES = 2  # they see edges and colours, which need no training


class Reading(NamedTuple):
    """Logits: of N×parts at an eighth of the pictures' size, of N×surfaces at half of it, and of N×A attributes."""

    parts: Tensor
    surfaces: Tensor
    attributes: Tensor


class ScaledConvolution(nn.Conv2d):
    """A convolution with its batch norm folded in, as a fixed `scale` of each channel."""

    scale: Tensor

    def __init__(self, inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> None:
        super().__init__(inputs, outputs, kernel, stride, kernel // 2, groups=groups)
        self.register_buffer("scale", torch.ones(outputs))

    def forward(self, maps: Tensor) -> Tensor:
        weight = self.weight * self.scale[:, None, None, None]
        return F.conv2d(maps, weight, self.bias, self.stride, self.padding, groups=self.groups)

    def load_pretrained(self, weights: Mapping[str, Tensor], convolution: str, norm: str) -> None:
        scale = weights[f"{norm}.weight"] * (weights[f"{norm}.running_var"] + 1e-5).rsqrt()
        bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * scale
        # Kernels of unit length all learn at a like pace.
        kernel = weights[f"{convolution}.weight"]
        length = kernel.flatten(1).norm(dim=1).clamp(min=1e-6)
        self.load_state_dict({"weight": kernel / length[:, None, None, None], "bias": bias, "scale": scale * length})


class InvertedResidual(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int, expansion: int) -> None:
        super().__init__()
        wide = inputs * expansion
        widen = [ScaledConvolution(inputs, wide)] if expansion > 1 else []
        self.layers = nn.ModuleList([*widen, ScaledConvolution(wide, wide, 3, stride, wide)])
        self.narrow = ScaledConvolution(wide, outputs)
        self.adds = stride == 1 and inputs == outputs

    def forward(self, maps: Tensor) -> Tensor:
        hidden = maps
        for layer in self.layers:
            hidden = F.relu6(layer(hidden))
        hidden = self.narrow(hidden)
        return maps + hidden if self.adds else hidden

    def load_pretrained(self, weights: Mapping[str, Tensor], block: str) -> None:
        names = ("conv_pw", "conv_dw", "conv_pwl") if len(self.layers) == 2 else ("conv_dw", "conv_pw")
        for number, (layer, name) in enumerate(zip([*self.layers, self.narrow], names, strict=True), 1):
            assert isinstance(layer, ScaledConvolution)
            layer.load_pretrained(weights, f"{block}.{name}", f"{block}.bn{number}")


class Merge(nn.Module):
    """A step up the U-Net: coarse maps join the trunk's finer ones."""

    def __init__(self, coarse: int, fine: int, outputs: int) -> None:
        super().__init__()
        self.coarse = nn.Conv2d(coarse, outputs, 1)
        self.fine = nn.Conv2d(fine, outputs, 1, bias=False)
        self.mix = nn.Conv2d(outputs, outputs, 3, padding=1)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        joined = F.interpolate(self.coarse(coarse), fine.shape[2:], mode="bilinear") + self.fine(fine)
        return joined + self.mix(F.relu(joined))


class Reader(nn.Module):
    """N×3×H×W in [0, 1] -> their `Reading`. That of the attributes holds only for the model's own square."""

    def __init__(self, parts: int, surfaces: int, attributes: int) -> None:
        super().__init__()
        self.stem = ScaledConvolution(3, 32, 3, 2)
        self.stages = nn.ModuleList()
        inputs = 32
        for number, (outputs, count, stride) in enumerate(STAGES):
            first = InvertedResidual(inputs, outputs, stride, EXPANSION if number else 1)
            rest = (InvertedResidual(outputs, outputs, 1, EXPANSION) for _ in range(count - 1))
            self.stages.append(nn.Sequential(first, *rest))
            inputs = outputs
        self.stem.requires_grad_(False)
        self.stages[:FIXED_STAGES].requires_grad_(False)
        self.eighth, self.quarter, self.half_size = Merge(96, 32, 64), Merge(64, 24, 24), Merge(24, 16, 8)
        self.parts = nn.Conv2d(64, parts, 1)
        self.surfaces = nn.Conv2d(8, max(1, surfaces), 1)
        self.surface_count = surfaces
        self.evidence = nn.Conv2d(96, 256, 1)
        self.attributes = nn.Linear(512, attributes)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, pictures: Tensor) -> Reading:
        half, quarter, eighth, _, last = self._trunk(pictures)
        eighth = self.eighth(last, eighth)
        surfaces = self.surfaces(self.half_size(self.quarter(eighth, quarter), half))
        return Reading(self.parts(eighth), surfaces[:, : self.surface_count], self._attributes(last))

    def classify(self, pictures: Tensor) -> Tensor:
        """The N×A logits alone."""
        return self._attributes(self._trunk(pictures)[-1])

    def load_pretrained(self, weights: Mapping[str, Tensor]) -> None:
        """Start the trunk from timm's weights."""
        self.stem.load_pretrained(weights, "conv_stem", "bn1")
        for name, block in self.stages.named_modules():
            if isinstance(block, InvertedResidual):
                block.load_pretrained(weights, f"blocks.{name}")

    def _trunk(self, pictures: Tensor) -> list[Tensor]:
        maps = F.relu6(self.stem(((pictures - 0.45) / 0.225).contiguous(memory_format=torch.channels_last)))
        found = []
        for stage in self.stages:
            maps = stage(maps)
            found.append(maps / TRUNK_SPREAD)
        return found

    def _attributes(self, maps: Tensor) -> Tensor:
        evidence = F.relu(self.evidence(maps))
        return self.attributes(torch.cat([evidence.mean((2, 3)), evidence.amax((2, 3))], 1))

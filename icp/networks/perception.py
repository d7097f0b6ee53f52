"""The first layers of a pretrained ResNet, frozen. Pictures that differ little in their maps look alike to people."""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from ..base.errors import UserError

REPOSITORY = "timm/resnet18.a1_in1k"
MEAN, STD = 0.45, 0.225  # of the pictures that it learned from
# Each convolution that is used, and the batch norm that follows it.
LAYERS = {
    "stem": ("conv1", "bn1"),
    "first_in": ("layer1.0.conv1", "layer1.0.bn1"),
    "first_out": ("layer1.0.conv2", "layer1.0.bn2"),
    "second_in": ("layer2.0.conv1", "layer2.0.bn1"),
    "second_out": ("layer2.0.conv2", "layer2.0.bn2"),
    "second_skip": ("layer2.0.downsample.0", "layer2.0.downsample.1"),
}


def fetch() -> str:
    """The weights' file, which is downloaded once."""
    try:
        return hf_hub_download(REPOSITORY, "model.safetensors")
    except (OSError, ValueError) as error:
        raise UserError(
            f"The perceptual loss needs {REPOSITORY} (47 MB) from the Hugging Face Hub, which could not be reached, "
            "and there is no cached copy. Connect once, or train without it: --perceptual 0."
        ) from error


class Perception(nn.Module):
    """Its weights are buffers that are not saved, so neither a run's state nor its model holds them."""

    def __init__(self) -> None:
        super().__init__()
        weights = load_file(fetch())
        for name, (convolution, norm) in LAYERS.items():
            scale = weights[f"{norm}.weight"] * (weights[f"{norm}.running_var"] + 1e-5).rsqrt()
            kernel = weights[f"{convolution}.weight"] * scale[:, None, None, None]
            self.register_buffer(name, kernel.contiguous(memory_format=torch.channels_last), persistent=False)
            bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * scale
            self.register_buffer(f"{name}_bias", bias, persistent=False)

    def forward(self, images: Tensor) -> list[Tensor]:
        """N×C×H×W in [0, 1] -> maps at a half, a quarter and an eighth of the side."""
        colour = ((images - MEAN) / STD).expand(-1, 3, -1, -1).contiguous(memory_format=torch.channels_last)
        stem = self._layer("stem", colour, 2).relu_()
        pooled = F.max_pool2d(stem, 3, 2, 1)
        first = self._layer("first_out", self._layer("first_in", pooled).relu_()).add_(pooled).relu_()
        second = self._layer("second_out", self._layer("second_in", first, 2).relu_())
        return [stem, first, second.add_(self._layer("second_skip", first, 2)).relu_()]

    def _layer(self, name: str, maps: Tensor, stride: int = 1) -> Tensor:
        kernel = self.get_buffer(name)
        return F.conv2d(maps, kernel, self.get_buffer(f"{name}_bias"), stride, kernel.shape[-1] // 2)

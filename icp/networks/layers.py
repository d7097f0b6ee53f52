"""Layers that several networks share."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Centre(nn.Module):
    """Map [0, 1] to [−1, 1], and pad right and bottom up to `side`, which the strides that follow divide."""

    def __init__(self, side: int) -> None:
        super().__init__()
        self.side = side

    def forward(self, images: Tensor) -> Tensor:
        missing = self.side - images.shape[-1]
        images = images * 2 - 1
        return F.pad(images, (0, missing, 0, missing)) if missing else images


class Normalise(nn.Module):
    """Channel normalisation. The statistics are buffers, so a saved model carries them."""

    mean: Tensor
    std: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.full((channels, 1, 1), 0.5))
        self.register_buffer("std", torch.full((channels, 1, 1), 0.25))

    def forward(self, images: Tensor) -> Tensor:
        return (images - self.mean) / self.std

    def fit(self, images: Tensor) -> None:
        std, mean = torch.std_mean(images, (0, 2, 3))
        self.mean.copy_(mean[:, None, None])
        self.std.copy_(std[:, None, None].clamp(min=0.01))


class Trim(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size

    def forward(self, images: Tensor) -> Tensor:
        return images if images.shape[-1] == self.size else images[..., : self.size, : self.size]


class ToVector(nn.Module):
    """Flatten in channels-last order, which costs no copy."""

    def forward(self, maps: Tensor) -> Tensor:
        return maps.permute(0, 2, 3, 1).flatten(1)


class ToGrid(nn.Module):
    """The inverse of `ToVector`."""

    def __init__(self, side: int) -> None:
        super().__init__()
        self.side = side

    def forward(self, vectors: Tensor) -> Tensor:
        return vectors.unflatten(1, (self.side, self.side, -1)).permute(0, 3, 1, 2)


def shuffle(maps: Tensor, side: int) -> Tensor:
    """Unfold each position's channels into a side×side patch. Unlike `F.pixel_shuffle`, it moves whole rows."""
    count, channels, height, width = maps.shape
    rows = maps.permute(0, 2, 3, 1).reshape(count, height, width, side, channels // side).transpose(2, 3)
    return rows.reshape(count, height * side, width * side, channels // side**2).permute(0, 3, 1, 2)


class ToPixels(nn.Conv2d):
    """A 3×3 convolution that gives a 4×4 patch of the image at each position."""

    def __init__(self, inputs: int, channels: int) -> None:
        super().__init__(inputs, 16 * channels, 3, padding=1)

    def forward(self, maps: Tensor) -> Tensor:
        return shuffle(super().forward(maps), 4)


def _coordinates(side: int, device: torch.device) -> Tensor:
    """side×side×2, over about the range of a standard normal code."""
    line = torch.linspace(-2, 2, side, device=device)
    return torch.stack(torch.meshgrid(line, line, indexing="ij"), -1)


class Moments(nn.Module):
    """N×C×H×W -> N×3C: each map's sum, plain and weighted by row and by column. Moving an object moves it linearly."""

    def forward(self, maps: Tensor) -> Tensor:
        side = maps.shape[-1]
        weights = F.pad(_coordinates(side, maps.device).flatten(0, 1), (1, 0), value=1) / side
        return (weights.T @ maps.permute(0, 2, 3, 1).flatten(1, 2)).flatten(1)


class Tile(nn.Module):
    """N×D -> N×side×side×C: a linear map of the code and the coordinates, at every position of a grid."""

    def __init__(self, width: int, outputs: int, side: int) -> None:
        super().__init__()
        self.code, self.place, self.side = nn.Linear(width, outputs), nn.Linear(2, outputs), side

    def forward(self, codes: Tensor) -> Tensor:
        return self.code(codes)[:, None, None] + self.place(_coordinates(self.side, codes.device))


class ToPatches(nn.Linear):
    """N×H×W×C -> an image with a side×side patch for each position."""

    def __init__(self, inputs: int, channels: int, side: int) -> None:
        super().__init__(inputs, channels * side**2)
        self.side = side

    def forward(self, maps: Tensor) -> Tensor:
        return shuffle(super().forward(maps).permute(0, 3, 1, 2), self.side)


def average_to(maps: Tensor, side: int) -> Tensor:
    """Adaptive average pooling to side×side, which MPS itself refuses for sizes that do not divide."""
    height, width = maps.shape[-2:]
    if height == width == side:
        return maps
    if not (height % side or width % side or maps.shape[1] == 1):  # torch's own is slow with one channel
        return F.avg_pool2d(maps, (height // side, width // side))
    return _windows(height, side, maps) @ maps @ _windows(width, side, maps).T


def _windows(length: int, side: int, like: Tensor) -> Tensor:
    """side×length: each row averages the places that its share of the line touches."""
    places, edges = (
        torch.arange(length, device=like.device) * side,
        torch.arange(side, device=like.device)[:, None] * length,
    )
    inside = ((places + side > edges) & (places < edges + length)).to(like.dtype)
    return inside / inside.sum(1, keepdim=True)


class Average(nn.Module):
    def __init__(self, side: int) -> None:
        super().__init__()
        self.side = side

    def forward(self, maps: Tensor) -> Tensor:
        return average_to(maps, self.side)


class Skipping(nn.Linear):
    """A linear layer that also passes its inputs through, in turn, to the outputs that `reached` marks.

    Trained alone, a head keeps the few directions that a loss needs, and a probe then finds less than the trunk has.
    """

    passing: Tensor

    def __init__(self, inputs: int, reached: list[bool]) -> None:
        super().__init__(inputs, len(reached))
        marks = torch.tensor(reached)
        passing = ((marks.cumsum(0) - 1)[:, None] % inputs == torch.arange(inputs)) & marks[:, None]
        self.register_buffer("passing", passing.float(), persistent=False)

    def forward(self, vectors: Tensor) -> Tensor:
        return F.linear(vectors, self.weight + self.passing, self.bias)


class Branches(nn.ModuleList):
    """Give the input to every branch, and join their outputs along the channels."""

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.cat([branch(inputs) for branch in self], 1) if len(self) > 1 else self[0](inputs)


def conv_block(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    """Convolution, batch norm, ReLU."""
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def draw_norm_scales(network: nn.Module) -> None:
    """Start every batch norm's scales uniform in [0, 1] and not at 1, as did PyTorch 1.0, which the authors used."""
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            nn.init.uniform_(layer.weight)

"""Training pictures, framed, lit and compressed in as many ways as photos are."""

import torch
from torch import Tensor
from torch.nn import functional as F
from torchvision.transforms.v2.functional import jpeg

from ..base.appearance import blur
from .labels import resized
from .reader import SIDE

QUALITIES = (35, 100)  # of JPEG


def random_views(
    count: int, spans: tuple[float, float], shift: float, tilt: float, generator: torch.Generator
) -> Tensor:
    """N×128×128×2: random views, which span a share of the picture's side between `spans`. Half are mirrored."""
    span, x, y, angle, mirror = torch.rand(5, count, generator=generator)
    span = spans[0] * (spans[1] / spans[0]) ** span
    angle, mirror = tilt * (2 * angle - 1), (mirror - 0.5).sign()
    cos, sin = span * angle.cos(), span * angle.sin()
    matrices = torch.stack([mirror * cos, -sin, shift * (2 * x - 1), mirror * sin, cos, shift * (2 * y - 1)], 1)
    return F.affine_grid(matrices.view(-1, 2, 3), [count, 1, SIDE, SIDE], align_corners=False)


def sampled(maps: Tensor, grid: Tensor, side: int = SIDE, mode: str = "bilinear") -> Tensor:
    if not maps.numel():
        return maps.new_empty(len(maps), 0, side, side)
    if side != SIDE:
        grid = resized(grid.permute(0, 3, 1, 2), side).permute(0, 2, 3, 1)
    return F.grid_sample(maps, grid, mode, padding_mode="reflection", align_corners=False)


def relit(pictures: Tensor, strength: float, generator: torch.Generator) -> Tensor:
    """Other exposure, white balance, saturation, sharpness and noise."""
    count = len(pictures)
    grey = pictures.mean(1, keepdim=True)
    pictures = grey.lerp(pictures, (1 + 0.5 * strength * normal(count, 1, generator)).clamp(min=0))
    pictures = pictures.lerp(blur(pictures), (0.8 * normal(count, 1, generator)).clamp(-1.5, 1))
    gains = (strength * (0.15 * normal(count, 1, generator) + 0.06 * normal(count, 3, generator))).exp()
    pictures = (pictures * gains).clamp(1e-3, 1) ** (0.25 * strength * normal(count, 1, generator)).exp()
    return pictures + 0.01 * normal(count, 1, generator) * torch.randn(grey.shape, generator=generator)


def compressed(pictures: Tensor, generator: torch.Generator) -> Tensor:
    """Saved as JPEG, all at one quality."""
    quality = int(torch.randint(*QUALITIES, (), generator=generator))
    return jpeg((255 * pictures.clamp(0, 1)).round().byte().contiguous(), quality) / 255


def defocused(pictures: Tensor, generator: torch.Generator) -> Tensor:
    """As far out of focus as a portrait's background."""
    side = int(torch.randint(SIDE // 12, SIDE // 3, (), generator=generator))
    return F.interpolate(blur(resized(pictures, side)), SIDE, mode="bicubic").clamp(0, 1)


def normal(count: int, channels: int, generator: torch.Generator) -> Tensor:
    return torch.randn(count, channels, 1, 1, generator=generator)

"""A rectangle at any place, size and tilt in a photo. Points are complex numbers: x + yi, in pixels, with y down."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F


@dataclass(frozen=True)
class Frame:
    """`across` leads from the centre to the middle of the right side. `tall` is the height over the width."""

    centre: complex
    across: complex
    tall: float = 1.0

    @classmethod
    def of_box(cls, left: float, top: float, right: float, bottom: float) -> Self:
        return cls(complex(left + right, top + bottom) / 2, (right - left) / 2, (bottom - top) / (right - left))

    @property
    def width(self) -> float:
        return 2 * abs(self.across)

    @property
    def corners(self) -> list[complex]:
        return [self.centre + self.across * complex(x, y * self.tall) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))]

    def part(self, inner: "Frame", size: tuple[int, int]) -> "Frame":
        """Where `inner` lies in the photo, given where it lies in a cut of this frame that is `size` pixels large."""
        unit = self.across / (size[0] / 2)
        return Frame(self.centre + unit * (inner.centre - complex(*size) / 2), unit * inner.across, inner.tall)

    def bounds(self, width: int, height: int) -> tuple[int, int, int, int]:
        """The whole pixels of a photo of this size that hold the frame: at least one."""
        points = np.array([(corner.real, corner.imag) for corner in self.corners])
        low = np.floor(points.min(0)).clip(0, (width - 1, height - 1))
        left, top, right, bottom = map(int, [*low, *np.ceil(points.max(0)).clip(low + 1, (width, height))])
        return left, top, right, bottom

    def cut(self, photo: Image.Image, width: int) -> Image.Image:
        """What lies in the frame, upright. Past the photo's edges the last pixels are repeated, as in CelebA."""
        left, top, right, bottom = box = self.bounds(*photo.size)
        scale = min(1, width / self.width)
        size = max(1, round((right - left) * scale)), max(1, round((bottom - top) * scale))
        region = np.atleast_3d(np.asarray(photo.resize(size, Image.Resampling.BILINEAR, box, reducing_gap=3)))
        x, y = (_line(side) for side in (width, round(width * self.tall)))
        points = self.centre + self.across * (x + 1j * self.tall * y[:, None]) - complex(left, top)
        grid = torch.stack([points.real / (right - left), points.imag / (bottom - top)], 2) * 2 - 1
        seen = sample(torch.tensor(region, dtype=torch.float32).permute(2, 0, 1)[None], grid[None], "bicubic")[0]
        return Image.fromarray(seen.round().clamp(0, 255).byte().permute(1, 2, 0).squeeze(2).numpy())

    def places(self, left: int, top: int, right: int, bottom: int) -> Tensor:
        """H×W×2: where each of these pixels of the photo lies in the frame, whose sides are at −1 and 1."""
        x, y = torch.arange(left, right) + 0.5, torch.arange(top, bottom) + 0.5
        points = (x + 1j * y[:, None] - self.centre) / self.across
        return torch.stack([points.real, points.imag / self.tall], 2)


def sample(images: Tensor, grid: Tensor, mode: str = "bilinear") -> Tensor:
    return F.grid_sample(images, grid, mode, padding_mode="border", align_corners=False)


def square_grid(side: int) -> Tensor:
    """side×side complex: the centres of a square's pixels, between −1 and 1."""
    return _line(side) + 1j * _line(side)[:, None]


def _line(count: int) -> Tensor:
    return (torch.arange(count) + 0.5) * (2 / count) - 1

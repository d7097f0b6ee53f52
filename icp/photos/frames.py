"""A rectangle at any place, size and tilt in a photo. Points are complex numbers: x + yi, in pixels, with y down."""

from dataclasses import dataclass
from typing import Self

import cv2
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

    def grown(self, factor: float) -> "Frame":
        return Frame(self.centre, self.across * factor, self.tall)

    def part(self, inner: "Frame", size: tuple[float, float]) -> "Frame":
        """Where `inner` lies in the photo, given where it lies in a cut of this frame that is `size` pixels large."""
        unit = self.across / (size[0] / 2)
        return Frame(self.centre + unit * (inner.centre - complex(*size) / 2), unit * inner.across, inner.tall)

    def bounds(self, width: int, height: int) -> tuple[int, int, int, int]:
        """The whole pixels of a photo of this size that hold the frame: at least one."""
        points = np.array([(corner.real, corner.imag) for corner in self.corners])
        low = np.floor(points.min(0)).clip(0, (width - 1, height - 1))
        left, top, right, bottom = map(int, [*low, *np.ceil(points.max(0)).clip(low + 1, (width, height))])
        return left, top, right, bottom

    def covers(self, width: int, height: int) -> bool:
        """Whether all of a photo of this size lies in the frame."""
        points = [(complex(x, y) - self.centre) / self.across for x in (1, width - 1) for y in (1, height - 1)]
        return all(max(abs(point.real), abs(point.imag) / self.tall) <= 1 for point in points)

    def cut(self, photo: Image.Image, width: int, height: int | None = None) -> Image.Image:
        """What lies in the frame, upright. Past the photo's edges the last pixels are repeated, as in CelebA."""
        left, top, right, bottom = box = self.bounds(*photo.size)
        scales = min(1, width / self.width), min(1, height / self.tall / self.width if height else width / self.width)
        size = max(1, round((right - left) * scales[0])), max(1, round((bottom - top) * scales[1]))
        region = np.asarray(photo.resize(size, Image.Resampling.BILINEAR, box, reducing_gap=3))
        height = height or round(width * self.tall)
        # A step to the right in the cut, a step down, and its first pixel: in the photo, and then in the region.
        across, down = 2 * self.across / width, 2j * self.across * self.tall / height
        steps = np.array([across, down, self.corners[0] + (across + down) / 2 - complex(left, top)])
        matrix = np.stack([steps.real * size[0] / (right - left), steps.imag * size[1] / (bottom - top)]) - [0, 0, 0.5]
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        return Image.fromarray(cv2.warpAffine(region, matrix, (width, height), None, flags, cv2.BORDER_REPLICATE))

    def matrix(self, corner: complex, side: int) -> np.ndarray:
        """2×3: from a pixel's column and row, counted from `corner`, to those in a side×side picture of the frame."""
        steps = np.array([1, 1j, corner + (0.5 + 0.5j) - self.centre]) / self.across * side / 2
        return np.stack([steps.real, steps.imag / self.tall]) + np.array([0, 0, (side - 1) / 2])


def sample(images: Tensor, grid: Tensor, mode: str = "bilinear") -> Tensor:
    return F.grid_sample(images, grid, mode, padding_mode="border", align_corners=False)


def square_grid(side: int) -> Tensor:
    """side×side complex: the centres of a square's pixels, between −1 and 1."""
    return _line(side) + 1j * _line(side)[:, None]


def _line(count: int) -> Tensor:
    return (torch.arange(count) + 0.5) * (2 / count) - 1

"""A working copy of what lies in and around a model's square, and the change that an edit makes to it.

Edits are worked out on the copy, and then applied to the photo's own pixels. Pictures here are H×W×3 arrays of float32
in [0, 1].
"""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ..base import filters
from .frames import Frame

UNIT = 128  # a scene's square has a whole number of pixels for each of this many cells along its side
MOST_ZOOM = 4
MARGINS = (32, 64, 96)  # cells on each side of the square: the least that takes in the photo, or else the last
STRIP = 2**20  # pixels at a time, so that a large photo needs little more memory than itself
TONED, STAINED, SPOTTED = 0.16, 0.045, 0.016  # the most that a print has of tint, of uneven tint, and of that in spots
FAINT = 0.4 / 255  # a smaller change is none


@dataclass(frozen=True)
class Scene:
    """`pixels` show `frame`, upright. The model's square lies `margin` cells inside it, and a cell has `zoom` pixels.

    A black-and-white or toned print has `tones`: 3×3, from the powers of a pixel's brightness to its tint.
    """

    pixels: np.ndarray
    frame: Frame
    zoom: int
    margin: int
    tones: np.ndarray | None

    @classmethod
    def around(cls, photo: Image.Image, square: Frame) -> "Scene":
        zoom = min(MOST_ZOOM, max(1, round(square.width / UNIT + 0.45)))
        for margin in (0, *MARGINS):
            frame = square.grown(1 + 2 * margin / UNIT)
            if frame.covers(*photo.size):
                break
        side = zoom * (UNIT + 2 * margin)
        pixels = np.asarray(frame.cut(photo, side, side), np.float32) / 255
        span = slice(zoom * margin, zoom * (margin + UNIT))
        return cls(pixels, frame, zoom, margin, _tones(pixels[span, span]))

    @property
    def inside(self) -> tuple[slice, slice]:
        """Where the square lies in the pixels."""
        span = slice(self.zoom * self.margin, self.zoom * (self.margin + UNIT))
        return span, span

    @property
    def square(self) -> np.ndarray:
        return self.pixels[self.inside]

    def within(self, margin: int) -> np.ndarray:
        """The square, and this many of the cells around it."""
        span = slice(self.zoom * (self.margin - margin), self.zoom * (self.margin + UNIT + margin))
        return self.pixels[span, span]

    @cached_property
    def fingerprint(self) -> tuple[bytes, int]:
        return hashlib.sha256(np.ascontiguousarray(self.pixels).data).digest(), self.margin

    @cached_property
    def small(self) -> Tensor:
        """1×3×128×128: the square, as the reader takes it."""
        return to_tensor(filters.scaled(self.square, UNIT))

    def retouch(self, target: np.ndarray, gain: np.ndarray, flow: np.ndarray | None = None) -> "Retouch":
        """What gives these `target` pixels, which show the square with any margin.

        The photo first moves by the `flow`. What is too fine for the scene is then multiplied by the H×W `gain`.
        """
        corner = (len(self.pixels) - len(target)) // 2
        moved = self.pixels[corner : corner + len(target), corner : corner + len(target)]
        flow = np.zeros((*gain.shape, 2), np.float32) if flow is None else flow
        if flow.any():
            moved = filters.warped(self.pixels, flow, (corner, corner))
        if self.tones is not None:
            target = moved + _toned(target, self.tones) - _toned(moved, self.tones)
        changed = (filters.largest(np.abs(target - moved)) > FAINT) | (filters.largest(np.abs(flow)) > 0.02)
        left, top, width, height = cv2.boundingRect(changed.view(np.uint8))
        box = slice(top, top + height), slice(left, left + width)
        gain = np.where(changed[box], gain[box], 1)
        offset = (target[box] - gain[..., None] * moved[box]) * changed[box][..., None]
        return Retouch(corner + left, corner + top, flow[box] * changed[box][..., None], gain, offset)

    def retouched(self, retouch: "Retouch") -> "Scene":
        pixels = self.pixels.copy()
        pixels[retouch.box] = (retouch.gain[..., None] * retouch.moved(self) + retouch.offset).clip(0, 1)
        return replace(self, pixels=pixels)


@dataclass(frozen=True)
class Retouch:
    """In a box of a scene, each pixel comes from where `flow` points, is multiplied by `gain`, and gets `offset`.

    Some cannot be made by halves, as a half-open mouth would show ghosts of teeth. `partly` stands in for those.
    """

    left: int
    top: int
    flow: np.ndarray
    gain: np.ndarray
    offset: np.ndarray
    partly: "Retouch | None" = None

    @property
    def box(self) -> tuple[slice, slice]:
        height, width = self.gain.shape
        return slice(self.top, self.top + height), slice(self.left, self.left + width)

    def moved(self, scene: Scene) -> np.ndarray:
        """The box's pixels, after the flow alone."""
        if not self.flow.any():
            return scene.pixels[self.box]
        return filters.warped(scene.pixels, self.flow, (self.left, self.top))

    def apply(self, photo: Image.Image, scene: Scene, amount: float = 1.0) -> None:
        """Change the RGB `photo` that the scene was cut from, in place."""
        height, width = self.gain.shape
        if not height or not amount:
            return
        side, tall = len(scene.pixels), scene.frame.tall
        box = Frame.of_box(self.left - 1, (self.top - 1) * tall, self.left + width + 1, (self.top + height + 1) * tall)
        left, top, right, bottom = scene.frame.part(box, (side, side * tall)).bounds(*photo.size)

        shading = amount * np.dstack([255 * self.offset, self.gain - 1])
        to_photo = np.linalg.inv(scene.frame.matrix(0j, side)[:, :2]).astype(np.float32)
        flow = cv2.transform(self.flow, amount * to_photo) if self.flow.any() else None
        reach = 0 if flow is None else int(np.abs(flow).max()) + 3
        origin = max(0, left - reach), max(0, top - reach)
        source = np.asarray(photo.crop((*origin, min(photo.width, right + reach), min(photo.height, bottom + reach))))

        border = cv2.BORDER_REPLICATE if not scene.margin and min(height, width) == side else cv2.BORDER_CONSTANT
        flags, rows = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, max(1, STRIP // (right - left))
        for start in range(top, bottom, rows):
            size, x, y = (right - left, min(rows, bottom - start)), left - origin[0], start - origin[1]
            matrix = scene.frame.matrix(complex(left, start), side) - np.array([[0, 0, self.left], [0, 0, self.top]])
            if flow is None:
                pixels = source[y : y + size[1], x : x + size[0]]
            else:
                pixels = filters.warped(source, cv2.warpAffine(flow, matrix, size, None, flags, border), (x, y))
            own = cv2.warpAffine(shading, matrix, size, None, flags, border)
            result = pixels * (1 + own[..., 3:]) + own[..., :3] + 0.5
            photo.paste(Image.fromarray(result.clip(0, 255).astype(np.uint8)), (left, start))


def _tones(square: np.ndarray) -> np.ndarray | None:
    """A print's colour follows from its brightness alone, but for a scanner's noise and the paper's uneven tint."""
    small = filters.scaled(square, UNIT // 4)
    tints = (small - filters.grey(small)[..., None]).reshape(-1, 3)
    powers = _powers(small).reshape(-1, 3)
    tones = np.linalg.lstsq(powers, tints, rcond=1e-3)[0]
    stray = filters.largest(np.abs(tints - powers @ tones).reshape(small.shape))
    detail = np.abs(stray - filters.blurred(stray, 4))
    is_print = np.percentile(stray, 98) < STAINED and np.percentile(detail, 99) < SPOTTED
    return tones if is_print and np.abs(powers @ tones).max() < TONED else None


def _toned(picture: np.ndarray, tones: np.ndarray) -> np.ndarray:
    return cv2.transform(_powers(picture), tones.T) + filters.grey(picture)[..., None]


def _powers(picture: np.ndarray) -> np.ndarray:
    shade = filters.grey(picture)
    return cv2.merge([np.ones_like(shade), shade, shade * shade])


def to_tensor(picture: np.ndarray) -> Tensor:
    """H×W×C -> 1×C×H×W."""
    return torch.tensor(picture).permute(2, 0, 1)[None]


def to_array(picture: Tensor) -> np.ndarray:
    """C×H×W -> H×W×C."""
    return np.ascontiguousarray(picture.float().cpu().permute(1, 2, 0).numpy())

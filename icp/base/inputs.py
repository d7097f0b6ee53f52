"""The forms in which callers hand images to a model, turned into batches at the model's size."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from .errors import UserError
from .images import Preprocessing

Images = Tensor | np.ndarray | str | os.PathLike[str] | Image.Image | Iterable[Any]


class PhotoView(Preprocessing):
    """It enlarges a small picture as a frozen trunk does, so that one is answered the same at either size."""

    def square(self, image: Image.Image) -> np.ndarray:
        left, top, right, bottom = self.box(*image.size)
        own = replace(self, size=min(self.size, max(8, right - left, bottom - top)))
        pixels = to_float(torch.from_numpy(Preprocessing.square(own, image))).permute(2, 0, 1)[None]
        enlarged = F.interpolate(pixels, self.size, mode="bicubic").clamp(0, 1)
        return (enlarged[0] * 255).round().byte().permute(1, 2, 0).contiguous().numpy()


def batch_size(preprocessing: Preprocessing) -> int:
    """How many images go through a network at once when nothing is being trained."""
    return max(4, min(256, 2**20 // preprocessing.size**2))


def to_float(images: Tensor) -> Tensor:
    return images.float().div_(255) if images.dtype == torch.uint8 else images.float()


def to_picture(image: Tensor) -> Image.Image:
    """C×H×W in [0, 1] -> a PIL image."""
    return Image.fromarray((image * 255).round().byte().permute(1, 2, 0).squeeze(2).cpu().numpy())


def code_rows(codes: Any) -> Tensor:
    """A caller's code, or codes, as float32 rows."""
    try:
        return torch.atleast_2d(torch.as_tensor(codes, dtype=torch.float32))
    except (TypeError, ValueError, OverflowError, RuntimeError) as error:
        raise UserError(f"Codes must be one array of numbers: {error}") from error


def batches(images: Images, preprocessing: Preprocessing) -> Iterator[Tensor]:
    """N×C×H×W in [0, 1], a few at a time. An array that already has the model's shape is not cropped again."""
    count = batch_size(preprocessing)
    if isinstance(images, Tensor | np.ndarray):
        stack = images[None] if images.ndim == 3 else images
        for start in range(0, len(stack) if stack.ndim else 1, count):
            yield _from_array(stack[start : start + count] if stack.ndim else stack, preprocessing)
        return
    items = iter(images if isinstance(images, Iterable) and not isinstance(images, str | bytes) else [images])
    while chunk := list(islice(items, count)):
        yield torch.cat([_from_item(item, preprocessing) for item in chunk])


def _from_item(item: Any, preprocessing: Preprocessing) -> Tensor:
    if isinstance(item, Tensor | np.ndarray):
        return _from_array(item[None], preprocessing)
    return to_float(torch.tensor(preprocessing(item)).permute(2, 0, 1)[None])


def _from_array(array: Tensor | np.ndarray, preprocessing: Preprocessing) -> Tensor:
    if isinstance(array, np.ndarray) and array.dtype.kind not in "biuf":
        raise UserError(f"An array of images must hold numbers, not {array.dtype}. Give paths as a list.")
    images = to_float(array.detach() if isinstance(array, Tensor) else torch.from_numpy(array.copy()))
    if images.ndim != 4 or images.shape[1] not in (1, 3) or not images.numel():
        raise UserError(f"Images must be N×C×H×W with 1 or 3 channels, not {tuple(images.shape)}. Permute them.")
    low, high = (float(value) for value in images.aminmax())
    if not -1e-3 <= low <= high <= 1 + 1e-3:
        raise UserError(f"Images must be uint8, or floats in [0, 1], but these run from {low:g} to {high:g}.")
    if images.shape[1:] == (preprocessing.channels, preprocessing.size, preprocessing.size):
        return images
    return torch.cat([_from_item(to_picture(image.clamp(0, 1)), preprocessing) for image in images])

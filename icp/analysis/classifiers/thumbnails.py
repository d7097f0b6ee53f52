"""Tiny copies of pictures, which are cheap to compare."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ...base import inputs
from ...data import Dataset

SIDE = 16


def thumbnails(data: Dataset, rows: np.ndarray, side: int = SIDE) -> Tensor:
    """N×C×side×side in [0, 1], on the CPU."""
    count = inputs.batch_size(data.preprocessing)
    batches = (inputs.to_float(data.batch(rows[start : start + count]).cpu()) for start in range(0, len(rows), count))
    return torch.cat([F.interpolate(each, side, mode="area") for each in batches])


def unit(images: Tensor) -> Tensor:
    """Rows of length 1, which brightness and contrast do not change."""
    rows = images.flatten(1)
    return F.normalize(rows - rows.mean(1, keepdim=True))

"""The error of a decoder that knows nothing of the image, against which a part's own error is judged."""

import numpy as np
import torch

from ..data import Dataset
from ..model.core import Model
from .passes import image_batches, spread

AVERAGED = 2_048  # training images


def mean_picture_error(model: Model, data: Dataset, rows: np.ndarray) -> float:
    """The MSE on `rows` of always drawing the mean training picture, or their own mean if there are no others."""
    known = spread(data.splits["train"] if len(data.splits["train"]) else rows, AVERAGED)
    total = torch.stack([images.sum(0) for images in image_batches(model, data, known)]).sum(0)
    mean = total / len(known)
    errors = [(images - mean).square().mean((1, 2, 3)) for images in image_batches(model, data, rows)]
    return float(torch.cat(errors).mean())

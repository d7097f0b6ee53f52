"""A model's view of some labelled pictures, for its prior to learn from."""

import numpy as np
import torch
from torch import Tensor

from ...base.inputs import batch_size, to_float
from ...data import Dataset
from ...model.core import Model
from ...model.editing import decoder_of
from ...prior.labels import resized
from ...prior.learning import Examples
from ...prior.networks import CONTEXT
from ...prior.prior import Prior


@torch.no_grad()
def examples(model: Model, prior: Prior, data: Dataset, labels: np.ndarray, rows: np.ndarray, mirror: bool) -> Examples:
    """Of these rows, on the model's device, and with `mirror` of their mirror images too. `labels` has every row."""
    decoder, numbers, count = decoder_of(model), prior.layout.numbers, batch_size(model.preprocessing)
    found = []
    for chunk in np.split(rows, range(count, len(rows), count)):
        images = to_float(data.batch(chunk)).to(model.device)
        known = torch.tensor(labels[chunk], device=model.device)
        for view in (images, images.flip(3))[: 1 + mirror]:
            codes, stds = (each.to(model.device) for each in model.read([view]))
            sketches = _small(decoder.sketch(codes), 2 * prior.layout.side or CONTEXT)
            found.append((codes, stds[:, :numbers].clone(), known, _small(view, prior.classifier.side), sketches))
    return Examples(*map(torch.cat, zip(*found, strict=True)))


def _small(images: Tensor, side: int) -> Tensor:
    return (resized(images, side).float() * 255).round().byte()

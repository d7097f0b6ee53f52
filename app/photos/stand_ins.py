"""What the map shows where the user's pictures are not to be had: test images, samples, or the app's own photos."""

from collections.abc import Callable

import numpy as np
import torch
from PIL import ImageOps

import icp

from . import examples

SAMPLES = 240
SLOW_SAMPLES = 96  # from a prior
AT_ONCE = 16
ZOOMS = (0.0, 0.15, 0.28)  # the share of a photo that is cut from each side
SHAPES = ("square", "ellipse", "heart")  # of dSprites

Progress = Callable[[float], None]


def collection(model: icp.Model, progress: Progress) -> tuple[icp.Collection, str]:
    """Also what its pictures are, such as "real test images"."""
    if examples.held_out(model):
        return _test_images(model), "real test images"
    if model.draws:
        return _samples(model, progress), "samples that the model drew"
    return _photos(model), "views of the app's own photos"


def _test_images(model: icp.Model) -> icp.Collection:
    """A drawn set's .npz has 400 `images` from all over its test split, their `rows` in the set, and their factors."""
    with np.load(examples.HELD_OUT / f"{model.info['data']['name']}.npz") as stored:
        names = [f"Test image {row}" for row in stored["rows"]]
        labels = dict(zip(stored["factor_names"].tolist(), stored["factors"].T.tolist(), strict=True))
        if "shape" in labels:
            labels["shape"] = [SHAPES[each] for each in labels["shape"]]
        return icp.Collection(model, stored["images"], names=names, labels=labels)


def _samples(model: icp.Model, progress: Progress) -> icp.Collection:
    count = SLOW_SAMPLES if model.prior else SAMPLES
    batches = []
    for start in range(0, count, AT_ONCE):
        progress(start / count)
        batches.append(model.decode(model.sample(AT_ONCE, seed=start)))
    return icp.Collection(model, torch.cat(batches), names=[f"Sample {number + 1}" for number in range(count)])


def _photos(model: icp.Model) -> icp.Collection:
    pictures = []
    names = []
    for name in examples.PHOTOS:
        photo = examples.photo(name).picture
        for zoom in ZOOMS:
            pictures.append(ImageOps.crop(photo, int(zoom * min(photo.size))))
            names.append(name)
    return icp.Collection(model, pictures, names=names)

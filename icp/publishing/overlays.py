"""A map of evidence, laid over the photo that it is of."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageEnhance
from torch import Tensor

from ..base.inputs import to_picture

DIMMEST = 0.3  # the brightness of what is no evidence
FULL = 0.5  # evidence from which on the photo is as bright as it was
GAMMA = 0.7  # it lifts weak evidence, since a map has a few high peaks


def overlay(photo: Image.Image, evidence: Tensor, corners: Sequence[complex] | None = None) -> Image.Image:
    """The photo, which keeps its colour where an H×W map from `model.saliency` is high, and is dim and grey elsewhere.

    A map of only some of the photo needs its `corners` there: x + yi in pixels, clockwise from the top left.
    """
    if corners is None:
        corners = [0, photo.width, complex(*photo.size), photo.height * 1j]
    across = (corners[1] - corners[0]) / evidence.shape[1]
    down = (corners[3] - corners[0]) / evidence.shape[0]
    to_photo = [[across.real, down.real, corners[0].real], [across.imag, down.imag, corners[0].imag], [0, 0, 1]]
    to_map = np.linalg.inv(np.array(to_photo))[:2].ravel().tolist()
    brightness = to_picture((evidence[None] / FULL).clamp(0, 1) ** GAMMA)
    mask = brightness.transform(photo.size, Image.Transform.AFFINE, to_map, Image.Resampling.BILINEAR)
    dim = ImageEnhance.Brightness(photo.convert("L")).enhance(DIMMEST)
    return Image.composite(photo.convert("RGB"), dim.convert("RGB"), mask)

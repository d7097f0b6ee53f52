"""The documented import path of the image reader, which lives in `base`."""

from .base.images import Preprocessing, read_image

__all__ = ["Preprocessing", "read_image"]

"""Cut CelebA's framing out of an ordinary photo."""

from functools import cache
from importlib.resources import files

import numpy as np
from PIL import Image
from skimage.feature import Cascade

from .pictures import scaled

Box = tuple[float, float, float, float]  # left, top, right, bottom

FRAME = (178, 218)
# Where the cascade puts a face in CelebA's frame, in the frame's pixels: the medians over 80 of its images.
FACE_CENTRE = (89, 125)
FACE_WIDTH = 108
SEARCH_PIXELS = 60_000  # the search is slow, so it runs on a small copy
WINDOW = 24  # the smallest face that the cascade knows
VOTES = 8  # overlapping hits that make a face; fewer also find faces in cloth


@cache
def _cascade() -> Cascade:
    return Cascade(str(files("skimage.data") / "lbpcascade_frontalface_opencv.xml"))


def find_frame(photo: Image.Image) -> Box | None:
    """CelebA's frame around the largest face, or None if there is none. It may reach past the photo's edges."""
    scale = min(2, (SEARCH_PIXELS / (photo.width * photo.height)) ** 0.5)
    grey = np.asarray(scaled(photo, scale).convert("L"))
    side = min(grey.shape)
    if side < WINDOW:
        return None
    found = _cascade().detect_multi_scale(
        img=grey,
        scale_factor=1.1,
        step_ratio=1,
        min_size=(WINDOW, WINDOW),
        max_size=(side, side),
        min_neighbor_number=VOTES,
    )
    if not found:
        return None
    face = max(found, key=lambda box: box["width"])
    unit = face["width"] / scale / FACE_WIDTH
    left = (face["c"] + face["width"] / 2) / scale - FACE_CENTRE[0] * unit
    top = (face["r"] + face["height"] / 2) / scale - FACE_CENTRE[1] * unit
    frame = left, top, left + FRAME[0] * unit, top + FRAME[1] * unit
    return (0, 0, photo.width, photo.height) if _is_whole(frame, photo) else frame


def _is_whole(frame: Box, photo: Image.Image) -> bool:
    """Whether the photo already has the framing. CelebA's own alignment is finer than the cascade's, so it stays."""
    same_shape = abs(photo.width / photo.height - FRAME[0] / FRAME[1]) < 0.01
    return same_shape and bool(np.abs(np.subtract(frame, (0, 0, *photo.size))).max() < 0.2 * photo.width)


def cut(photo: Image.Image, frame: Box) -> Image.Image:
    """What lies in `frame`. Past the photo's edges the last pixels are repeated, as they are in CelebA."""
    if frame == (0, 0, *photo.size):
        return photo
    size = np.multiply(FRAME, 3)  # enough for any model, and small enough to pad cheaply
    inside = np.clip(frame, 0, photo.size * 2)
    margins = np.abs((inside - frame) * size[0] / (frame[2] - frame[0])).round().astype(int)
    width, height = (size - margins[:2] - margins[2:]).tolist()
    kept = photo.resize((width, height), Image.Resampling.BILINEAR, tuple(inside.tolist()))
    return Image.fromarray(np.pad(np.asarray(kept), (margins[1::2], margins[::2], (0, 0)), mode="edge"))

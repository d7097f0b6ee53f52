"""Find the faces in an ordinary photo, and put CelebA's framing around each."""

import cmath
import math
import threading
from functools import cache

import cv2
import numpy as np
import torch
from PIL import Image

from . import aligner
from .frames import Frame

FRAME = (178, 218)
SQUARE = 148 / 178  # the side of the centre square that the aligner knows, over the frame's width
# Where the cascade puts a face in that square, in half sides: the medians over CelebA's images.
BOX_DROP, BOX_HALF = 16 / 74, 52.5 / 74
SEARCH_PIXELS = 260_000  # the search is slow, so it runs on a small copy
SEARCH_SIDE = 160  # but not on a smaller one than this
EYES_APART, EYES_DROP = 38.5, 2.5  # in the frame's pixels: from one eye to the other, and from its centre down to them
CLOSEST_EYES = 4  # pixels
WINDOW = 20  # the smallest face that the cascade knows
TILTS = (0, -24, 24)  # degrees; it sees about 12 to either side of each
VOTES = 2  # overlapping hits that are worth the aligner's look
MOST = 64  # boxes that it looks at, the largest first
_SEARCHING = threading.Lock()  # the cascade keeps the picture that it is working on


def find(photo: Image.Image) -> list[Frame]:
    """CelebA's frame around each face, the largest first. A frame may reach past the photo's edges."""
    grey = photo.convert("L")
    squares = sorted(_boxes(grey), key=lambda square: -square.width)[:MOST]
    for _ in range(2):  # the second time, nothing is left of where the box happened to lie
        squares = _distinct(_aligned(grey, squares))
    frames = [Frame(each.centre, each.across / SQUARE, FRAME[1] / FRAME[0]) for each in squares]
    whole = Frame.of_box(0, 0, *photo.size)
    return [whole if _is_whole(frame, whole) else frame for frame in sorted(frames, key=lambda frame: -frame.width)]


def around_eyes(left: complex, right: complex) -> Frame:
    """CelebA's frame around the face that has these eyes."""
    pixel = (right - left) / EYES_APART
    return Frame((left + right) / 2 - 1j * EYES_DROP * pixel, pixel * FRAME[0] / 2, FRAME[1] / FRAME[0])


def cut(photo: Image.Image, frame: Frame) -> Image.Image:
    return photo if frame == Frame.of_box(0, 0, *photo.size) else frame.cut(photo, 3 * FRAME[0])


@cache
def _cascade() -> cv2.CascadeClassifier:
    return cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_frontalface_alt2.xml")  # type: ignore[attr-defined]


def _boxes(grey: Image.Image) -> list[Frame]:
    scale = min(max(0.5, SEARCH_SIDE / max(grey.size)), (SEARCH_PIXELS / (grey.width * grey.height)) ** 0.5)
    size = max(1, round(grey.width * scale)), max(1, round(grey.height * scale))
    small = grey.resize(size, Image.Resampling.BILINEAR, reducing_gap=2)
    side, found = min(small.size), []
    # Turned, a long strip would fill a vast square.
    for tilt in () if side < WINDOW else TILTS if max(small.size) < 5 * side else TILTS[:1]:
        turned = small.rotate(tilt, Image.Resampling.BILINEAR, expand=True)
        back = cmath.rect(1 / scale, math.radians(tilt))
        with _SEARCHING:
            boxes = _cascade().detectMultiScale(np.asarray(turned), 1.15, VOTES, minSize=(WINDOW, WINDOW))
        for left, top, width, _ in np.reshape(boxes, (-1, 4)).tolist():
            half = width / 2
            middle = complex(left + half, top + half) - complex(*turned.size) / 2
            across = back * half / BOX_HALF
            found.append(Frame(complex(*grey.size) / 2 + back * middle - 1j * BOX_DROP * across, across))
    return found


def _aligned(grey: Image.Image, squares: list[Frame]) -> list[Frame]:
    """Those that hold a face, moved onto it."""
    if not squares:
        return []
    around = [Frame(each.centre, 2 * each.across) for each in squares]
    patches = torch.tensor(np.stack([np.asarray(each.cut(grey, 4 * aligner.SIDE)) for each in around]))[:, None] / 255
    found = zip(around, *(each.tolist() for each in aligner.settle(patches, 0.5)), strict=True)
    return [Frame(at.centre + at.across * centre, at.across * across) for at, centre, across, face in found if face]


def _distinct(squares: list[Frame]) -> list[Frame]:
    kept: list[Frame] = []
    for square in squares:
        if all(abs(square.centre - other.centre) > max(square.width, other.width) / 4 for other in kept):
            kept.append(square)
    return kept


def _is_whole(frame: Frame, whole: Frame) -> bool:
    """Whether the photo already has the framing. CelebA's own alignment is then the better one, so it stays."""
    astray = max(abs(one - other) for one, other in zip(frame.corners, whole.corners, strict=True))
    return abs(frame.tall - whole.tall) < 0.015 and astray < 0.15 * whole.width

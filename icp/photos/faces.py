"""Find the faces in an ordinary photo, and put CelebA's framing around each."""

import cmath
import math
import threading
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
import torch
from PIL import Image, ImageOps

from . import aligner
from .frames import Frame

FRAME = (178, 218)
SQUARE = 148 / 178  # the side of the centre square that the aligner knows, over the frame's width
# Where the cascade puts a face in that square, in half sides: the medians over CelebA's images.
BOX_DROP, BOX_HALF = 16 / 74, 52.5 / 74
SEARCH_SIDE = 160  # the search is slow, so it runs on a small copy, but not on a smaller one than this
SMALL = 45  # pixels of that copy, along the side of a face's square
EYES_APART, EYES_DROP = 38.5, 2.5  # in the frame's pixels: from one eye to the other, and from its centre down to them
CLOSEST_EYES = 4  # pixels
WINDOW = 20  # the smallest face that the cascade knows
MOST = 64  # boxes that it looks at, the largest first
_SEARCHING = threading.Lock()  # the cascade keeps the picture that it is working on


class Search(NamedTuple):
    """On a copy of at most `pixels`, with a `border` of this share around it, for boxes up to `largest` pixels."""

    pixels: int = 260_000
    tilts: tuple[int, ...] = (0, -24, 24)  # degrees; the cascade sees about 12 to either side of each
    border: float = 0.0
    largest: int = 0
    votes: int = 2  # overlapping hits that are worth the aligner's look
    cascade: str = "frontalface_alt2"
    mirror: bool = False

    def scale(self, photo: Image.Image) -> float:
        return min(max(0.5, SEARCH_SIDE / max(photo.size)), (self.pixels / (photo.width * photo.height)) ** 0.5)


FINE = Search(1_500_000, (0,), largest=56)
# If no face is found: one that fills the photo, one that is turned away, and one that lies on its side or its head.
FURTHER = (
    Search(20_000, border=0.4, votes=1),
    *(Search(60_000, (0,), 0.1, votes=1, cascade="profileface", mirror=each) for each in (False, True)),
    Search(130_000, (90, -90, 180, 55, -55), 0.1),
)


def find(photo: Image.Image, is_face: Callable[[Frame], bool] | None = None) -> list[Frame]:
    """CelebA's frame around each face, the largest first. A frame may reach past the photo's edges.

    `is_face` gives a second opinion on a face's square. With one, it can afford to look in more ways.
    """
    grey = photo.convert("L")

    def look(search: Search) -> list[Frame]:
        squares = sorted(_boxes(grey, search), key=lambda square: -square.width)[:MOST]
        for _ in range(2):  # the second time, nothing is left of where the box happened to lie
            squares = _distinct(_aligned(grey, squares, aligner.LENIENT if is_face else aligner.STRICT))
        return list(filter(is_face, squares))

    squares = look(Search())
    # A face near the smallest that this finds may have smaller neighbours.
    if min((each.width for each in squares), default=0) * Search().scale(grey) < SMALL:
        squares = _distinct(squares + look(FINE))
    for search in FURTHER if is_face else ():
        squares = squares or look(search)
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
def _cascade(name: str) -> cv2.CascadeClassifier:
    return cv2.CascadeClassifier(cv2.data.haarcascades + f"haarcascade_{name}.xml")  # type: ignore[attr-defined]


def _boxes(grey: Image.Image, search: Search) -> list[Frame]:
    scale = search.scale(grey)
    if search is FINE and scale < 1.2 * Search().scale(grey):
        return []
    size = max(1, round(grey.width * scale)), max(1, round(grey.height * scale))
    if min(size) < WINDOW:
        return []
    small = np.asarray(grey.resize(size, Image.Resampling.BILINEAR, reducing_gap=2))
    padded, found = Image.fromarray(np.pad(small, round(search.border * min(size)), "edge")), []
    limits = {"minSize": (WINDOW, WINDOW), "maxSize": (search.largest, search.largest)}
    # Turned, a long strip would fill a vast square.
    for tilt in search.tilts if max(size) < 5 * min(size) else search.tilts[:1]:
        turned = padded.rotate(tilt, Image.Resampling.BILINEAR, expand=True)
        seen = np.asarray(ImageOps.mirror(turned) if search.mirror else turned)
        back = cmath.rect(1 / scale, math.radians(tilt))
        with _SEARCHING:
            boxes = _cascade(search.cascade).detectMultiScale(seen, 1.15, search.votes, **limits)  # type: ignore[call-overload]
        for left, top, width, _ in np.reshape(boxes, (-1, 4)).tolist():
            half = width / 2
            middle = complex(left + half, top + half) - complex(*turned.size) / 2
            if search.mirror:
                middle = -middle.conjugate()
            across = back * half / BOX_HALF
            found.append(Frame(complex(*grey.size) / 2 + back * middle - 1j * BOX_DROP * across, across))
    return found


def _aligned(grey: Image.Image, squares: list[Frame], bar: aligner.Bar) -> list[Frame]:
    """Those that hold a face, moved onto it."""
    if not squares:
        return []
    around = [Frame(each.centre, 2 * each.across) for each in squares]
    patches = torch.tensor(np.stack([np.asarray(each.cut(grey, 4 * aligner.SIDE)) for each in around]))[:, None] / 255
    found = zip(around, *(each.tolist() for each in aligner.settle(patches, 0.5, bar)), strict=True)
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

"""Putting an edit back into the photo that it was cut from, at the photo's own size.

A photo is the model's drawing of it, plus what the model missed. The result is the edited drawing, plus as much of
what was missed as still belongs there. All is decided at the model's size, and then applied to the photo's pixels.
Pictures here are H×W×C or H×W arrays of float32 in [0, 1].
"""

import cv2
import numpy as np
from PIL import Image

from . import borders
from .frames import Frame

UNSEEN = 1.5 / 255  # a smaller change is none
LOST = 0.014  # where an edit takes edges of this contrast from the drawing, a third of the photo's detail is left
SHARE = 0.12  # among strong edges, it must also take this share of them
ZOOM = 4  # the photo's detail is measured down to this many times the model's resolution
CELL = 8  # of the model's pixels: the side of the patch whose grain is borrowed
GAINS = (0.7, 1.5)  # how far the photo's detail weakens or strengthens with the brightness
STRIP = 2**20  # pixels at a time, so that a large photo needs little more memory than itself


def put_back(photo: Image.Image, frame: Frame, before: np.ndarray, after: np.ndarray) -> None:
    """Change an RGB `photo` in place. `before` and `after` are the model's grey or RGB drawings of `frame`."""
    side = len(before)
    fine = _cut(photo, frame, ZOOM * side)
    seen = _resized(fine, side)
    before, after = _in_colours_of(seen, before, after)
    change = after - before
    visible = _blur(np.abs(change).max(2) / UNSEEN - 1, 1).clip(0, 1)
    if not visible.any():
        return

    roughness = _roughness(fine, side)
    calm_spot, usual = _calm_spot(roughness)
    gain = np.sqrt((_blur(_grey(after), 1) + 0.05) / (_blur(_grey(before), 1) + 0.05)).clip(*GAINS)
    kept = _still(before, after)
    # Plain grain outlines nothing, so it stays even where edges went.
    own = np.maximum(kept, np.exp(-np.square((_widened(roughness, 1) / usual - 1.3).clip(0))))
    target = after + (kept * gain)[..., None] * (seen - before)
    colour = target - (own * gain)[..., None] * seen
    maps = np.dstack([colour, own * gain - 1, np.sqrt(1 - own**2)]) * visible[..., None]

    if frame.covers(*photo.size):
        _apply(photo, frame, maps, _grain(photo, frame, calm_spot, side))
    else:
        wider = Frame(frame.centre, frame.across * (1 + 2 * borders.margin(side) / side), frame.tall)
        around = _cut(photo, wider, side + 2 * borders.margin(side))
        _apply(photo, wider, borders.continued(maps, change, around), _grain(photo, frame, calm_spot, side))


def _in_colours_of(seen: np.ndarray, *drawings: np.ndarray) -> list[np.ndarray]:
    """With three channels. A grey model leaves the photo its colours, and a black-and-white photo gets none."""
    grey = _grey(seen)[..., None]
    tones = np.linalg.lstsq(_powers(grey).reshape(-1, 3), (seen - grey).reshape(-1, 3), rcond=1e-4)[0]
    tint = _powers(grey) @ tones  # of a toned print, whose colour follows from its brightness alone
    if np.percentile(np.abs(seen - grey - tint), 99.9) < 0.02 and np.abs(tint).max() < 0.15:
        return [each + _powers(each) @ tones for each in (_grey(drawing)[..., None] for drawing in drawings)]
    return [each if each.shape[2] == 3 else each + seen - grey for each in drawings]


def _still(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """1 where the drawing's edges stayed, in whatever colour, and 0 where they went: the photo's would be a ghost."""
    old, new = (_grey(each) - _blur(_grey(each), 2) for each in (before, after))
    old_power, new_power, shared = (_blur(each, 1.5) for each in (old * old, new * new, old * new))
    scale = (shared / (new_power + 1e-6)).clip(0, 2)
    lost = (old_power - 2 * scale * shared + scale**2 * new_power).clip(0)
    contrast = ((shared + 4 * LOST**2) / (old_power + 4 * LOST**2)).clip(0, 1)  # an edge that stayed may have paled
    return contrast * np.exp(-np.square(_blur(_widened(lost / (LOST**2 + SHARE * old_power), 1), 1)))


def _roughness(fine: np.ndarray, side: int) -> np.ndarray:
    """side×side: the strength of what is too fine for the model."""
    grey = _grey(fine)
    return np.sqrt(_resized(np.square(grey - _blur(grey, ZOOM / 2)), side)) + 0.002


def _calm_spot(roughness: np.ndarray) -> tuple[complex, float]:
    """A place in the frame with grain but no edge, such as a cheek, and the roughness there."""
    side = len(roughness)
    middle = _widened(roughness, CELL // 2)[side // 4 : -side // 4, side // 4 : -side // 4]
    row, column = np.unravel_index(np.argsort(middle, None)[middle.size // 10], middle.shape)
    return complex(column + side // 4, row + side // 4) * 2 / side - (1 + 1j), float(middle[row, column])


def _grain(photo: Image.Image, frame: Frame, spot: complex, side: int) -> np.ndarray:
    """A tile of the photo's own grain, in levels of 255, to stand in for detail that had to go."""
    patch = Frame(frame.centre + frame.across * complex(spot.real, spot.imag * frame.tall), frame.across * CELL / side)
    grey = np.asarray(photo.crop(patch.bounds(*photo.size)).convert("L"), np.float32)
    grain = grey - _blur(grey, frame.width / side / 2)
    return np.pad(grain, [(0, length) for length in grain.shape], "symmetric")


def _apply(photo: Image.Image, frame: Frame, maps: np.ndarray, grain: np.ndarray) -> None:
    """`maps` is H×W×5 over `frame`. A pixel gets its colour, its gain times itself, and its share of `grain`."""
    # A cubic enlargement here, and a linear one to the photo, look like one cubic warp and are faster.
    side = max(2, min(round(frame.width), ZOOM * len(maps)))
    maps = _resized(maps, side)
    x, y, width, height = cv2.boundingRect(_widened(np.asarray(maps.any(2), np.uint8), 2))
    if not width:
        return
    square = Frame.of_box(x, y * frame.tall, x + width, (y + height) * frame.tall)
    left, top, right, bottom = frame.part(square, (side, side * frame.tall)).bounds(*photo.size)
    colours, shares = np.ascontiguousarray(maps[..., :3] * 255), np.ascontiguousarray(maps[..., 3:])
    flags, rows = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, max(1, STRIP // (right - left))
    for start in range(top, bottom, rows):
        box = left, start, right, min(start + rows, bottom)
        pixels, matrix = np.asarray(photo.crop(box), np.float32), frame.matrix(complex(left, start), side)
        colour, share = (
            cv2.warpAffine(each, matrix, pixels.shape[1::-1], None, flags, cv2.BORDER_REPLICATE)
            for each in (colours, shares)
        )
        tiled = grain.take(range(start, box[3]), 0, mode="wrap").take(range(left, right), 1, mode="wrap")
        pixels = pixels * (1 + share[..., :1]) + colour
        pixels += (share[..., 1] * tiled + 0.5)[..., None]
        photo.paste(Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), box)


def _cut(photo: Image.Image, frame: Frame, side: int) -> np.ndarray:
    return np.asarray(frame.cut(photo, side, side), np.float32) / 255


def _grey(picture: np.ndarray) -> np.ndarray:
    return picture[..., 0] if picture.shape[2] == 1 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)


def _powers(grey: np.ndarray) -> np.ndarray:
    return grey ** np.arange(3, dtype=np.float32)


def _blur(picture: np.ndarray, spread: float) -> np.ndarray:
    return cv2.GaussianBlur(picture, (0, 0), spread)


def _widened(picture: np.ndarray, reach: int) -> np.ndarray:
    return cv2.dilate(picture, np.ones((2 * reach + 1,) * 2, np.uint8))


def _resized(picture: np.ndarray, side: int) -> np.ndarray:
    kind = cv2.INTER_AREA if side < len(picture) else cv2.INTER_CUBIC
    return cv2.merge([cv2.resize(each, (side, side), interpolation=kind) for each in cv2.split(picture)])

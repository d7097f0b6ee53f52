"""A picture's own mask of a surface, such as its hair: read by the reader, and refined on the picture's pixels."""

from typing import NamedTuple

import cv2
import numpy as np
from torch.nn import functional as F

from ..base import filters
from ..prior.retoucher import Retoucher
from .scene import UNIT, Scene, to_array, to_tensor

ANOTHER = 0.37  # steady parts elsewhere are another subject's, if this share of their kinds is there
REACH = 14  # of a mask's pixels: how far from the subject's steady parts its surface may begin
STEADY = 3.0  # logits against a surface where a steady part, such as an eye, is seen
DEFOCUSED = 7.0  # the same where the picture is far softer than the surface beside the subject
SOFT = (0.25, 0.55)  # the shares of that one's detail, between which a place is out of focus or in it
FURTHER = 1.0  # the weight of colour beside the reader's logits, outside the square
AXES = np.array(
    [[0.33, 1.5, 0], [0.33, -1.5, 1.5], [0.33, 0, -1.5]], np.float32
)  # brightness, and two that magnify hue
UNLIKE = 0.17  # along those axes: the distance from which two pieces are not of one surface
NEAR = 4  # cells: how far around a pixel the colours of both sides of an edge are taken


class Matte(NamedTuple):
    """Each pixel is `alpha` of the surface, whose own colour there is `colour`. `solid` is 1 well inside it."""

    alpha: np.ndarray
    colour: np.ndarray
    solid: np.ndarray


def coarse_mask(retoucher: Retoucher, scene: Scene, surface: int) -> np.ndarray:
    """One number for each 2×2 cells of the scene: the chance that it shows this surface, of the square's subject."""
    picture = filters.scaled(scene.pixels, len(scene.pixels) // scene.zoom)
    reading = retoucher.reader(to_tensor(picture))
    logits = reading.surfaces[0, surface].numpy()
    steady = to_array(F.interpolate(reading.parts, logits.shape, mode="bilinear")[0].softmax(0)[retoucher.steady])
    own, others = _subjects(steady, scene.margin // 2)
    logits = logits - STEADY * steady.sum(2) ** 2
    logits = logits - DEFOCUSED * out_of_focus(scene, _sigmoid(logits), _distance_to(_raised(own)))
    nearer = filters.ramp(_distance_to(others) - _distance_to(own), -2, 2) if others.any() else np.ones_like(logits)
    colours = np.sqrt(filters.scaled(picture, len(logits)).clip(0)) @ AXES
    mask = attached(nearer * _sigmoid(logits), own, colours)
    if not scene.margin or not (mask > 0.9).any():
        return mask

    # The reader learned from the square alone, so further out the picture's own colours have more say.
    middle = (len(mask) - 1) / 2
    rows, columns = np.abs(np.indices(mask.shape, np.float32) - middle) / (UNIT / 4)
    outside = filters.ramp(np.maximum(rows, columns), 0.55, 1.1)
    odds = _by_colour(colours, mask, outside)
    logits = logits + outside * FURTHER * odds
    return attached(nearer * _sigmoid(logits), own, colours)


def attached(mask: np.ndarray, subject: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """The pieces of a mask that lie near the subject, or a little further above it. A thin bridge joins nothing.

    A piece whose `colours` are unlike those of the nearest one is a neighbour's.
    """
    cores = filters.eroded(mask, 1) > 0.5
    _, pieces = cv2.connectedComponents(cores.view(np.uint8), connectivity=4)
    nearness = (REACH - _distance_to(_raised(subject))).clip(0) * cores
    claims = np.bincount(pieces.ravel(), nearness.ravel() ** 2)
    sums = np.stack([np.bincount(pieces.ravel(), each.ravel()) for each in cv2.split(colours)], 1)
    means = sums / np.bincount(pieces.ravel()).clip(1)[:, None]
    alike = np.linalg.norm(means - means[claims.argmax()], axis=1) < UNLIKE
    own = ((claims > 0) & alike)[pieces]
    return mask * filters.ramp(_distance_to(cores & ~own) - _distance_to(own), -1, 1) * (_distance_to(own) < REACH)


def _raised(subject: np.ndarray) -> np.ndarray:
    """The subject's steady parts, and what lies within `REACH` above them."""
    return cv2.dilate(subject.view(np.uint8), np.ones((REACH, 1), np.uint8), anchor=(0, 0)).view(bool)


def _subjects(steady: np.ndarray, margin: int) -> tuple[np.ndarray, np.ndarray]:
    """From H×W×K steady parts: where the square's subject lies, and where any others do."""
    square = np.pad(np.ones((len(steady) - 2 * margin,) * 2, bool), margin)
    count, subjects = cv2.connectedComponents((steady.sum(2) > 0.6).view(np.uint8))
    central = np.bincount(subjects[square], minlength=count)[1:]
    if not central.any():
        return square, np.zeros_like(square)
    number = 1 + central.argmax()
    kinds = sum(np.bincount(subjects[part > 0.5], minlength=count) > 2 for part in np.moveaxis(steady, 2, 0))
    is_subject = (kinds >= ANOTHER * steady.shape[2]) & (np.arange(count) > 0)
    return subjects == number, is_subject[subjects] & (subjects != number)


def out_of_focus(scene: Scene, mask: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """From 0 to 1, like the `mask`. At the reader's size, a blurred field has the streaks and colours of fair hair.

    Only a large photo can tell, and not in its shadows. What lies close to the subject is never doubted.
    """
    near = (mask > 0.9) & (distance < REACH)
    if scene.zoom == 1 or not near.any():
        return np.zeros_like(mask)
    shade = filters.grey(scene.pixels)
    detail = filters.scaled(np.abs(shade - filters.blurred(shade, 0.5 * scene.zoom)), len(mask))
    brightness = filters.scaled(shade, len(mask))
    detail = filters.blurred(detail / (brightness + 0.1), 1.5)
    soft = 1 - filters.ramp(detail / (np.median(detail[near]) + 1e-6), *SOFT)
    return soft * filters.ramp(brightness, 0.2, 0.35) * filters.ramp(distance, REACH / 2, REACH)


def _by_colour(colours: np.ndarray, mask: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """The log odds for the surface, from how near each colour is to those that surely are of it, and surely are not."""
    samples = [colours[sure] for sure in (mask > 0.85 + 0.08 * outside, (mask < 0.03) & (outside < 1))]
    densities = []
    for each in samples:
        each = each[:: 1 + len(each) // 150]
        distances = np.square(colours).sum(2)[..., None] + np.square(each).sum(1) - 2 * colours @ each.T
        densities.append(np.exp(-distances.clip(max=1) / 0.004).sum(2) / max(1, len(each)) + 1e-3)
    return filters.blurred(np.log(densities[0] / densities[1]).clip(-3, 3), 1)


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(logits / 2)) / 2


def _distance_to(places: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform((~places).view(np.uint8), cv2.DIST_L2, 3)


def matte(pixels: np.ndarray, coarse: np.ndarray, zoom: int) -> Matte:
    """Near the mask's edge, a pixel is a mix of the colours on both sides, and its own colour says how much of each.

    Where both sides look alike, the reader's mask stands.
    """
    side, small = len(pixels), filters.scaled(pixels, len(coarse))
    inside = filters.eroded(filters.ramp(coarse, 0.55, 0.9), 1)
    outside = filters.eroded(filters.ramp(1 - coarse, 0.7, 0.95), 1)
    front, back = (filters.local_mean(small, each, NEAR / 2) for each in (inside, outside))
    apart = np.square(front - back).sum(2)
    unrest = filters.local_mean(np.square(small - back).sum(2), outside, NEAR / 2)
    trust = apart / (apart + 2 * unrest + 0.01)
    direction = (front - back) / (apart[..., None] + 1e-4)

    maps = coarse, inside, outside, trust, (direction * back).sum(2)
    *shares, level = (filters.scaled(filters.blurred(each, 0.6), side) for each in maps)
    rough, solid, clear, trust = (each.clip(0, 1) for each in shares)
    mixed = cv2.transform(filters.scaled(direction, side) * pixels, np.ones((1, 3))) - level
    read = filters.ramp(rough, 0.25, 0.75)
    by_colour = ((mixed - 0.1) / 0.8).clip(0, 1) * filters.ramp(rough, 0.02, 0.25)
    alpha = np.maximum(solid, (1 - clear) * (read + trust * (by_colour - read)))
    colour = pixels + (1 - alpha)[..., None] * filters.scaled(front - back, side)
    return Matte(alpha, colour.clip(0, 1), solid)

"""A mouth that opens and closes, on drawn faces whose answers are known."""

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw

from icp.base.filters import warped
from icp.photos import closing, opening
from icp.photos.frames import Frame
from icp.photos.scene import Scene
from icp.prior import gaps, insides
from icp.prior.lenses import find_lens
from icp.prior.seams import find_seam

SKIN, LIPS, TEETH, DARK = (205, 160, 135), (170, 80, 85), (235, 232, 225), (60, 25, 25)


def mouth(opening, shift=0, side=128, lips=LIPS, seam=False):
    image, unit = Image.new("RGB", (side, side), SKIN), side / 128
    draw, row = ImageDraw.Draw(image), 102 + shift
    for half_width, half_height, colour in ((20, opening + 4, lips), (16, opening, TEETH))[: 1 + bool(opening)]:
        box = 64 - half_width, row - half_height, 64 + half_width, row + half_height
        draw.ellipse([unit * each for each in box], colour)
    if seam:
        draw.rectangle([unit * 44, unit * row, unit * 84 - 1, unit * (row + 1) - 1], DARK)
    return image


def scene_of(image):
    return Scene.around(image, Frame.of_box(0, 0, *image.size))


def area_of(picture, colour):
    return (abs(255 * picture - colour).max(2) < 25).sum()


def tensors(images):
    return torch.tensor(np.stack(images)).permute(0, 3, 1, 2)


@pytest.fixture(scope="module")
def gap():
    opened, shut = (np.stack([mouth(opening, shift) for shift in range(-2, 3)]) for opening in (4, 0))
    return gaps.find_gap(opened, shut, np.ones((128, 128), np.float32))


def test_a_gap_is_learned_from_its_colours_and_closed_by_moving_its_sides(gap):
    odds, place, area = gap
    assert area == pytest.approx(np.pi * 16.5 * 4.5, rel=0.15)
    wide, shut = (scene_of(mouth(opening, side=256)) for opening in (3, 0))
    flow, _ = closing.closed(wide, find_lens(wide.square, odds, place))
    result = warped(wide.square, flow)
    assert area_of(result, TEETH) < 0.1 * area_of(wide.square, TEETH)
    assert area_of(result, LIPS) > 0.6 * area_of(wide.square, LIPS)
    assert not flow[:150].any()
    assert find_lens(shut.square, odds, place) is None


@pytest.mark.parametrize("shift", [-3, 0, 2])
def test_a_seam_is_found_where_it_was_drawn(gap, shift):
    seam = find_seam(scene_of(mouth(0, shift, 256, seam=True)).square, gap[1])
    assert (seam.left, seam.right) == pytest.approx((44, 84), abs=1.5)
    assert seam.row(np.array([52, 64, 76])) == pytest.approx(102.5 + shift, abs=0.6)


def test_an_opened_gap_shows_its_inside_between_the_photos_own_sides(gap):
    inside = np.empty((3, 129, 128), np.float32)
    inside[:, :-1] = np.array(TEETH)[:, None, None] / 255
    inside[:, -1] = np.array(SKIN)[:, None] / 255
    shut, blank = scene_of(mouth(0, side=256, seam=True)), scene_of(Image.new("RGB", (256, 256), SKIN))
    nothing = shut.retouch(shut.square, np.ones((256, 256), np.float32))
    result = shut.retouched(opening.opened(shut, nothing, gap[1], inside, 0)).square
    white = result.min(2) > 0.7
    assert white[:, 128].sum() / 2 == pytest.approx(opening.HEIGHT * 40, abs=1.5)
    assert not white[:, :86].any() and not white[:, 170:].any()
    assert area_of(result, LIPS) > 0.7 * area_of(shut.square, LIPS)
    assert np.array_equal(result[:160], shut.square[:160])
    assert opening.opened(blank, nothing, gap[1], inside, 0) is None


def test_the_inside_keeps_lines_that_a_plain_mean_would_lose(gap):
    images = []
    for offset in (-1, 0, 1, 0, -1, 1):
        image = mouth(4)
        for column in (56, 64, 72):
            ImageDraw.Draw(image).line([column + offset, 100, column + offset, 104], (200, 197, 190))
        images.append(image)
    found = insides.find_inside(tensors(images), *gap[:2], 6, lambda each: each)
    across = 255 * found[0, 64, 20:-20]
    plain = np.stack(images).mean(0)[102, 52:77, 0]
    assert across.max() - across.min() > 1.5 * np.ptp(plain)
    assert 255 * found[:, -1, 0].numpy() == pytest.approx(SKIN, abs=4)
    assert insides.find_inside(tensors([mouth(0)] * 6), *gap[:2], 6, lambda each: each) is None


def test_pale_sides_get_their_usual_colour_back_and_darker_ones_keep_their_own(gap):
    sides = insides.find_sides(tensors([mouth(0, seam=True)]), gap[1], 1, lambda each: each).numpy()
    usual = np.float32(SKIN) / 255
    pale, dark = (scene_of(mouth(0, 0, 256, lips, True)).square for lips in (SKIN, (120, 30, 40)))
    restored = 255 * (pale * closing.relaxed(pale, gap[1], usual, sides))[209, 128]
    assert restored == pytest.approx(LIPS, abs=25)
    assert closing.relaxed(dark, gap[1], usual, sides)[209, 128] == pytest.approx(1, abs=0.03)

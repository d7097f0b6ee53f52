"""What is added to a photo shares its light, and is as sharp as it is."""

import numpy as np
import pytest
from icp_app.photos.examples import photo
from PIL import Image, ImageFilter

import icp
from icp.base.filters import blurred, grey, scaled
from icp.photos import light
from icp.photos.frames import Frame
from icp.photos.scene import Scene
from icp.photos.sharpener import sharpened

USUAL = np.float32([0.8, 0.6, 0.5])
GREY = np.full((1, 3), 0.5, np.float32)


def face(skin, lamp=(1, 1, 1), black=0.0):
    """Skin with the whites of its eyes, before a black wall."""
    pixels = np.full((128, 128, 3), black)
    pixels[20:, 30:98] = skin
    pixels[62:66, 46:82] = 0.9 * (USUAL / USUAL.max()) ** 0.5
    return Scene.around(Image.fromarray(np.uint8(255 * pixels * lamp)), Frame.of_box(0, 0, 128, 128))


@pytest.fixture(scope="module")
def hopper():
    opened = icp.Photo(photo("Grace Hopper").picture, icp.load("bundled:celeba"))
    return opened.view(0).frame.cut(opened.picture, 256)


def test_warm_light_tints_a_new_colour_and_dark_skin_does_not():
    warm, dark = (
        light.in_own_light(each, GREY, USUAL)[0] for each in (face(USUAL, (1, 0.85, 0.6)), face([0.45, 0.25, 0.15]))
    )
    assert warm[2] / warm[0] == pytest.approx(0.6**light.TINTED, abs=0.04)
    assert dark[2] / dark[0] == pytest.approx(1, abs=0.03)


def test_a_new_colour_is_no_blacker_than_a_faded_photos_own_black():
    rich, faded = (light.in_own_light(face(USUAL, black=each), GREY / 50, USUAL) for each in (0, 0.08))
    assert rich.max() < 0.02 and 0.075 < faded.min() < 0.1


def test_new_detail_is_softened_only_for_a_soft_photo(hopper):
    noise = np.random.default_rng(0).standard_normal((256, 256), np.float32)
    sharp, soft = (
        Scene.around(each, Frame.of_box(0, 0, 256, 256))
        for each in (hopper, hopper.filter(ImageFilter.GaussianBlur(2)))
    )
    assert np.array_equal(light.in_focus(sharp, noise), noise)
    assert light.in_focus(soft, noise).std() < 0.5


def test_the_sharpener_brings_back_what_a_soft_copy_of_an_unseen_face_lost(hopper):
    real = np.asarray(hopper, np.float32) / 255
    small = blurred(scaled(real, 128), 0.6)
    wanted = np.zeros((256, 256), np.float32)
    wanted[110:230, 80:176] = 1
    plain, result = scaled(small, 256), sharpened(small, wanted)
    lost, added = (grey(each - plain)[wanted > 0] for each in (real, result))
    assert (lost - added).std() < 0.8 * lost.std()
    assert np.array_equal(result[:90], plain[:90])

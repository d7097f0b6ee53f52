"""A shift of the code, on a photo with detail that the drawings lack."""

import numpy as np
import pytest
from PIL import Image

from icp.photos import shifting
from icp.photos.frames import Frame
from icp.photos.scene import Scene

SIDE = 256
WAY = np.linspace(0, 1, shifting.STEPS + 1)


def disc(side, x=0.5, shade=0.7, spot=0.0, stripes=0.0):
    """side×side×3: a disc on a dark ground, with a dark `spot` in its middle, and `stripes` that move with it."""
    down, across = (np.indices((side, side)) + 0.5) / side
    distance = np.hypot(across - x, down - 0.5)
    inside = ((0.25 - distance) / 0.03 + 0.5).clip(0, 1)
    colour = shade * (1 + stripes * np.sin(150 * (across - x))) * np.where(distance < 0.05, 1 - spot, 1)
    return np.repeat((0.2 + inside * (colour - 0.2))[..., None], 3, 2).astype(np.float32)


def shift(drawings, photo):
    picture = Image.fromarray((255 * photo).round().astype(np.uint8))
    scene = Scene.around(picture, Frame.of_box(0, 0, SIDE, SIDE))
    shifting.shifted(scene, drawings).apply(picture, scene)
    return np.asarray(picture) / 255


def test_what_moves_in_the_drawings_takes_the_photos_detail_along():
    found = shift([disc(64, x=0.45 + 0.06 * share) for share in WAY], disc(SIDE, x=0.45, stripes=0.15))
    wanted = disc(SIDE, x=0.51, stripes=0.15)
    middle = np.s_[100:156, 100:156]
    assert np.abs(found - wanted).mean() < 0.02
    assert np.corrcoef(found[middle].ravel(), wanted[middle].ravel())[0, 1] > 0.7
    assert found[middle].std() == pytest.approx(wanted[middle].std(), rel=0.15)


@pytest.mark.parametrize("channels", [1, 3])
def test_new_light_keeps_the_detail_and_only_what_is_new_is_drawn(channels):
    photo = disc(SIDE, stripes=0.15)
    found = shift([disc(64, shade=0.7 - 0.2 * share, spot=share)[..., :channels] for share in WAY], photo)
    kept = np.s_[78:88, 108:148]
    assert found[kept].mean() == pytest.approx(0.5, abs=0.05)
    assert np.corrcoef(found[kept].ravel(), photo[kept].ravel())[0, 1] > 0.95
    assert found[124:132, 124:132].max() < 0.1


def test_drawings_that_do_not_change_leave_the_photo_alone():
    photo = disc(SIDE, stripes=0.15)
    assert np.abs(shift([disc(64)] * len(WAY), photo) - photo).max() <= 1.5 / 255

import cmath
import io
import math
import zipfile

import numpy as np
import pytest
from app_fixtures import PORTRAITS, group_photo
from icp_app.photos import examples
from icp_app.photos.examples import photo
from PIL import Image

import icp
from icp.photos import faces
from icp.photos.frames import Frame


@pytest.fixture(scope="module")
def model():
    return icp.load("bundled:celeba")


@pytest.mark.parametrize(("scale", "tilt"), [(0.5, 0), (1, 25), (4, -15)])
def test_the_frame_follows_the_face_through_any_size_and_tilt(scale, tilt):
    picture = photo("Eileen Collins").picture
    (upright,) = faces.find(picture)
    assert upright.centre == pytest.approx(complex(*PORTRAITS["Eileen Collins"][0]), abs=4)
    frame, *_ = faces.find(picture.rotate(tilt, Image.Resampling.BICUBIC).resize((int(512 * scale),) * 2))
    turn = cmath.rect(scale, -math.radians(tilt))
    assert (frame.centre - scale * (256 + 256j)) / turn == pytest.approx(upright.centre - (256 + 256j), abs=3)
    assert frame.across / turn == pytest.approx(upright.across, rel=0.04)


@pytest.mark.parametrize("tilt", [0, 20])
def test_small_faces_in_a_group_are_found(tilt):
    picture, centres = group_photo(170, tilt)
    found = faces.find(picture)
    assert 14 <= len(found) == sum(any(abs(frame.centre - centre) < 15 for frame in found) for centre in centres)


@pytest.mark.parametrize("kind", ["on its side", "upside down", "filling the photo", "small in a large photo"])
def test_an_awkward_face_is_found(model, kind):
    picture, centre = photo("Grace Hopper").picture, complex(*PORTRAITS["Grace Hopper"][0])
    if kind == "filling the photo":
        picture, centre = picture.crop((185, 140, 345, 320)), centre - (185 + 140j)
    elif kind == "small in a large photo":
        ground = Image.new("RGB", (4000, 3000), "grey")
        ground.paste(picture.reduce(2), (3000, 500))
        picture, centre = ground, centre / 2 + (3000 + 500j)
    else:
        turn, middle = (90 if kind == "on its side" else 180), complex(*picture.size) / 2
        picture = picture.rotate(turn, expand=True)
        centre = complex(*picture.size) / 2 + (centre - middle) * cmath.rect(1, -math.radians(turn))
    (frame,) = icp.Photo(picture, model).faces
    assert abs(frame.centre - centre) < frame.width / 15


@pytest.mark.parametrize("name", PORTRAITS)
def test_a_jpeg_scores_as_its_png_does(model, name):
    scores = []
    for kind, quality in (("png", 0), ("jpeg", 90), ("jpeg", 75)):
        photo(name).picture.save(file := io.BytesIO(), kind, quality=quality)
        image = icp.Photo(file.getvalue(), model).view(0).image
        scores.append(icp.metrics.ssim(image, model.decode(model.encode(image)))[0])
    assert np.ptp(scores) <= 0.01


def test_a_picture_that_has_the_framing_is_left_as_it_is():
    picture = photo("Grace Hopper").picture
    framed = faces.cut(picture, faces.find(picture)[0]).resize(faces.FRAME)
    assert faces.cut(framed, faces.find(framed)[0]) is framed


def test_celeba_itself_is_left_as_it_is(real_data):
    with zipfile.ZipFile(real_data / "celeba/img_align_celeba.zip") as archive:
        names = [name for name in archive.namelist() if name.endswith(".jpg")][-16:]
        pictures = [icp.read_image(archive.read(name)) for name in names]
    assert sum(faces.find(each) == [Frame.of_box(0, 0, *each.size)] for each in pictures) >= 13


def test_a_frame_past_the_edge_repeats_the_edge():
    cut = faces.cut(Image.new("RGB", (100, 100), "red"), Frame.of_box(-40.5, -30, 137.5, 188))
    assert cut.size == (534, 654) and cut.getcolors() == [(534 * 654, (255, 0, 0))]


@pytest.mark.parametrize(
    ("name", "size"),
    [("A cup of coffee", (1, 1)), ("A cup of coffee", (20_000, 30)), *((name, None) for name in examples.THINGS)],
)
def test_a_picture_without_a_face_has_no_frame(model, name, size):
    picture = photo(name).picture.resize(size or photo(name).picture.size)
    assert icp.Photo(picture, model).faces == []

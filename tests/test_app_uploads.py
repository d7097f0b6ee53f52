import os
import zipfile

import numpy as np
import pytest
from icp_app.photos import faces, uploads
from icp_app.photos.examples import photo
from PIL import Image

import icp


@pytest.mark.parametrize("scale", [0.5, 1, 6])
def test_the_frame_lands_on_the_face_at_any_size(scale):
    picture = photo("Eileen Collins").picture.resize((int(512 * scale),) * 2)
    left, top, right, bottom = np.divide(faces.find_frame(picture), scale)
    assert (left + right) / 2 == pytest.approx(224, abs=8) and right - left == pytest.approx(165, abs=25)
    assert (bottom - top) / (right - left) == pytest.approx(218 / 178)


def test_a_picture_that_has_the_framing_is_left_as_it_is():
    picture = photo("Grace Hopper").picture
    framed = faces.cut(picture, faces.find_frame(picture)).resize(faces.FRAME)
    assert faces.cut(framed, faces.find_frame(framed)) is framed


def test_celeba_itself_is_left_as_it_is(real_data):
    with zipfile.ZipFile(real_data / "celeba/img_align_celeba.zip") as archive:
        names = [name for name in archive.namelist() if name.endswith(".jpg")][100:116]
        pictures = [icp.read_image(archive.read(name)) for name in names]
    assert sum(faces.find_frame(each) in (None, (0, 0, *each.size)) for each in pictures) >= 15


def test_a_frame_past_the_edge_repeats_the_edge():
    cut = faces.cut(Image.new("RGB", (100, 100), "red"), (-40.5, -30, 137.5, 188))
    assert cut.size == (534, 654) and cut.getcolors() == [(534 * 654, (255, 0, 0))]


@pytest.mark.parametrize("size", [(1, 1), (20_000, 30), (300, 300)])
def test_a_picture_without_a_face_has_no_frame(size):
    assert faces.find_frame(photo("A cup of coffee").picture.resize(size)) is None


def test_sweeping_removes_old_uploads_with_their_folders(tmp_path):
    for name in ("old", "new"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "photo.jpg").touch()
    (tmp_path / "abandoned").touch()
    for name in ("old", "abandoned"):
        os.utime(tmp_path / name, (0, 0))
    uploads.sweep(tmp_path)
    assert os.listdir(tmp_path) == ["new"]

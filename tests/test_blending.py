"""Putting an edit back, with drawings whose edits are known."""

import io
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw, ImageFilter
from PIL.ExifTags import GPS, IFD, Base
from portraits import P3, TO_P3, difference, encoded, grainy, portrait
from torchvision.transforms.functional import to_tensor

import icp
from icp.base.images import Preprocessing
from icp.photos import faces
from icp.photos.frames import Frame
from icp.photos.photo import View

SKIN, DARK, BLOND, WALL = (215, 170, 145), (50, 35, 25), (190, 160, 100), (90, 130, 180)
FRAME = Frame.of_box(256, 256, 768, 768)
BOX = (256, 256, 768, 768)


@pytest.fixture(scope="module")
def model():
    return icp.load("bundled:celeba")


def head(hair=DARK, glasses=False):
    """1024×1024. The hair runs out of the frame, at the top and at the bottom."""
    image = Image.new("RGB", (1024, 1024), WALL)
    draw = ImageDraw.Draw(image)
    draw.rounded_rectangle((310, 215, 714, 830), 60, hair)
    draw.ellipse((390, 360, 634, 730), SKIN)
    for left in (420, 525) * glasses:
        draw.ellipse((left, 470, left + 80, 530), outline=(40, 40, 40), width=3)
    return image


def drawn(image):
    """As a model would draw the frame: small, and soft."""
    return to_tensor(image.resize((128, 128), Image.Resampling.BOX, BOX).filter(ImageFilter.GaussianBlur(0.8)))


def edited(model, photo, before, after):
    before, after = drawn(before), drawn(after)
    return icp.Photo(photo, model).put_back([(View(before[None], FRAME), before, after)])


def grain(image, box):
    grey = image.convert("L")
    return (np.asarray(grey.crop(box), float) - np.asarray(grey.filter(ImageFilter.BoxBlur(2)).crop(box))).ravel()


def mean(image, box):
    return np.asarray(image.crop(box)).mean((0, 1))


def test_new_hair_colour_keeps_the_photos_strands_and_grain(model):
    photo, hair = head(), (325, 400, 375, 700)
    for x in range(326, 376, 5):
        ImageDraw.Draw(photo).line((x, 400, x, 700), (70, 55, 45))
    photo = grainy(photo)
    result = edited(model, photo, head(), head(BLOND))
    old, new = grain(photo, hair), grain(result, hair)
    assert np.corrcoef(old, new)[0, 1] > 0.98 and 1 <= new.std() / old.std() < 1.6
    assert mean(result, hair) == pytest.approx(BLOND, abs=10)


def test_hair_that_leaves_the_frame_takes_the_colour_without_a_seam_and_the_wall_does_not(model):
    photo = head()
    result = edited(model, photo, photo, head(BLOND))
    assert mean(result, (400, 225, 620, 256)) == pytest.approx(BLOND, abs=15)
    assert mean(result, (400, 768, 620, 810)) == pytest.approx(BLOND, abs=15)
    assert np.abs(np.diff(np.asarray(result, int)[235:810, 350], axis=0)).max() <= 3
    changed = difference(result, photo)
    assert not changed[:, :280].any() and not changed[:190].any() and not changed[860:].any()


def test_removed_glasses_leave_neither_a_ghost_nor_a_smooth_patch(model):
    photo, eyes = grainy(head(glasses=True)), (415, 465, 610, 535)
    result = edited(model, photo, head(glasses=True), head())
    rims = difference(head(glasses=True), head()) > 0
    assert np.asarray(result)[rims].mean(0) == pytest.approx(SKIN, abs=2)
    assert np.asarray(result)[rims, 1].std() == pytest.approx(5, rel=0.3)
    assert grain(result, eyes).std() == pytest.approx(grain(photo, (450, 580, 570, 660)).std(), rel=0.2)
    changed = difference(result, photo)
    changed[430:570, 380:645] = 0
    assert not changed.any()


@pytest.mark.parametrize("fit", ["crop", "pad", "stretch", "face"])
def test_an_edit_goes_back_to_where_the_model_saw_it(model, fit, monkeypatch):
    picture = portrait().rotate(15, center=(114, 114))
    if fit != "face":
        monkeypatch.setattr(model, "preprocessing", Preprocessing(128, fit=fit))
    photo = icp.Photo(picture, model)
    view = photo.view(0 if fit == "face" else None)
    before, after = view.image[0], view.image[0].clone()
    assert photo.put_back([(view, before, before)]).tobytes() == picture.tobytes()
    after[:, 44:60, 76:104] = torch.tensor([0.0, 1, 0])[:, None, None]
    result = photo.put_back([(view, before, after)])
    again = model.prepare(faces.cut(result, photo.faces[0]) if fit == "face" else result)[0]
    assert (again - after)[:, 46:58, 78:102].abs().max() < 0.06 and (again - after).abs().mean() < 0.005
    assert result.size == picture.size and difference(result, picture).astype(bool).mean() < 0.1


@pytest.mark.parametrize("size", [(300, 120), (1, 1), (3, 4000), (40, 40)])
@pytest.mark.parametrize("channels", [1, 3])
def test_an_edit_of_a_whole_picture_reaches_its_corners(size, channels):
    model = SimpleNamespace(preprocessing=Preprocessing(16, channels), prepare=lambda pixels: pixels[None] / 255)
    photo = icp.Photo(Image.new("RGB", size, (160, 60, 20)), model)
    view = photo.whole()
    result = photo.put_back([(view, view.image[0], view.image[0] + 0.2)])
    assert difference(result, Image.new("RGB", size, (211, 111, 71))).max() <= 1


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "sepia"])
def test_a_black_and_white_photo_gets_no_colour(model, mode):
    tone = np.array([12, 0, -18]) * (mode == "sepia")
    grey = head().convert("L")
    photo = Image.fromarray((np.asarray(grey)[..., None] + tone).astype(np.uint8)) if tone.any() else grey.convert(mode)
    result = edited(model, photo, photo.convert("RGB"), head(BLOND))
    colours = np.asarray(result.convert("RGB"), int)
    assert result.mode == photo.mode and np.abs(colours - colours[..., 1:2] - tone).max() <= 2 * tone.any()
    assert colours[500, 350, 1] == pytest.approx(162, abs=5)


def test_a_wide_gamut_photo_keeps_its_profile_and_its_colours_beyond_srgb(model, tmp_path):
    wide = encoded(head(), TO_P3)
    wide.paste((255, 0, 0), (490, 620, 530, 640))  # lips redder than any in sRGB
    wide.save(tmp_path / "in.png", icc_profile=P3)
    result = edited(model, tmp_path / "in.png", head(), head(BLOND))
    assert result.getpixel((510, 630)) == (255, 0, 0) and result.getpixel((0, 0)) == wide.getpixel((0, 0))
    for suffix in ("jpg", "png", "webp", "tif"):
        result.save(path := tmp_path / f"out.{suffix}")
        assert Image.open(path).info["icc_profile"] == P3
        assert mean(icp.read_image(path), (325, 400, 375, 700)) == pytest.approx(BLOND, abs=3)


def test_transparency_is_kept(model, tmp_path):
    photo = head()
    photo.putalpha(Image.linear_gradient("L").resize(photo.size))
    result = edited(model, photo, head(), head(BLOND))
    assert result.getchannel("A") == photo.getchannel("A") and result.getpixel((9, 9)) == photo.getpixel((9, 9))
    result.save(tmp_path / "flat.jpg")
    assert Image.open(tmp_path / "flat.jpg").getpixel((9, 0)) == pytest.approx((255,) * 3, abs=2)


@pytest.mark.parametrize("kind", ["jpeg", "png", "webp"])
def test_the_date_is_kept_and_the_position_is_not(model, kind):
    exif = Image.Exif()
    exif.update({Base.Orientation: 6, Base.Model: "A camera", IFD.GPSInfo: {GPS.GPSMapDatum: "at home"}})
    exif[IFD.Exif] = {Base.DateTimeOriginal: "2020:01:02 03:04:05", Base.MakerNote: b"at home"}
    head().crop((0, 0, 60, 40)).save(source := io.BytesIO(), "jpeg", exif=exif, xmp=b"at home", comment="at home")
    icp.Photo(source.getvalue(), model).put_back([]).save(file := io.BytesIO(), kind)
    kept = Image.open(file).getexif()
    assert Image.open(file).size == (40, 60) and set(kept) == {Base.Model, IFD.Exif}
    assert (
        kept.get_ifd(IFD.Exif) == {Base.DateTimeOriginal: "2020:01:02 03:04:05"} and b"at home" not in file.getvalue()
    )


def test_a_jpeg_is_saved_as_finely_as_it_came(model, tmp_path):
    grainy(portrait()).save(source := tmp_path / "in.jpg", quality=88, dpi=(300, 300))
    result = icp.Photo(source, model).put_back([])
    result.save(tmp_path / "same.jpg")
    result.save(tmp_path / "small.jpg", quality=30)
    assert difference(Image.open(tmp_path / "same.jpg"), Image.open(source)).mean() < 0.3
    assert Image.open(tmp_path / "same.jpg").info["dpi"] == (300, 300)
    assert (tmp_path / "small.jpg").stat().st_size < source.stat().st_size / 2


@pytest.mark.parametrize(("mode", "kind"), [("P", "gif"), ("CMYK", "jpeg"), ("RGB", "tiff"), ("RGB", "heif")])
def test_other_kinds_of_file_come_back_as_the_model_read_them(model, mode, kind):
    exif = Image.Exif()
    exif.update({Base.Model: "A camera"})
    head().reduce(16).convert(mode).save(source := io.BytesIO(), kind, exif=exif.tobytes())
    photo = icp.Photo(source.getvalue(), model)
    photo.put_back([]).save(file := io.BytesIO(), "png")
    assert icp.read_image(file.getvalue()) == photo.picture

"""Colour profiles: models see sRGB, and a saved photo keeps the profile that it came with."""

import io

import numpy as np
import pytest
import tifffile
from imagecodecs import cms_profile
from PIL import Image, ImageCms
from PIL.ExifTags import IFD
from portraits import P3, TO_ADOBE, TO_P3, difference, encoded

import icp
from icp.base.images import Preprocessing
from icp.publishing import preparation

COLOURS = Image.fromarray(np.random.default_rng(0).integers(40, 230, (3, 4, 3), np.uint8)).resize((64, 48))


def saved(image, kind="png", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


@pytest.mark.parametrize("kind", ["png", "jpeg", "webp", "tiff", "heif", "deep", "pil"])
def test_a_display_p3_file_is_read_as_its_srgb_twin(kind):
    wide = encoded(COLOURS, TO_P3)
    if kind == "deep":
        tifffile.imwrite(file := io.BytesIO(), np.asarray(wide).astype(np.uint16) * 257, iccprofile=P3)
        source = file.getvalue()
    elif kind == "pil":
        source = Image.open(io.BytesIO(saved(wide, icc_profile=P3)))
    else:
        exact = {"jpeg": {"quality": 100, "subsampling": 0}, "heif": {"quality": -1, "chroma": 444}}
        source = saved(wide, kind, icc_profile=P3, lossless=True, **exact.get(kind, {}))
    read = icp.read_image(source)
    assert difference(read, COLOURS).mean() < 2 < 5 < difference(wide, COLOURS).mean()
    assert read.info == {} and icp.read_image(read) == read


def test_a_cameras_adobe_rgb_is_known_by_its_exif_alone():
    exif = Image.Exif()
    exif[IFD.Exif] = {0xA001: 0xFFFF, IFD.Interop: {1: "R03"}}
    file = saved(encoded(COLOURS, TO_ADOBE), "jpeg", exif=exif.tobytes(), quality=100, subsampling=0)
    assert difference(icp.read_image(file), COLOURS).mean() < 2


def test_a_grey_profile_is_applied():
    linear = saved(Image.new("L", (4, 4), 55), icc_profile=cms_profile("gray", gamma=1.0))
    assert icp.read_image(linear).getpixel((0, 0)) == pytest.approx((128,) * 3, abs=1)


def test_an_srgb_damaged_or_unfitting_profile_changes_nothing():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    for profile in (srgb, P3[:200], b"no profile", cms_profile("gray", gamma=1.0)):
        assert icp.read_image(saved(COLOURS, icc_profile=profile)) == COLOURS


@pytest.mark.parametrize(
    "view",
    [Preprocessing(16, crop=148 / 178), Preprocessing(24, 1), *(Preprocessing(16, fit=f) for f in ("pad", "stretch"))],
)
def test_an_exports_code_prepares_a_picture_as_the_model_does(view):
    exec(preparation.as_code(view), found := {})
    exif, clear = Image.Exif(), COLOURS.copy()
    exif[0x0112] = 6
    clear.putalpha(COLOURS.getchannel("R"))
    for file in (saved(COLOURS, "jpeg", exif=exif, icc_profile=P3), saved(clear), saved(COLOURS.convert("L"))):
        np.testing.assert_allclose(
            found["prepare"](io.BytesIO(file))[0].transpose(1, 2, 0) * 255, view(file), atol=1e-3
        )

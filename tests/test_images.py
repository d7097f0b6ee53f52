import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from icp.base.errors import UserError
from icp.base.images import Preprocessing, read_image

CLEAN = np.random.RandomState(0).randint(0, 256, (3, 4, 3), np.uint8).repeat(16, 0).repeat(16, 1)
GREY = CLEAN[..., 0]


def encoded(image, kind="PNG", **options):
    file = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(file, kind, **options)
    return file.getvalue()


def assert_reads_as(content, expected, tolerance=0):
    expected = np.broadcast_to(np.atleast_3d(expected), (*expected.shape[:2], 3))
    opened = Image.open(io.BytesIO(content))
    for source in (content, opened, opened, read_image(content)):
        image = read_image(source)
        assert image.mode == "RGB" and image is not source
        assert np.abs(np.asarray(image).astype(int) - expected).mean() <= tolerance


@pytest.mark.parametrize(
    ("kind", "mode", "tolerance"),
    [
        ("PNG", "RGB", 0),
        ("BMP", "RGB", 0),
        ("TIFF", "CMYK", 0),
        ("JPEG", "CMYK", 2),
        ("WEBP", "RGB", 8),
        ("AVIF", "RGB", 8),
        ("HEIF", "RGB", 8),
    ],
)
def test_formats_give_the_clean_image(kind, mode, tolerance):
    assert_reads_as(
        encoded(Image.fromarray(CLEAN).convert(mode), kind, **({"quality": 95} if tolerance else {})), CLEAN, tolerance
    )


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "TIFF", "JPEG"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied_once(kind, orientation):
    image = Image.fromarray(CLEAN)
    image.getexif()[0x0112] = orientation
    content = encoded(CLEAN, kind, exif=image.getexif(), lossless=True, subsampling=0)
    assert_reads_as(content, np.asarray(ImageOps.exif_transpose(image)), 3 if kind == "JPEG" else 0)


def test_broken_exif_is_ignored():
    assert_reads_as(encoded(CLEAN, exif=b"Exif\0\0nonsense"), CLEAN)


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "PPM"])
def test_sixteen_bit_grey_is_rescaled(kind):
    assert_reads_as(encoded(GREY.astype(np.uint16) * 257, kind), GREY)
    assert_reads_as(encoded(np.full((2, 2), 100, np.uint16), kind), np.zeros((2, 2)))


@pytest.mark.parametrize("values", [GREY, GREY.astype(np.int32), GREY.astype(np.int32) * 257, GREY / np.float32(255)])
def test_other_depths_of_grey(values):
    assert_reads_as(encoded(values, "TIFF"), GREY)


def test_transparency_is_laid_over_white():
    hidden = GREY[0, 0] == GREY
    alpha = np.where(hidden, 0, 255).astype(np.uint8)
    colour, grey = np.where(hidden[..., None], 255, CLEAN), np.where(hidden, 255, GREY)
    palette = Image.fromarray(CLEAN).quantize()
    assert_reads_as(encoded(np.dstack([CLEAN, alpha])), colour)
    assert_reads_as(encoded(np.dstack([GREY, alpha])), grey)
    assert_reads_as(encoded(CLEAN, transparency=tuple(CLEAN[0, 0].tolist())), colour)
    assert_reads_as(encoded(GREY, transparency=int(GREY[0, 0])), grey)
    assert_reads_as(encoded(GREY.astype(np.uint16) * 257, transparency=int(GREY[0, 0]) * 257), grey)
    for kind in ("PNG", "GIF"):
        assert_reads_as(encoded(palette, kind, transparency=palette.getpixel((0, 0))), colour)
    assert read_image(Image.new("RGBA", (1, 1), (0, 0, 0, 51))).getpixel((0, 0)) == (204, 204, 204)


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP"])
def test_an_animation_gives_its_first_frame(kind):
    second = Image.fromarray(255 - CLEAN)
    assert_reads_as(encoded(CLEAN, kind, save_all=True, append_images=[second], lossless=True), CLEAN)


@pytest.mark.parametrize("mode", Image.MODES)
def test_every_mode_is_read_and_left_as_it_was(mode):
    image = Image.new(mode, (3, 2))
    image.getexif()[0x0112] = 6
    image.info["note"] = "kept"
    before = image.tobytes()
    assert read_image(image).size == (2, 3)
    assert (image.mode, image.size, image.tobytes(), image.info["note"]) == (mode, (3, 2), before, "kept")
    assert image.getexif()[0x0112] == 6


def claiming(width, height):
    png = encoded(GREY)
    header = b"IHDR" + struct.pack(">II", width, height) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


EPS = b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 8 8\n%%EndComments\nshowpage\n%%EOF\n"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        pytest.param(None, "no such file", id="missing"),
        pytest.param(b"", "not an image", id="empty"),
        pytest.param(b"<html>", "not an image", id="text"),
        pytest.param(EPS, "not an image", id="eps"),
        pytest.param(encoded(CLEAN, "JPEG")[:-20], "truncated", id="cut jpeg"),
        pytest.param(encoded(CLEAN)[:100], "truncated", id="cut png"),
        pytest.param(claiming(11_000, 11_000), "120 megapixels", id="large"),
        pytest.param(claiming(60_000, 60_000), "120 megapixels", id="huge"),
    ],
)
def test_refusals_name_the_file_and_the_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "photo.jpg").write_bytes(content)
    with pytest.raises(UserError, match=rf"photo\.jpg.*{cause}"):
        read_image(tmp_path / "photo.jpg")


def test_an_opened_eps_is_refused_too():
    with pytest.raises(UserError, match="not an image"):
        read_image(Image.open(io.BytesIO(EPS)))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_random_damage_gives_an_image_or_a_refusal():
    random = np.random.RandomState(0)
    for kind in ("PNG", "JPEG", "GIF", "WEBP"):
        for _ in range(40):
            content = np.frombuffer(encoded(CLEAN, kind), np.uint8).copy()
            content[random.randint(12, len(content), 3)] = random.randint(256, size=3)
            try:
                assert read_image(content.tobytes()).mode == "RGB"
            except UserError as error:
                assert str(error).startswith("Cannot read the image")


def test_crop_takes_the_centre_square():
    frame = np.random.RandomState(1).randint(0, 256, (218, 178, 3), np.uint8)
    assert np.array_equal(Preprocessing(148, crop=148 / 178)(encoded(frame)), frame[35:183, 15:163])
    assert np.array_equal(Preprocessing(178)(encoded(frame)), frame[20:198])
    panorama = np.pad(CLEAN[:, :48], ((0, 0), (3000, 3000), (0, 0)))
    assert np.array_equal(Preprocessing(16)(encoded(panorama)), Preprocessing(16)(encoded(CLEAN[:, :48])))


def test_no_crop_keeps_the_whole_frame_and_resizing_is_antialiased():
    stripes = np.tile(np.uint8([0, 255]), (8, 400))
    stripes[:, :200] = 0
    result = Preprocessing(8, channels=1, crop=None)(encoded(stripes))
    assert result.shape == (8, 8, 1) and (result[:, 0] == 0).all() and (abs(result[:, 3:] - 127.5) < 2).all()


def test_one_pixel_fills_the_frame():
    result = Preprocessing(9, crop=0.1)(Image.new("RGB", (1, 1), (1, 2, 3)))
    assert result.shape == (9, 9, 3) and result.dtype == np.uint8 and (result == [1, 2, 3]).all()


@pytest.mark.parametrize("settings", [(7,), (513,), (64.0,), (64, 2), (64, 3, 0), (64, 3, 1.1), (64, 3, float("nan"))])
def test_bad_preprocessing_is_refused(settings):
    with pytest.raises(UserError):
        Preprocessing(*settings)

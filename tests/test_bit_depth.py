"""Pictures of more than 8 bits a value give what their 8-bit copy gives."""

import io
import warnings

import imagecodecs
import numpy as np
import pytest
import tifffile

import icp

GREY = np.linspace(0, 255, 16 * 16).round().reshape(16, 16)
COLOUR = np.dstack([GREY, GREY.T, 255 - GREY])


def tiff(values, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, values, **{"photometric": "rgb" if values.ndim == 3 else "minisblack"} | options)
    return file.getvalue()


def spanning(clean, low, high, kind):
    values = low + clean / 255 * (high - low)
    return (values if np.dtype(kind).kind == "f" else values.round()).astype(kind)


def assert_near(image, clean):
    assert np.abs(np.asarray(image) - np.atleast_3d(clean)).max() <= 1


@pytest.mark.parametrize("clean", [GREY, COLOUR], ids=["grey", "colour"])
@pytest.mark.parametrize(
    ("kind", "low", "high", "options"),
    [
        ("int8", -128, 127, {}),
        ("int16", -32768, 32767, {"byteorder": ">"}),
        ("uint16", 0, 65535, {"compression": "lzw"}),
        ("int32", -(2**31), 2**31 - 1, {}),
        ("uint32", 0, 2**32 - 1, {"bigtiff": True}),
        ("float16", 0, 1, {}),
        ("float32", 0, 1, {"byteorder": ">", "compression": "zlib", "predictor": True}),
        ("float32", -1, 1, {}),
        ("float64", 0, 255, {}),
    ],
)
def test_a_usual_range_is_read_without_a_word(clean, kind, low, high, options):
    with warnings.catch_warnings(action="error"):
        assert_near(icp.read_image(tiff(spanning(clean, low, high, kind), **options)), clean)


def test_white_is_zero_planes_rotation_and_transparency():
    deep = spanning(COLOUR, 0, 65535, "uint16")
    assert_near(icp.read_image(tiff(65535 - deep[..., 0], photometric="miniswhite")), GREY)
    assert_near(icp.read_image(tiff(deep.transpose(2, 0, 1), planarconfig="separate")), COLOUR)
    assert_near(icp.read_image(tiff(deep, extratags=[(274, "H", 1, 3)])), COLOUR[::-1, ::-1])
    clear = np.dstack([deep, np.where(GREY < 99, 0, 65535).astype("uint16")])
    for content in (tiff(clear), imagecodecs.png_encode(clear)):
        assert_near(icp.read_image(content), np.where(GREY[..., None] < 99, 255, COLOUR))


@pytest.mark.parametrize(
    ("write", "clean", "low", "high", "kind"),
    [
        (imagecodecs.png_encode, GREY, 0, 4095, "uint16"),
        (imagecodecs.png_encode, COLOUR, 0, 4095, "uint16"),
        (tiff, GREY, 0, 4000, "float32"),
        (tiff, GREY, -1024, 3071, "int16"),
    ],
)
def test_a_range_in_doubt_is_named_and_can_be_stated(write, clean, low, high, kind):
    content = write(spanning(clean, low, high, kind))
    with pytest.warns(UserWarning, match=f"from {low} to {high}.*--pixel-range"):
        assert_near(icp.read_image(content), clean)
    with warnings.catch_warnings(action="error"):
        assert_near(icp.read_image(content, (low, 2 * high - low)), clean / 2)


@pytest.mark.parametrize(("options", "white"), [({}, 4095), ({"pixel_range": (0, 8190)}, 8190)])
def test_a_data_set_has_one_range_which_the_model_keeps(tmp_path, capsys, options, white):
    peaks = np.linspace(200, 4095, 12).round()
    for number, peak in enumerate(peaks):
        (tmp_path / f"{number:02}.png").write_bytes(imagecodecs.png_encode(spanning(GREY, 0, peak, "uint16")))
    found = icp.data.load("folder", tmp_path, size=16, channels=1, **options).batch(np.arange(12))
    assert found.amax((1, 2, 3)).tolist() == pytest.approx(255 * peaks / white, abs=0.6)
    assert ("--pixel-range" in capsys.readouterr().err) == (not options)
    small = {"preset": "quick", "method": "beta-vae", "image_size": 16, "steps": 1}
    (model,) = icp.train("folder", data=tmp_path, out=tmp_path / "runs", **small, **options)
    assert (model.prepare(tmp_path / "00.png") * 255).round().tolist() == found[:1].tolist()

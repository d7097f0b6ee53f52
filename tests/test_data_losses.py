"""Pictures whose content would be lost in reading are read rightly, or else the user is told why and what helps."""

import re

import numpy as np
import pytest
import tifffile
from PIL import Image

import icp
from icp.base.images import Preprocessing
from icp.data import load_as

RANDOM = np.random.default_rng(0)
BLOCKS = RANDOM.integers(0, 256, (12, 4, 4, 3), np.uint8).repeat(4, 1).repeat(4, 2)
GREY = BLOCKS[..., 0]
UNITS = GREY * 7.0 - 1000 + RANDOM.integers(0, 7, GREY.shape)  # from air to bone
FULL, NONE = np.full_like(BLOCKS, 255), np.zeros_like(GREY)


def saved(root, pictures, suffix="png", **options):
    for number, picture in enumerate(pictures):
        (folder := root / ("train" if number < 8 else "test")).mkdir(exist_ok=True)
        if suffix == "tif":
            tifffile.imwrite(folder / f"{number:02}.tif", picture, **{"photometric": "minisblack"} | options)
        else:
            Image.fromarray(picture).save(folder / f"{number:02}.{suffix}", **options)
    return root


def said(capsys, source, size=16, **options):
    icp.data.load("folder", source, size=size, **options)
    return capsys.readouterr().err


@pytest.mark.parametrize(("kind", "offset"), [("uint16", 32768), ("float32", 32768), ("int32", 10**6)])
def test_values_on_an_offset_keep_their_contrast(tmp_path, capsys, kind, offset):
    data = icp.data.load("folder", saved(tmp_path, (UNITS + offset).astype(kind), "tif"), size=16, channels=1)
    assert np.abs(data.batch(np.argsort([file[-6:] for file in data.files]))[:, 0].numpy() - GREY * 1.0).max() <= 3
    assert "--pixel-range" in capsys.readouterr().err and len(set(data.keys)) == 12
    assert np.array_equal(data.preprocessing(tmp_path / data.files[0])[..., 0], data[0][0])
    assert np.ptp(load_as("folder", tmp_path, Preprocessing(16), False, True, 2)[0].numpy()) < 8


def test_padding_beside_an_offset_gets_a_range_that_helps_and_no_advice_to_delete(tmp_path, capsys):
    slices = (UNITS / 20 + 32820).astype(np.uint16)
    slices[:, 0] = 0
    message = said(capsys, saved(tmp_path, slices))
    ends = tuple(map(float, re.search(r"--pixel-range (\d+) (\d+)", message).groups()))
    assert ends == pytest.approx((32770, 32859), abs=2) and "Identical" not in message
    assert not said(capsys, tmp_path, pixel_range=ends)


@pytest.mark.parametrize(
    ("pictures", "options", "message"),
    [
        (np.concatenate([FULL, GREY[..., None]], 3), {}, "content in their transparency"),
        (np.concatenate([BLOCKS, NONE[..., None]], 3), {}, "save them without it"),
        (np.concatenate([BLOCKS, GREY[::-1, ..., None]], 3) / 255, {}, "save them without it"),
        (GREY // 64, {}, "nearly flat.*as masks do"),
        (BLOCKS[[0] * 12] // 2 + GREY[..., None] // 64, {}, "nearly all alike.*copies"),
        (np.pad(GREY[..., :4], [(0, 0), (0, 0), (0, 20)]), {}, "nearly flat.*--fit pad"),
        (np.where(GREY[..., None] > 99, (200, 0, 0), (0, 102, 0)).astype("u1"), {"channels": 1}, "--channels 3"),
        (np.tile(np.eye(2, dtype=bool), (12, 32, 32)), {}, "nearly flat.*--image-size"),
        (BLOCKS, {"pixel_range": (0, 9)}, "no effect"),
    ],
)
def test_a_loss_is_named_with_its_cause(capsys, pictures, options, message):
    assert re.search(message, said(capsys, pictures, **options))


def test_white_drawings_on_nothing_are_not_called_copies(tmp_path, capsys):
    message = said(capsys, saved(tmp_path, np.concatenate([FULL, GREY[..., None]], 3)))
    assert "All of the pictures" in message and "transparency" in message and "Identical" not in message


@pytest.mark.parametrize("kind", ["uint8", "uint16", "gif", "webp"])
def test_further_pages_are_named(tmp_path, capsys, kind):
    if kind.startswith("uint"):
        saved(tmp_path, np.stack([GREY, GREY[::-1]], 1).astype(kind), "tif")
    else:
        saved(tmp_path, GREY, kind, save_all=True, append_images=[Image.fromarray(255 - GREY[0])])
    assert "further pages" in said(capsys, tmp_path)


def test_ordinary_pictures_get_no_notice(tmp_path, capsys):
    cut_out = np.concatenate([BLOCKS, (GREY[..., None] > 99) * np.uint8(255)], 3)
    ink = np.concatenate([0 * FULL, GREY[..., None]], 3)
    for pictures in (BLOCKS, BLOCKS / 255, GREY > 99, cut_out, ink, BLOCKS[:, :1, :1].repeat(8, 1).repeat(8, 2)):
        assert not said(capsys, pictures)
    with tifffile.TiffWriter(tmp_path / "with a thumbnail.tif") as tiff:
        tiff.write(GREY[0])
        tiff.write(GREY[0, ::2, ::2])
    assert not said(capsys, tmp_path)

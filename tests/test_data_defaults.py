"""By default a picture keeps its content. Where it is unclear how, the data is refused."""

import io
import struct
import zlib

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageDraw

import icp
from icp.base import pages
from icp.config.request import make_request
from icp.config.resolve import Circumstances
from icp.data import load, overview
from icp.data.augmentations import harmful
from icp.data.overviews import Overview
from icp.training.planning import plan_runs

RANDOM = np.random.default_rng(0)
BLOCKS = RANDOM.integers(0, 256, (12, 4, 4, 3), np.uint8).repeat(4, 1).repeat(4, 2)
GREY = BLOCKS[..., 0]
UNITS = GREY * 7.0 - 1000 + RANDOM.integers(0, 7, GREY.shape)  # from air to bone


def saved(root, pictures, suffix="png", **options):
    for number, picture in enumerate(pictures):
        if suffix == "tif":
            tifffile.imwrite(root / f"{number:02}.tif", picture, **{"photometric": "minisblack"} | options)
        else:
            Image.fromarray(picture).save(root / f"{number:02}.{suffix}", **options)
    return root


def pixels(data):
    return data.batch(np.arange(len(data))).permute(0, 2, 3, 1).numpy().astype(float)


@pytest.mark.parametrize(
    ("sizes", "mode", "expected"),
    [
        ([(32, 32)], "RGB", (32, 3, "crop")),
        ([(28, 28)], "L", (28, 1, "crop")),
        ([(300, 200)], "RGB", (128, 3, "stretch")),
        ([(40, 30), (30, 40)], "RGB", (40, 3, "stretch")),
        ([(60, 15), (15, 60), (60, 60)], "L", (60, 1, "pad")),
    ],
)
def test_size_channels_and_fit_follow_the_pictures(sizes, mode, expected):
    pictures = [Image.fromarray(BLOCKS[n]).convert(mode).resize(sizes[n % len(sizes)]) for n in range(12)]
    view, line = overview(pictures).choose(128)
    assert (view.size, view.channels, view.fit) == expected
    assert f"12 pictures of about {overview(pictures).width}×" in line
    typed, _ = overview(pictures).choose(128, size=200, channels=3, fit="crop")
    assert (typed.size, typed.channels, typed.fit) == (200, 3, "crop")


def test_an_overview_is_remembered_until_a_file_changes(tmp_path, monkeypatch):
    first = overview(saved(tmp_path, GREY))
    with monkeypatch.context() as patch:
        patch.setattr("icp.data.overviews._sample", None)
        assert overview(tmp_path) == first
    assert not first.colour
    assert overview(saved(tmp_path, BLOCKS[:1])).colour


@pytest.mark.parametrize(("inks", "background"), [([0], "white"), ([255], "black"), ([0, 255], "grey")])
def test_drawings_get_a_background_on_which_they_show(tmp_path, inks, background):
    ink = np.resize(np.uint8(inks), 12)[:, None, None, None] + 0 * BLOCKS
    data = load("folder", saved(tmp_path, np.concatenate([ink, GREY[..., None]], 3)), size=16)
    level = {"white": 255, "black": 0, "grey": 128}[background]
    opacity = GREY[..., None] / 255
    assert np.abs(pixels(data) - (ink * opacity + level * (1 - opacity))).max() <= 1
    assert np.array_equal(data.preprocessing(tmp_path / "00.png"), pixels(data)[0])
    assert len(set(data.keys)) == 12


@pytest.mark.parametrize("alpha", [0 * GREY, GREY[::-1]], ids=["never set", "a fourth band"])
def test_an_alpha_that_is_no_transparency_is_ignored(alpha):
    data = load("folder", np.concatenate([BLOCKS, alpha[..., None]], 3), size=16)
    assert np.array_equal(pixels(data), BLOCKS)
    assert len(set(data.keys)) == 12


@pytest.mark.parametrize("kind", ["uint8", "uint16", "bands", "gif"])
def test_stacks_are_refused_until_it_is_said_how_to_read_them(tmp_path, kind):
    stacks = np.stack([0 * GREY, GREY], 1)
    if kind == "gif":
        for number, (blank, drawn) in enumerate(stacks):
            Image.fromarray(blank).save(tmp_path / f"{number:02}.gif", append_images=[Image.fromarray(drawn)])
    elif kind == "bands":
        saved(tmp_path, stacks, "tif", planarconfig="separate", extrasamples=["unspecified"])
    else:
        saved(tmp_path, stacks.astype(kind) * (257 if kind == "uint16" else 1), "tif")
    with pytest.raises(icp.UserError, match=r"several pages.*--pages"):
        load("folder", tmp_path)
    assert np.array_equal(pixels(load("folder", tmp_path, size=16, channels=1, pages="max"))[..., 0], GREY)
    assert np.abs(pixels(load("folder", tmp_path, size=16, channels=1, pages="mean"))[..., 0] - GREY / 2).max() <= 1
    assert pages.count(next(tmp_path.iterdir())) == 2


def test_a_preview_page_and_an_animation_that_hardly_moves_are_one_picture(tmp_path):
    for number, picture in enumerate(GREY):
        with tifffile.TiffWriter(tmp_path / f"a{number:02}.tif") as tiff:
            tiff.write(picture)
            tiff.write(picture[::2, ::2])
        blink = picture.copy()
        blink[:2, :2] += 128
        Image.fromarray(picture).save(tmp_path / f"b{number:02}.gif", append_images=[Image.fromarray(blink)])
    assert np.array_equal(pixels(load("folder", tmp_path, size=16, channels=1))[..., 0], np.tile(GREY, (2, 1, 1)))


def test_masks_of_small_numbers_are_refused():
    with pytest.raises(icp.UserError, match="no value is above 3"):
        load("folder", GREY // 64)


@pytest.mark.parametrize(("kind", "offset"), [("uint16", 32768), ("float32", 32768), ("int32", 10**6)])
def test_values_on_an_offset_keep_their_contrast(tmp_path, kind, offset):
    data = load("folder", saved(tmp_path, (UNITS + offset).astype(kind), "tif"), size=16, channels=1)
    assert np.abs(pixels(data)[..., 0] - GREY).max() <= 3
    assert len(set(data.keys)) == 12
    assert np.array_equal(data.preprocessing(tmp_path / data.files[0])[..., 0], data[0][0])


@pytest.mark.parametrize(("offset", "extreme"), [(32820, 0), (100, 65535)], ids=["padding", "hot pixels"])
def test_extreme_values_do_not_set_black_and_white(tmp_path, offset, extreme):
    slices = (UNITS / 20 + offset).astype(np.uint16)
    slices[:, 0, 0] = extreme
    data = load("folder", saved(tmp_path, slices), size=16, channels=1)
    assert np.abs(pixels(data)[:, 1:, :, 0] - GREY[:, 1:]).max() <= 8
    assert np.array_equal(data.preprocessing(tmp_path / data.files[0])[..., 0], data[0][0])


def hdr_signal(scene, transfer):
    """An sRGB scene in BT.2020, by the formulas of BT.2100, with white at 203 nits."""
    light = np.where(scene <= 10, scene / 255 / 12.92, ((scene / 255 + 0.055) / 1.055) ** 2.4)
    nits = 203 * light @ np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]).T
    if transfer == 16:
        power = (nits / 10_000) ** 0.1593017578125
        return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    light = nits / 1_000 * (nits / 1_000 @ [0.2627, 0.6780, 0.0593])[..., None] ** (-0.2 / 1.2)
    return np.where(light <= 1 / 12, np.sqrt(3 * light), 0.17883277 * np.log(abs(12 * light - 0.28466892)) + 0.55991073)


@pytest.mark.parametrize("transfer", [16, 18], ids=["PQ", "HLG"])
@pytest.mark.parametrize("kind", ["heif", "avif", "png"])
def test_an_hdr_photo_is_read_as_its_scene(kind, transfer):
    scene = (30 + BLOCKS[0] * 0.7).repeat(4, 0).repeat(4, 1)
    signal = hdr_signal(scene, transfer)
    deep = (signal * 65535).round().astype("<u2")
    if kind == "heif":
        nclx = {"color_primaries": 9, "transfer_characteristics": transfer, "matrix_coefficients": 9}
        heif = pillow_heif.from_bytes("RGB;16", (64, 64), deep.tobytes())
        heif.save(file := io.BytesIO(), quality=95, chroma=444, save_nclx_profile=True, full_range_flag=1, **nclx)
        content = file.getvalue()
    elif kind == "avif":
        content = imagecodecs.avif_encode(deep >> 6, 95, speed=10, bitspersample=10, primaries=9, transfer=transfer)
    else:
        plain = imagecodecs.png_encode(deep)
        chunk = b"cICP" + bytes([9, transfer, 0, 1])
        content = plain[:33] + struct.pack(">I", 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) + plain[33:]
    assert np.abs(np.asarray(icp.read_image(content)) - scene).mean() < 4
    assert np.abs(255 * signal - scene).mean() > 15


def arrow(degrees, wander):
    picture = Image.fromarray(RANDOM.integers(190, 240, (32, 32, 3), np.uint8))
    x, y = 16 + RANDOM.uniform(-wander, wander, 2)
    reach = RANDOM.uniform(5, 8)
    draw = ImageDraw.Draw(picture)
    draw.line([x - reach, y, x, y], "black", 2)
    draw.polygon([(x + reach, y), (x, y - 0.7 * reach), (x, y + 0.7 * reach)], "black")
    return np.asarray(picture.rotate(degrees))


@pytest.mark.parametrize(
    ("directions", "wander", "expected"),
    [((0, 180), 2, ["mirror"]), ((0, 180), 8, ["mirror"]), ((90, 270), 2, []), ((0, 90), 8, [])],
)
def test_only_an_augmentation_that_destroys_a_label_is_harmful(directions, wander, expected):
    labels = np.arange(120) % 2
    images = np.stack([arrow(directions[label], wander) for label in labels])
    data = load("folder", (images, labels), size=32, classes=wander == 2)  # without classes, edits learn the labels
    assert list(harmful(data, mirror=True, shift=0.125)) == expected


def test_shifting_is_harmful_where_the_place_is_the_label():
    labels = np.arange(120) % 2
    images = RANDOM.integers(0, 60, (120, 32, 32), np.uint8)
    for image, label in zip(images, labels, strict=True):
        top = 12 + 2 * label
        image[top : top + 6, 13:19] = 255
    data = load("folder", (images, labels), size=32, classes=True)
    assert list(harmful(data, mirror=True, shift=0.125)) == ["shift"]


@pytest.mark.parametrize(
    ("count", "side", "typed", "expected"),
    [
        (1_074, 32, {}, (32, 28, 272, 1_200, 2 / 32)),
        (1_074, 32, {"batch_size": 32, "z_width": 9}, (32, 9, 272, 2_300, 2 / 32)),
        (50, 900, {}, (128, 112, 1_088, 600, 2 / 128)),
        (50, 900, {"image_size": 64, "steps": 7}, (64, 56, 544, 7, 2 / 64)),
        (90_000, 900, {}, (128, 112, 1_088, 4_000, 0)),
        (50, 32, {"preset": "paper"}, (128, 32, 32, 1_500_000, 0)),
    ],
)
def test_size_code_and_length_follow_the_pictures_and_flags_win(tmp_path, count, side, typed, expected):
    request = make_request("folder", {"data": "photos", "out": tmp_path, **typed})
    plans = plan_runs(request, Circumstances(pictures=lambda: Overview(count, side, side, side)))
    found = {
        (run.image_size, run.z_width, run.y_width, run.steps, run.shift) for run in (each.config for each in plans)
    }
    assert len(plans) == 2 and found == {expected}

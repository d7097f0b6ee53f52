"""Near copies share a split, and pictures that are only alike do not."""

import io

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps

from icp.data import load, near_copies

RANDOM = np.random.default_rng(0)


def scenes(count):
    grids = RANDOM.integers(0, 256, (count, 6, 6, 3), np.uint8)
    return [Image.fromarray(grid).resize((40, 40), Image.BICUBIC) for grid in grids]


def noisy(picture):
    values = np.asarray(picture)
    return Image.fromarray((values + RANDOM.normal(0, 3, values.shape)).clip(0, 255).astype(np.uint8))


def recompressed(picture):
    side = int(RANDOM.integers(24, 80))
    picture.resize((side, side)).save(file := io.BytesIO(), "JPEG", quality=50)
    return Image.open(file)


def handheld(picture):
    left, top = RANDOM.integers(3, 6, 2)
    return ImageEnhance.Brightness(picture.crop((left, top, left + 32, top + 32))).enhance(RANDOM.uniform(0.8, 1))


def mirrored(picture):
    return noisy(ImageOps.mirror(picture) if RANDOM.random() < 0.5 else picture)


def visited(picture):
    picture = picture.point(lambda value: value // 2)
    left, top = RANDOM.integers(6, 28, 2)
    picture.paste("white", (left, top, left + 6, top + 6))
    return picture


@pytest.mark.parametrize("change", [noisy, recompressed, handheld, mirrored, visited])
def test_copies_of_a_scene_share_a_split(change):
    data = load("folder", [change(scene) for scene in scenes(30) for _ in range(4)], size=8)
    groups = data.groups.reshape(30, 4)
    assert (groups == groups[:, :1]).all()
    assert len(set(groups[:, 0])) >= 28
    for rows in data.splits.values():
        assert set(np.bincount(rows // 4)) - {0} == {4}


def test_copies_are_found_across_the_leaves_of_the_trees(monkeypatch):
    monkeypatch.setattr(near_copies, "LEAF", 80)
    data = load("folder", [mirrored(scene) for scene in scenes(150) for _ in range(2)], size=8)
    assert np.mean(data.groups[::2] == data.groups[1::2]) > 0.98
    assert np.bincount(data.groups).max() == 2


def test_under_a_fixed_camera_only_the_copies_are_grouped(capsys):
    (stage,) = scenes(1)
    shots = [Image.blend(stage, each, 0.05) for each in scenes(30)]
    copies = [ImageEnhance.Brightness(each).enhance(0.995) for each in shots[:5]]
    groups = load("folder", shots + copies, size=8).groups
    assert len(set(groups[:30])) == 30
    assert groups[30:].tolist() == groups[:5].tolist()
    assert "much the same scene" in capsys.readouterr().err


def test_one_long_burst_does_not_swamp_a_held_out_split():
    for _ in range(8):
        first, *others = scenes(41)
        data = load("folder", [noisy(first) for _ in range(15)] + others, size=8)
        assert data.splits["train"][:15].tolist() == list(range(15))


def test_the_users_own_split_stands_and_its_copies_are_counted(capsys):
    pictures = np.stack(scenes(20))
    data = load("folder", {"x_train": pictures[:15], "x_test": np.stack([noisy(each) for each in pictures[12:]])})
    assert len(data.splits["test"]) == 8
    leaked = np.isin(data.groups[15:], data.groups[data.splits["train"]])
    assert leaked.tolist() == [row in data.splits["train"] for row in range(12, 20)]
    assert f"{leaked.sum()} held-out images are near copies" in capsys.readouterr().err

"""The retoucher's parts against known answers, and its whole stage on a little of CelebA."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

import icp
from icp.photos import masks, recolouring, texture
from icp.photos.frames import Frame
from icp.photos.scene import Scene
from icp.prior import patterns, registration
from icp.prior.retoucher import Retoucher
from icp.training import prior_retouching
from icp.training.machine import Machine
from icp.training.prior_stage import learnable

RED, WHITE = (170, 80, 85), (235, 232, 225)


def test_a_palette_is_the_colour_of_the_surface_and_taking_it_away_gives_another():
    pictures, surfaces = torch.full((120, 3, 128, 128), 128, dtype=torch.uint8), torch.zeros(120, 1, 64, 64)
    pictures[::2, :, :40], pictures[1::2, :, :40] = (torch.tensor(each)[:, None, None] for each in (RED, WHITE))
    surfaces[:, :, :20] = 1
    labels, retoucher = torch.tensor([[1, -1], [-1, 1]]).repeat(60, 1), Retoucher(2, 1)
    aligned = patterns.Aligned(pictures, surfaces, labels.float(), labels)
    retoucher.patterns = patterns.find_patterns(
        retoucher, aligned, torch.ones(2, 32, 32), torch.zeros(2), [True] * 2, True
    )
    for sign, colour in ((1, RED), (-1, WHITE)):
        assert (255 * retoucher.patterns_for(0, sign)[0].values[:-1] - torch.tensor(colour)).abs().max() < 1


def test_shifted_lines_congeal_into_one():
    maps = torch.zeros(4, 128, 128)
    for picture, row in zip(maps, (60, 58, 62, 63), strict=True):
        picture[row : row + 3, 30:98] = 1
    mean = registration.warp(maps[:, None], registration.congeal(maps, lambda each: each)).mean(0)
    assert maps.mean(0).max() <= 0.5 and mean[0, :, 64].max() > 0.85


def test_strands_run_along_their_course():
    streaks = texture.strands(np.broadcast_to(np.float32([0, 1]), (128, 128, 2)), 16, 0.5, wander=0)
    along, across = (np.diff(streaks, axis=axis).std() for axis in (0, 1))
    assert across > 3 * along and streaks.std() == pytest.approx(1)


def test_a_course_follows_the_streaks_and_without_any_the_outline():
    rows, columns = np.indices((96, 96), np.float32)
    band = (abs(rows - 48) < 16).astype(np.float32)
    assert abs(texture.course(0.2 * np.sin(columns), band, band)[48, 48]) == pytest.approx([0, 1], abs=0.05)
    assert abs(texture.course(0 * rows, band, band)[48, 48]) == pytest.approx([1, 0], abs=0.05)


def recoloured_band(shades, darkest, lightest):
    """The brightness of a surface that runs down a white picture, once it has a grey palette."""
    pixels, alpha = np.full((256, 256), 230, np.uint8), np.zeros((256, 256), np.float32)
    pixels[:, 96:160], alpha[:, 96:160] = shades, 1
    pixels[:, :16] = 0  # so that it is no faded print
    scene = Scene.around(Image.fromarray(pixels).convert("RGB"), Frame.of_box(0, 0, 256, 256))
    palette = np.float32([*np.linspace([darkest] * 3, [lightest] * 3, 7), [0.5] * 3])
    retouch = recolouring.recoloured(scene, masks.Matte(alpha, scene.pixels, alpha), palette)
    result = scene.retouched(retouch).pixels
    assert np.array_equal(result[alpha == 0], scene.pixels[alpha == 0])
    return result[16:-16, 104:152, 0]


def test_a_black_surface_that_is_lightened_gets_streaks_along_it():
    result = recoloured_band(5, 0.4, 0.8)
    along, across = (np.diff(result, axis=axis).std() for axis in (0, 1))
    assert result.mean() == pytest.approx(0.6, abs=0.05) and result.std() > 0.03 and across > 2 * along


def test_a_light_surface_that_is_darkened_keeps_its_sheen():
    result = recoloured_band(np.linspace(90, 220, 256)[:, None], 0.05, 0.08)
    assert np.median(result) == pytest.approx(0.065, abs=0.015) and result.max() > 0.15


def test_a_mask_keeps_only_what_hangs_on_its_subject_and_takes_the_photos_own_edge():
    coarse, subject = np.zeros((64, 64), np.float32), np.zeros((64, 64), bool)
    coarse[10:30, 4:21] = coarse[10:30, 50:60] = subject[30:40, 4:20] = 1
    own = masks.attached(coarse, subject, np.zeros((64, 64, 3), np.float32))
    assert own[10:30, 4:21].min() == 1 and not own[:, 45:].any()
    pixels = np.full((256, 256, 3), 0.8, np.float32)
    pixels[40:120, 16:81] = 0.1  # three pixels short of the coarse mask
    alpha = masks.matte(pixels, own, 2).alpha
    assert alpha[80, 79] > 0.9 and alpha[80, 82] < 0.25


@pytest.mark.parametrize(("shade", "kept"), [(0.25, 1), (0.7, 0)])
def test_a_piece_beside_the_subject_is_a_neighbours_if_its_colour_is_another(shade, kept):
    coarse, subject = np.zeros((64, 64), np.float32), np.zeros((64, 64), bool)
    coarse[10:28, 20:40] = coarse[40:60, 47:60] = subject[30:50, 20:40] = 1
    colours = np.full((64, 64, 3), 0.2, np.float32)
    colours[40:] = shade
    own = masks.attached(coarse, subject, colours)
    assert own[20, 30] == 1 and own[50, 52] == kept


def test_a_short_prior_or_one_of_small_pictures_gets_no_retoucher():
    faces, sprites = icp.load("bundled:celeba"), icp.load("bundled:dsprites")
    cases = (faces, 40, 4_500), (faces, 40, 40), (faces, 0, 4_500), (sprites, 3, 4_500)
    assert [bool(prior_retouching.retouching_time(*each)) for each in cases] == [True, False, False, False]


def test_the_stage_finds_the_hair_and_trains_a_painter_that_is_saved(real_data, tmp_path, monkeypatch):
    small = {"MOST_PICTURES": 900, "MOST_MASKED": 100, "MOST_ALIGNED": 250, "MOST_HELD_OUT": 48}
    for name, value in (small | {"TRIED_ON": 1, "NAMED_ON": 1, "TELLS": 0}).items():
        monkeypatch.setattr(prior_retouching, name, value)
    monkeypatch.setattr("icp.training.prior_painter.ROUGH_STEPS", 1)
    monkeypatch.setattr("icp.prior.materials.ROUND_STEPS", 10)
    model = deepcopy(icp.load("bundled:celeba"))
    data = icp.data.load("celeba", real_data / "celeba", size=64, crop=model.preprocessing.crop)
    table = learnable(data)
    without = tuple(name for name in table.names if name not in ("blond hair", "black hair", "bangs"))
    (tmp_path / "state").mkdir()
    job = prior_retouching.RetouchJob(tmp_path, {}, 6, without=without)
    prior_retouching.add_retoucher(model, data, table, Machine.start(False, 1, "cpu"), job)

    model.save(tmp_path / "new")
    retoucher = icp.load(tmp_path / "new").prior.retoucher
    assert [table.names[each] for each in retoucher.painted()] == ["bangs"] and retoucher.painter.fine.weight.any()
    assert retoucher.steady.sum() >= 3 and 0.1 < retoucher.areas[0] < 0.4  # eyes, nose and mouth, and the hair


@pytest.mark.parametrize(("repeated", "shared"), [(0.0, True), (0.3, False), (None, False)])
def test_a_retoucher_is_shared_only_if_its_means_are_of_different_pictures(repeated, shared):
    prior = icp.load("bundled:celeba").prior
    prior = replace(prior, memorisation=replace(prior.memorisation, repeated=repeated))
    assert (prior.shareable_retoucher is not None) == shared


@pytest.mark.parametrize(("shade", "grain", "doubted"), [(0.6, 0, 1), (0.6, 0.08, 0), (0.1, 0, 0)])
def test_a_far_place_is_out_of_focus_if_it_is_lit_and_lacks_the_surfaces_detail(shade, grain, doubted):
    noise = np.random.default_rng(0).standard_normal((256, 256))
    pixels = np.where(np.arange(256) < 64, 0.6 + 0.08 * noise, shade + grain * noise)
    image = Image.fromarray(np.uint8(255 * pixels.clip(0, 1))).convert("RGB")
    scene = Scene.around(image, Frame.of_box(0, 0, 256, 256))
    distance = np.indices((64, 64), np.float32)[1]
    found = masks.out_of_focus(scene, np.ones((64, 64), np.float32), distance)
    assert found[:, 30:] == pytest.approx(doubted, abs=0.01)
    assert not found[:, :7].any()

import pytest
import torch
from torch.nn import functional as F

from icp.analysis.memorisation import compare


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def scenes(count):
    return F.interpolate(torch.rand(count, 3, 3, 3), 16, mode="bicubic").clamp(0, 1)


def shots(pictures, shift):
    """Each is moved by up to this share of its side, and has its own exposure and noise."""
    moves = torch.eye(2, 3).repeat(len(pictures), 1, 1)
    moves[:, :, 2] = torch.empty(len(pictures), 2).uniform_(-2 * shift, 2 * shift)
    grid = F.affine_grid(moves, pictures.shape, align_corners=False)
    moved = F.grid_sample(pictures, grid, padding_mode="border", align_corners=False)
    exposure = torch.empty(len(pictures), 1, 1, 1).uniform_(-0.05, 0.05)
    return (moved + exposure + 0.02 * torch.randn_like(moved)).clamp(0, 1)


def drawn(pictures):
    return F.avg_pool2d(pictures, 3, 1, 1, count_include_pad=False)


def check(samples, training):
    rows = torch.randperm(len(training))[:128]
    return compare(drawn(samples), drawn(training[rows]), rows, (training * 255).byte())


@pytest.mark.parametrize("shift", [0, 0.05])
@pytest.mark.parametrize(("count", "each"), [(200, 1), (100, 2), (60, 5), (12, 20)])
def test_copies_are_told_from_new_pictures_however_often_the_data_repeats_a_scene(count, each, shift):
    known = scenes(count)
    training = shots(known.repeat(each, 1, 1, 1), shift)
    copied = check(shots(known[torch.randint(count, (64,))], shift), training)
    assert copied.close > 0.9
    assert copied.repeated < 0.1 if each == 1 else copied.repeated > 0.9
    assert not check(scenes(64), training).copies


def test_merely_smooth_samples_are_no_copies():
    assert not check(0.5 + (scenes(64) - 0.5) / 2, scenes(200)).copies


def test_a_few_scenes_that_repeat_among_many_that_do_not_are_noticed():
    bursts = scenes(4)
    training = torch.cat([scenes(200), shots(bursts.repeat(12, 1, 1, 1), 0.02)])
    assert check(torch.cat([bursts.repeat(8, 1, 1, 1), scenes(32)]), training).copies


@pytest.mark.parametrize("count", [1, 2])
def test_too_few_different_pictures_give_no_verdict(count):
    known = scenes(count)
    assert check(known, shots(known.repeat(30, 1, 1, 1), 0.01)) is None

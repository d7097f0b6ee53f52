"""The flow, the labels' statistics and the check for copies, each against a known answer."""

import math

import pytest
import torch

from icp.analysis.attributes import Usual
from icp.prior import flow, labels


def towards(mean):
    """The exact velocity for a normal distribution of this mean and a variance of 1."""
    return lambda points, times: mean * (times * math.pi / 2).cos()[:, None].expand_as(points)


def test_the_exact_velocity_has_the_lowest_error_and_carries_noise_to_its_distribution():
    noise = torch.randn(4000, 2, generator=torch.Generator().manual_seed(0))
    errors = [flow.errors(towards(mean), noise + 3, torch.Generator().manual_seed(1)).mean() for mean in (2.5, 3, 3.5)]
    assert errors[1] == min(errors) == pytest.approx(1, abs=0.05)
    assert torch.allclose(flow.follow(towards(3), noise, 16), noise + 3, atol=0.01)
    assert torch.allclose(flow.invert(towards(3), noise + 3, 16).points[0], noise, atol=0.01)


@pytest.mark.parametrize(("guidance", "moved"), [(1, 2), (2.5, 5)])
def test_an_edit_moves_by_the_guided_difference_and_only_what_is_free(guidance, moved):
    path = flow.invert(towards(-1), torch.randn(5, 2), 8)
    both = towards(torch.tensor([1, -1]).repeat_interleave(5)[:, None])
    found = flow.divert(flow.guided(both, guidance), path, torch.zeros(5, 2), torch.tensor([1, 0]))
    assert torch.allclose(found, torch.tensor([moved, 0.0]), atol=0.02)


def test_no_edit_changes_exactly_nothing_however_rough_the_flow():
    def rough(points, times):
        return (7 * points + times[:, None]).sin()

    assert not flow.divert(rough, flow.invert(rough, torch.randn(5, 3), 2), torch.zeros(5, 3)).any()


def test_labels_are_tied_if_they_rule_each_other_out_and_not_if_they_only_tend_to_agree():
    torch.manual_seed(0)
    hair, big = torch.randint(3, (2000,)), torch.rand(2000) < 0.5
    table = torch.stack([hair == 0, hair == 1, big, big == (torch.rand(2000) < 0.85)], 1).int() * 2 - 1
    table[::7, 0] = 0
    assert labels.tied(table).nonzero().tolist() == [[0, 1], [1, 0]]


def test_a_region_is_where_its_own_label_shows_and_not_where_a_companion_does():
    torch.manual_seed(0)
    top = torch.rand(600) < 0.5
    bottom, pictures = top == (torch.rand(600) < 0.85), torch.randint(60, (600, 3, 32, 32), dtype=torch.uint8)
    pictures[top, :, 2:8, 8:24] += 150
    pictures[bottom, :, 24:30, 8:24] += 150
    table = torch.stack([top, bottom], 1).int() * 2 - 1
    found = labels.regions(table, pictures, labels.tied(table))
    assert found[0, 2:8, 8:24].min() > 0.9 and not found[0, 16:].any()
    assert found[1, 24:30, 8:24].min() > 0.9 and not found[1, :16].any()


def test_the_region_of_a_thing_that_moves_about_has_the_places_that_it_seldom_covers():
    torch.manual_seed(0)
    red, pictures = torch.arange(600) % 2 == 0, torch.randint(40, (600, 3, 32, 32), dtype=torch.uint8)
    for number, picture in enumerate(pictures):
        left = 22 if number % 20 < 2 else 2  # one in ten lies on the right
        picture[0 if red[number] else 2, 2:12, left : left + 8] = 220
    table = red[:, None].int() * 2 - 1
    (found,) = labels.regions(table, pictures, labels.tied(table))
    assert found[3:11, 3:9].min() > 0.9 and found[3:11, 23:29].min() > 0.9 and not found[18:].any()


def test_only_a_small_region_gets_a_margin():
    regions = torch.zeros(2, 32, 32)
    regions[0, 20:24, 14:18], regions[1, :12] = 1, 1
    expected = regions.clone()
    expected[0, 17:27, 11:21] = 1
    assert torch.equal(labels.widened(regions), expected)


def test_an_edit_has_worked_if_it_passes_the_middle_or_goes_half_the_way():
    usual, old, new = Usual(no=-8, yes=2), torch.tensor([-4, -14, -14, -4.0]), torch.tensor([-2, -8, -10, -3.5])
    assert usual.reached(old, new, 1).tolist() == [True, True, False, False]
    assert Usual(no=-2, yes=8).reached(-old, -new, -1).tolist() == [True, True, False, False]

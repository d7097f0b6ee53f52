import numpy as np
import pytest

from icp.metrics import active_dimensions, dependence, effective_rank, singular_values


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def test_singular_values_are_standard_deviations():
    assert singular_values(5 + np.array([[1, 3], [1, -3], [-1, 3], [-1, -3]])) == pytest.approx([3, 1])


@pytest.mark.parametrize("rank", [1, 3, 16])
def test_rank_finds_a_collapse_that_no_single_dimension_shows(rank):
    rotation = np.linalg.qr(normal(16, 16, seed=1)).Q
    codes = 7 + 100 * normal(2000, rank) @ rotation[:rank]
    assert effective_rank(codes) == pytest.approx(rank, rel=0.01)
    assert active_dimensions(codes) == 16


def test_constant_codes_have_no_rank():
    assert effective_rank(np.full((30, 4), 0.1)) == active_dimensions(np.full((30, 4), 0.1)) == 0


def test_active_dimensions_have_a_variance_above_a_hundredth():
    assert active_dimensions(normal(2000, 4) * [1, 0.12, 0.08, 0]) == 2


@pytest.mark.parametrize("rows, width", [(500, 60), (3000, 4), (6000, 200)])
def test_the_probe_tells_dependent_from_independent(rows, width):
    a = normal(rows, width)
    assert dependence(a, normal(rows, width, seed=1)) < 0.02
    assert dependence(a, a @ normal(width, width, seed=2)) > 0.97
    assert dependence(a, a**2) > 0.97


def test_the_probe_finds_products_and_waves():
    a = normal(2000, 3)
    assert dependence(a, a[:, :1] * a[:, 1:]) > 0.9
    assert dependence(a, np.sin(2 * a)) > 0.8


def test_dependence_that_hides_from_smooth_features_is_found():
    a = normal(3000, 2)
    assert dependence(a, np.sign(np.sin(9 * a[:, :1]))) > 0.4


@pytest.mark.parametrize("share", [0.2, 0.5, 0.8])
def test_dependence_is_the_share_of_variance(share):
    a, noise = normal(2, 4000, 8)
    assert dependence(a, share**0.5 * a + (1 - share) ** 0.5 * noise) == pytest.approx(share, abs=0.04)


def test_scale_and_dead_dimensions_do_not_count():
    a, noise = normal(2, 500, 4)
    assert dependence(1e-6 * a + 3, 1e6 * np.c_[a, 1e-3 * noise]) > 0.99
    assert dependence(a, np.c_[1e-3 * a, noise]) < 0.02
    assert dependence(a, np.full((500, 2), 0.1)) == dependence(np.full((500, 2), 0.1), a) == 0


def test_a_wide_collapsed_part_can_be_probed():
    a = normal(1000, 1).repeat(1100, axis=1)
    assert dependence(a, a**2) > 0.99

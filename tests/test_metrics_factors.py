"""SAP, modularity and the two scores with a fixed factor, on codes whose answers are known. And continuous factors."""

import math

import numpy as np
import pytest

from icp import UserError, metrics

RANDOM = np.random.default_rng(0)
GRID = np.indices((8, 8, 8, 8)).reshape(4, -1).T[:, :3]
SMOOTH = RANDOM.uniform(size=(4096, 3))
NOISE = RANDOM.normal(size=(4096, 3))
SCORES = [metrics.sap, metrics.modularity, metrics.factor_vae_score, metrics.beta_vae_score]


@pytest.mark.parametrize("factors", [GRID, SMOOTH], ids=["classes", "continuous"])
@pytest.mark.parametrize("score", SCORES)
def test_the_factors_themselves_score_1_in_any_order_and_at_any_scale(score, factors):
    assert score(1e-3 * (factors[:, ::-1] * [1, -2, 3] + 5), factors) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(("score", "chance"), [*zip(SCORES[::2] + SCORES[3:], [0, 1 / 3, 1 / 3], strict=True)])
def test_noise_scores_as_chance_does(score, chance):
    assert score(NOISE, GRID) == pytest.approx(chance, abs=0.1)


@pytest.mark.parametrize("degrees", [0, 20, 45])
def test_sap_of_a_turned_pair_is_the_cosine_of_twice_the_angle(degrees):
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    assert metrics.sap(GRID[:, :2] @ [[cos, -sin], [sin, cos]], GRID[:, :2]) == pytest.approx(cos**2 - sin**2, abs=1e-9)


def test_a_copied_dimension_costs_sap_its_factor_but_is_still_modular():
    codes = GRID[:, [0, 0, 1, 2]]
    assert (metrics.sap(codes, GRID), metrics.modularity(codes, GRID)) == pytest.approx((2 / 3, 1))


def test_modularity_weighs_information_in_nats_and_counts_a_constant_dimension_as_0():
    factors = np.indices((4, 2, 3, 50)).reshape(4, -1).T[:, :3]
    both = factors[:, 0] * 2 + factors[:, 1]  # 2 bits of one factor, 1 of another and none of the third
    assert metrics.modularity(both[:, None], factors) == pytest.approx(1 - 1 / (4 * 2))
    assert metrics.modularity(np.stack([factors[:, 0], 0 * both], 1), factors) == pytest.approx(0.5)


def test_a_factor_that_the_codes_lack_cannot_be_named_and_a_dead_dimension_has_no_vote():
    assert metrics.factor_vae_score(GRID[:, :1], GRID) == pytest.approx(1 / 3)
    assert metrics.beta_vae_score(GRID[:, :1], GRID) == pytest.approx(2 / 3, abs=0.05)
    assert metrics.factor_vae_score(np.c_[GRID[:, :2], 1e-3 * GRID[:, 2]], GRID) == pytest.approx(2 / 3, abs=0.01)


def test_the_older_metrics_take_continuous_factors_and_levels_that_are_not_whole():
    assert metrics.mig_binned(SMOOTH, SMOOTH) > 0.85 and metrics.mig_binned(NOISE, SMOOTH) < 0.01
    assert metrics.mig(SMOOTH, np.full(SMOOTH.shape, 5e-3), SMOOTH) > 0.85
    own, unrelated = (metrics.dci(codes[:1000], SMOOTH[:1000])["disentanglement"] for codes in (SMOOTH, NOISE))
    assert own > 0.9 and unrelated < 0.2
    assert metrics.mig_binned(GRID + NOISE, GRID * 0.3) == metrics.mig_binned(GRID + NOISE, GRID)
    lopsided = np.where(np.arange(4096) < 100, SMOOTH[:, 0], 1.5)[:, None]
    assert metrics.mig_binned(lopsided, lopsided) == pytest.approx(1)


@pytest.mark.parametrize("score", SCORES[1:])
def test_one_factor_is_too_few_to_tell_apart(score):
    with pytest.raises(UserError, match="two or more"):
        score(GRID, GRID[:, :1])

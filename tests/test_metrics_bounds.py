import numpy as np
import pytest
from scipy.special import log_softmax

from icp.metrics import infonce_bound, kl_bound, label_bound, probe_bound

CORRELATIONS = (0.0, 0.4, 0.7, 0.9)
WIDTH = 3


def channel(correlation, rows=1000):
    """x, z and I(x; z), where each pair of coordinates is standard normal with this correlation."""
    x, noise = np.random.default_rng(0).standard_normal((2, rows, WIDTH))
    return x, correlation * x + np.sqrt(1 - correlation**2) * noise, -WIDTH / 2 * np.log(1 - correlation**2)


def test_kl_by_hand():
    assert kl_bound([[0, 0]], [[1, 1]]) == 0
    assert kl_bound([[2, 0], [0, 0]], [[1, 1], [1, np.e]]) == pytest.approx((2 + (np.e**2 - 3) / 2) / 2)


def test_kl_is_tight_when_the_marginal_is_the_prior_and_above_otherwise():
    for correlation in CORRELATIONS:
        x, _, truth = channel(correlation, 20_000)
        mean, std = correlation * x, np.full(x.shape, np.sqrt(1 - correlation**2))
        assert kl_bound(mean, std) == pytest.approx(truth, abs=0.02)
        assert kl_bound(2 * mean, 2 * std) > truth and kl_bound(mean + 1, std) > truth


def true_critic_bound(x, z, correlation):
    return infonce_bound(-np.square(z[:, None] - correlation * x).sum(axis=2) / (2 * (1 - correlation**2)))


@pytest.mark.parametrize("bound", [true_critic_bound, lambda x, z, _: probe_bound(x, z)], ids=["infonce", "probe"])
def test_lower_bounds_rise_with_the_truth_and_stay_below_it(bound):
    found = []
    for correlation in CORRELATIONS:
        x, z, truth = channel(correlation)
        found.append(bound(x, z, correlation))
        assert truth - 0.25 < found[-1] < truth + 0.1  # a bound in expectation: allow for sampling error
    assert (np.diff(found) > 0.1).all()


def test_infonce_runs_from_zero_to_log_n():
    assert infonce_bound(np.full((8, 8), 1e6)) == pytest.approx(0)
    assert infonce_bound(1e4 * np.eye(8)) == pytest.approx(np.log(8))
    assert infonce_bound(np.eye(2)) == pytest.approx(np.log(2 * np.e / (np.e + 1)))


def test_label_bound_by_hand():
    labels = [0, 0, 0, 1]
    entropy = -(0.75 * np.log(0.75) + 0.25 * np.log(0.25))
    assert label_bound(np.log([[0.75, 0.25]] * 4), labels) == pytest.approx(0)
    assert label_bound(np.where(np.eye(2)[labels], 0, -np.inf), labels) == pytest.approx(entropy)


def test_label_bound_is_tight_for_the_true_posterior_and_below_otherwise():
    labels = np.arange(200) % 2
    guesses = np.where(np.arange(200) < 20, 1 - labels, labels)  # a channel that flips a tenth
    truth = np.log(2) + 0.1 * np.log(0.1) + 0.9 * np.log(0.9)
    found = [label_bound(log_softmax(np.log(odds) * np.eye(2)[guesses], axis=1), labels) for odds in (9, 2, 100)]
    assert found[0] == pytest.approx(truth) and max(found[1:]) < truth


@pytest.mark.parametrize("rows, width", [(20, 2048), (100, 50), (400, 2048)])
def test_probe_bound_on_images_with_wide_codes(rows, width):
    random = np.random.default_rng(0)
    x = random.standard_normal((rows, 4)) @ random.standard_normal((4, 192)) + 0.1 * random.standard_normal((rows, 192))
    codes = np.maximum(x @ random.standard_normal((192, width)), 0)
    assert 0.6 * np.log(rows / 2) < probe_bound(x, codes) <= np.log(rows / 2) + 1e-9
    assert probe_bound(x, random.permutation(codes)) < 0.1


def test_constants_hold_no_information():
    x, z, _ = channel(0.9, 50)
    assert probe_bound(x, np.full_like(z, 0.1)) == probe_bound(np.full_like(x, 0.1), z) == 0

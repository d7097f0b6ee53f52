import numpy as np
import pytest
from scipy.stats import norm

from benchmarks.mig import sampled_information, sampled_mig
from icp.base.errors import UserError
from icp.metrics import dci, gap, information_matrix, mig, mig_binned

FACTORS = np.indices((4, 5, 10)).reshape(3, -1).T.repeat(10, axis=0)
NOISE = np.random.default_rng(0).standard_normal((len(FACTORS), 3))
SCORES = pytest.mark.parametrize(
    "score", [mig_binned, lambda codes, factors: mig(codes, np.full(codes.shape, 0.01), factors)], ids=["binned", "mig"]
)


@SCORES
def test_perfect_codes_score_one_in_any_order(score):
    codes = np.c_[FACTORS, np.zeros(len(FACTORS))]
    assert score(codes, FACTORS) == pytest.approx(1, abs=0.003)
    assert score(-codes[:, [3, 1, 2, 0]], FACTORS) == pytest.approx(1, abs=0.003)


@SCORES
def test_duplicated_and_constant_codes_score_zero(score):
    assert score(np.c_[FACTORS, FACTORS], FACTORS) == pytest.approx(0, abs=1e-9)
    assert score(np.full((len(FACTORS), 3), 0.1), FACTORS) == pytest.approx(0, abs=1e-9)


@SCORES
def test_a_single_dimension_has_no_runner_up(score):
    assert score(FACTORS[:, :1], FACTORS) == pytest.approx(1 / 3, abs=0.003)


@SCORES
def test_factor_values_are_only_names(score):
    codes = FACTORS + 0.5 * NOISE
    assert score(codes, 7 - 10**12 * FACTORS) == pytest.approx(score(codes, FACTORS))


@SCORES
def test_the_order_of_rows_is_irrelevant(score):
    codes, rows = FACTORS + 0.5 * NOISE, np.random.default_rng(1).permutation(len(FACTORS))
    assert score(codes[rows], FACTORS[rows]) == pytest.approx(score(codes, FACTORS), abs=1e-4)


@SCORES
def test_a_constant_factor_is_refused(score):
    with pytest.raises(UserError, match="Factor 1 is constant"):
        score(NOISE, FACTORS * [1, 0, 1])


@pytest.mark.parametrize("std", [None, np.zeros((len(FACTORS), 2))])
def test_the_matrix_is_factors_by_dimensions(std):
    codes = np.c_[FACTORS[:, 2], FACTORS[:, 0] // 2]  # all of the last factor, and one bit of the first's two
    assert information_matrix(codes, FACTORS, std) == pytest.approx(np.array([[0, 0.5], [0, 0], [1, 0]]), abs=0.003)


def test_gap_by_hand():
    assert gap([[0.1, 0.9, 0.3], [0.5, 0.5, 0.0]]) == pytest.approx(0.3)


@pytest.mark.parametrize("means, stds", [((-1, 1), (1, 1)), ((0, 0), (1, 1e-2)), ((0, 0.1), (0.3, 0.2))])
@pytest.mark.parametrize("share", [0.5, 0.02])
@pytest.mark.parametrize("scale", [1e-20, 1, 1e20])
def test_two_gaussians_match_the_integral(means, stds, share, scale):
    z, step = np.linspace(-8, 8, 32_001, retstep=True)
    prior = np.array([share, 1 - share])
    joint = prior * norm.pdf(z[:, None], means, stds) + 1e-300
    expected = (
        (joint * np.log(joint / prior / joint.sum(axis=1, keepdims=True))).sum() * step / -(prior @ np.log(prior))
    )
    factor = (np.arange(100) >= 100 * share).astype(int)[:, None]
    found = mig(scale * np.array(means)[factor], scale * np.array(stds)[factor], factor)
    assert found == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(
    "low, high", [(0.5, 1), (0.02, 0.1), (2e-3, 2e-3), (1e-4, 1e-4), (1e-8, 1e-7), (1e-6, 2)], ids=str
)
def test_mig_agrees_with_sampling(low, high):
    random = np.random.default_rng(0)
    factors = random.integers([3, 6], size=(600, 2))
    mean = factors @ [[1, 0.1, 0], [0.1, 0.5, 0]] + random.standard_normal((600, 3)) * [0.3, 0.2, 1]
    std = np.exp(random.uniform(np.log(low), np.log(high), mean.shape))
    expected = sampled_information(mean, std, factors, samples=18_000)
    assert information_matrix(mean, factors, std) == pytest.approx(expected, abs=0.015)
    assert mig(mean, std, factors) == pytest.approx(gap(expected), abs=0.01)


def test_narrow_posteriors_in_one_dimension_and_wide_in_another():
    factors = FACTORS[::4]
    mean = factors + 0.2 * NOISE[::4]
    std = np.broadcast_to([1e-7, 0.3, 3], mean.shape)
    assert mig(mean, std, factors) == pytest.approx(sampled_mig(mean, std, factors), abs=0.01)


def test_many_rows_give_the_result_of_few():
    mean, std = FACTORS + 0.3 * NOISE, np.full(NOISE.shape, 0.01)
    repeated = [array.repeat(100, axis=0) for array in (mean, std, FACTORS)]
    assert mig(*repeated) == pytest.approx(mig(mean, std, FACTORS), abs=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_wider_posteriors_never_tell_more(seed):
    random = np.random.default_rng(seed)
    factors = random.integers(4, size=(300, 2))
    mean = factors @ random.standard_normal((2, 2)) + random.random() * random.standard_normal((300, 2))
    std = np.exp(random.standard_normal((300, 2)))
    matrices = [information_matrix(mean, factors, np.hypot(1e-3 * std, extra)) for extra in (0, 0.01, 0.1, 1, 10)]
    assert (np.diff(matrices, axis=0) < 0.005).all()


@pytest.mark.parametrize("scale", [1, 1e-9])
def test_dci_of_perfect_codes(scale):
    codes = scale * np.c_[NOISE, FACTORS][:, [4, 0, 5, 1, 3, 2]]
    assert dci(codes, FACTORS) == pytest.approx(
        {"disentanglement": 1, "completeness": 1, "informativeness": 1}, abs=0.02
    )


@pytest.mark.parametrize("codes", [np.ones_like(NOISE), NOISE], ids=["constant", "noise"])
def test_dci_of_useless_codes(codes):
    assert max(dci(codes, FACTORS).values()) < 0.05


def test_dci_of_one_mixture_in_every_dimension():
    scores = dci((FACTORS @ [[50], [10], [1]]).repeat(4, axis=1), FACTORS)
    assert scores["disentanglement"] < 0.05 and scores["completeness"] < 0.05 and scores["informativeness"] > 0.5


def test_dci_charges_duplicated_perfect_codes_to_completeness():
    scores = dci(np.c_[FACTORS, FACTORS], FACTORS)
    assert scores["disentanglement"] == pytest.approx(1)
    assert scores["completeness"] == pytest.approx(1 - np.log(2) / np.log(6), abs=0.05)

import subprocess
import sys
import warnings

import numpy as np
import pytest
import torch

from icp import metrics
from icp.base.errors import UserError

RANDOM = np.random.default_rng(0)
FACTORS = RANDOM.integers(3, size=(40, 2))
CODES = FACTORS + RANDOM.integers(8, size=(40, 2)) / 8  # eighths, which bfloat16 holds exactly
STD = np.full((40, 2), 0.25)
IMAGES = RANDOM.integers(9, size=(2, 2, 3, 8, 8)) / 8
CALLS = {
    "mig": (CODES, STD, FACTORS),
    "mig_binned": (CODES, FACTORS),
    "information_matrix": (CODES, FACTORS, STD),
    "gap": (CODES,),
    "dci": (CODES, FACTORS),
    "sap": (CODES, FACTORS),
    "modularity": (CODES, FACTORS),
    "factor_vae_score": (CODES, FACTORS),
    "beta_vae_score": (CODES, FACTORS),
    "mse": tuple(IMAGES),
    "ssim": tuple(IMAGES),
    "singular_values": (CODES,),
    "effective_rank": (CODES,),
    "active_dimensions": (CODES,),
    "dependence": (CODES, FACTORS / 2),
    "kl_bound": (CODES, STD),
    "label_bound": (np.full((40, 3), np.log(1 / 3)), FACTORS[:, 0]),
    "infonce_bound": (CODES[:2],),
    "probe_bound": (CODES, FACTORS / 2),
}


def tensor(array):
    return torch.tensor(array, dtype=torch.bfloat16, requires_grad=True)


@pytest.mark.parametrize("name", CALLS)
def test_arrays_lists_and_tensors_give_the_same_plain_result(name):
    metric, arguments = getattr(metrics, name), [array.copy() for array in CALLS[name]]
    expected = metric(*arguments)
    assert type(expected) in (float, int, dict, np.ndarray)
    np.testing.assert_equal(arguments, list(CALLS[name]))
    np.testing.assert_equal(metric(*(array.tolist() for array in arguments)), expected)
    assert metric(*map(tensor, arguments)) == pytest.approx(expected)


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize(
    "spoil",
    [lambda a: a * np.nan, lambda a: a[None], lambda a: a[:0], lambda a: a.astype(str), lambda a: [[1], [1, 2]]],
    ids=["nan", "axes", "empty", "text", "ragged"],
)
def test_each_bad_argument_is_refused(name, spoil):
    for index, argument in enumerate(CALLS[name]):
        with pytest.raises(UserError):
            getattr(metrics, name)(*CALLS[name][:index], spoil(argument), *CALLS[name][index + 1 :])


@pytest.mark.parametrize("name", [name for name, arguments in CALLS.items() if len(arguments) > 1])
def test_unequal_lengths_are_refused(name):
    with pytest.raises(UserError, match=r"same shape|one row for each"):
        getattr(metrics, name)(CALLS[name][0][1:], *CALLS[name][1:])


@pytest.mark.parametrize(
    "name, arguments, message",
    [
        ("mig", (CODES, -STD, FACTORS), "log-variance"),
        ("mig", (CODES, None, FACTORS), "mig_binned"),
        ("sap", (CODES, 0 * CODES), "constant"),
        ("kl_bound", (CODES, 0 * STD), "infinite"),
        ("label_bound", (CODES, FACTORS[:, 0] % 2), "log_softmax"),
        ("label_bound", (np.log([[0.5, 0.5]]), [2]), r"\[0, 2\)"),
        ("infonce_bound", (CODES,), "N×N"),
        ("dependence", (CODES[:19], CODES[:19]), "at least 20"),
        ("probe_bound", (CODES[:19], CODES[:19]), "at least 20"),
        ("mse", tuple(255 * IMAGES), "255"),
        ("ssim", tuple(IMAGES.transpose(0, 1, 3, 4, 2)), "N×C×H×W"),
    ],
)
def test_mistakes_are_explained(name, arguments, message):
    with pytest.raises(UserError, match=message):
        getattr(metrics, name)(*arguments)


def test_importing_the_metrics_loads_no_heavy_library():
    code = "import sys, icp.metrics; assert not {'torch', 'scipy', 'sklearn', 'skimage'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    "score",
    [
        metrics.information_matrix,
        metrics.mig_binned,
        lambda codes, factors: metrics.mig(codes, np.full(codes.shape, 0.1), factors),
        metrics.dci,
        metrics.dependence,
        lambda codes, factors: metrics.effective_rank(codes),
    ],
)
def test_a_metric_warns_of_too_few_rows_and_only_then(score):
    random = np.random.default_rng(0)
    codes, factors = random.normal(size=(2000, 12)), random.integers(0, 4, (2000, 1))
    with pytest.warns(UserWarning, match="20 examples are too few"):
        score(codes[:20], factors[:20])
    with warnings.catch_warnings(action="error"):
        score(codes, factors)

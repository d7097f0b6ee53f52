"""Calibrated probabilities, and telling a classifier's own kind of picture from others."""

import json

import numpy as np
import pytest
import torch
from app_fixtures import ROOT
from PIL import Image
from scipy.special import softmax

import icp
from icp.analysis.classifiers import calibrating
from icp.analysis.data_loading import open_data
from icp.cli import main
from icp.metrics.confidence import calibration_error, temperature

RELEASED = ROOT / "app/checkpoints/cifar10/icp"


def test_calibration_error_is_the_mean_gap_between_confidence_and_accuracy():
    probabilities = np.array([[0.9, 0.1]] * 10 + [[0.4, 0.6]] * 10)
    labels = np.array([0] * 7 + [1] * 3 + [1] * 7 + [0] * 3)
    assert calibration_error(probabilities, labels) == pytest.approx((0.2 + 0.1) / 2)


@pytest.mark.parametrize("true", [0.4, 1.0, 3.0])
def test_the_temperature_that_made_the_labels_is_found(true):
    random = np.random.default_rng(0)
    logits = 3 * random.standard_normal((6000, 5))
    labels = (softmax(logits / true, 1).cumsum(1) < random.random((6000, 1))).sum(1)
    assert temperature(logits, labels) == pytest.approx(true, rel=0.06)


def test_three_right_answers_do_not_make_a_model_certain():
    logits = np.array([[2.0, 0.0]] * 3)
    assert softmax(logits / temperature(logits, np.zeros(3, int)), 1)[0, 0] == pytest.approx(0.8, abs=1e-3)


@pytest.mark.parametrize("count", [4, 15, 400])
def test_a_threshold_from_any_number_of_scores_passes_95_in_100(count):
    draws = torch.randn(300, count, generator=torch.Generator().manual_seed(0))
    thresholds = torch.tensor([calibrating._predicted_threshold(each) for each in draws])
    assert 0.94 < 1 - torch.special.ndtr(thresholds).mean() < 0.975


@pytest.mark.parametrize("seed", range(6))
def test_no_centre_stands_for_a_single_picture(seed):
    random = np.random.default_rng(seed)
    sizes = random.choice([1, 1, 2, 5, 130], 4)
    classes = torch.tensor(np.repeat(np.arange(4), sizes))
    traits = torch.tensor(random.standard_normal((len(classes), 8)) ** 5).float()  # outliers tempt k-means
    for group in calibrating._groups(traits, classes):
        assert len(group) >= max(2, min(10, sizes[classes[group[0]]]))


def test_its_own_kind_passes_on_validation_and_the_figures_are_those_of_its_answers(classifier):
    model = icp.load(classifier)
    data = open_data(model, classifier.parents[1] / "data", labelled=True)
    assert model.familiar(data.batch(data.splits["validation"])).float().mean() >= 0.95
    rows = data.splits["test"]
    familiar, probabilities = model.familiar(data.batch(rows)), model.classify(data.batch(rows))
    assert familiar.dtype == torch.bool and model.metrics["familiar"] == pytest.approx(familiar.float().mean())
    expected = calibration_error(probabilities.numpy(), data.labels[rows])
    assert model.metrics["calibration_error"] == pytest.approx(expected, abs=1e-5)
    assert model.familiar([]).shape == (0,)


def test_saving_again_keeps_the_calibration(classifier, tmp_path):
    model, images = icp.load(classifier), torch.rand(20, 3, 16, 16, generator=torch.Generator().manual_seed(0))
    model.save(tmp_path / "copy")
    copy = icp.load(tmp_path / "copy")
    assert torch.equal(copy.classify(images, "z"), model.classify(images, "z"))
    assert copy.calibration.threshold == model.calibration.threshold
    assert torch.equal(copy.calibration.centres, model.calibration.centres)


def test_the_command_says_none_of_these_and_its_json_keeps_its_shape(classifier, tmp_path, capsys):
    own, blank = str(next((classifier.parents[1] / "data").rglob("*.png"))), str(tmp_path / "blank.png")
    Image.new("RGB", (16, 16), "grey").save(blank)
    main(["classify", str(classifier), own, blank])
    assert ["none of these" in line for line in capsys.readouterr().out.splitlines()] == [False, True]
    main(["classify", str(classifier), own, blank, "--json"])
    plain = json.loads(capsys.readouterr().out)
    assert set(plain[blank]) == set(icp.load(classifier).labels)
    main(["classify", str(classifier), own, blank, "--json", "--familiar"])
    assert json.loads(capsys.readouterr().out)[blank] == {"probabilities": plain[blank], "familiar": False}


def test_a_model_of_the_first_release_says_that_it_cannot_tell(autoencoder):
    with pytest.raises(icp.UserError, match="cannot tell"):
        icp.load(RELEASED).familiar(torch.zeros(1, 3, 32, 32))
    with pytest.raises(icp.UserError, match="knows no classes"):
        icp.load(autoencoder).familiar(torch.zeros(1, 3, 16, 16))

"""Calibrated probabilities, and telling a classifier's own kind of picture from others."""

import csv
import json

import numpy as np
import pytest
import torch
from app_fixtures import ROOT
from PIL import Image
from scipy.special import softmax
from torch.nn import functional as F

import icp
from icp.analysis.classifiers import calibrating
from icp.analysis.classifiers.limits import centres_and_limits
from icp.analysis.data_loading import open_data
from icp.cli import main
from icp.metrics.confidence import calibration_error, temperature
from icp.metrics.headline import headline
from icp.model.calibration import Calibration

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


def taught(classes):
    """The calibration of a few pictures' traits, and a function that says which other traits it takes as familiar."""
    traits = F.normalize(torch.cat(classes))
    labels = torch.cat([torch.full([len(each)], label) for label, each in enumerate(classes)])
    centres, limits = centres_and_limits(traits, labels, calibrating._groups(traits, labels))
    calibration = Calibration({}, centres, 0.0, 0.0, limits=limits)
    return calibration, lambda rows: calibration.strangeness(rows, torch.zeros(len(rows), 1)) <= 0


@pytest.mark.parametrize("seed", range(4))
def test_each_class_has_its_own_limit_and_an_odd_correction_loosens_none(seed):
    torch.manual_seed(seed)
    means, strangers = torch.randn(2, 384), torch.randn(300, 384)
    tight, varied = (mean + spread * torch.randn(106, 384) for mean, spread in zip(means, (0.3, 2.0), strict=True))
    half_like_tight = means[0] + 3 * torch.randn(100, 384)
    for odd in (strangers[:0], strangers[:1]):
        calibration, familiar = taught([torch.cat([tight[:6], odd]), varied[:6]])
        assert familiar(tight).all() and familiar(varied).float().mean() > 0.9 and familiar(odd).all()
        assert familiar(strangers).float().mean() < 0.05 and familiar(half_like_tight).float().mean() < 0.05
        assert (F.normalize(odd) @ calibration.centres.T < 0.8).all()  # no centre is the odd picture itself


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


def test_every_way_of_asking_says_none_of_these(classifier, tmp_path, capsys):
    own, blank = str(next((classifier.parents[1] / "data/red").glob("*.png"))), str(tmp_path / "blank.png")
    Image.new("RGB", (16, 16), "grey").save(blank)
    model, command, wanted = icp.load(classifier), ["classify", str(classifier), own, blank], ["red", "none of these"]
    assert [each.label for each in model.answer([own, blank])] == wanted
    assert model.classify([own, blank], none=True).argmax(1).tolist() == [model.labels.index("red"), 3]
    main(command)
    assert ["none of these" in line for line in capsys.readouterr().out.splitlines()] == [False, True]
    main([*command, "--json"])
    plain = json.loads(capsys.readouterr().out)
    assert [max(each, key=each.get) for each in plain.values()] == wanted and set(plain[own]) == set(model.labels)
    assert sum(plain[blank].values()) == pytest.approx(1)
    main([*command, "--json", "--familiar"])
    full = json.loads(capsys.readouterr().out)
    assert [each["answer"] for each in full.values()] == wanted and full[blank]["familiar"] is False
    assert set(full[blank]["probabilities"]) == set(model.labels)
    main([*command, "--out", str(tmp_path / "answers.csv")])
    assert [row["answer"] for row in csv.DictReader((tmp_path / "answers.csv").read_text().splitlines())] == wanted


def test_an_answer_names_the_wider_group_only_where_it_is_torn_within_one():
    def group(*shares, strangeness=-1.0):
        return icp.Answer.of(["oak_tree", "maple_tree", "pine_tree", "bus"], shares, strangeness, None).group

    assert group(0.5, 0.4, 0.05, 0.05) == ("a tree", pytest.approx(0.95))
    assert not group(0.9, 0.1, 0, 0) and not group(0.5, 0, 0, 0.5) and not group(0.5, 0.5, 0, 0, strangeness=1.0)


def test_a_model_that_ignores_a_rare_class_is_judged_by_mean_recall():
    task, labels = icp.Classify(2), torch.tensor([0] * 210 + [1] * 20)
    always_ok = [(torch.tensor([[1.0, 0.0]]).expand(230, -1), labels)]
    whole = task.scores(always_ok, detailed=True)
    assert headline(whole) == headline(task.scores(always_ok), whole) == ("mean recall", 0.5, 0.5)
    assert headline({"accuracy": 0.75, "confusion": [[5, 0], [2, 3]]}) == ("accuracy", 0.75, 0.5)
    assert headline({}) is None


def test_a_model_of_the_first_release_says_that_it_cannot_tell(autoencoder):
    with pytest.raises(icp.UserError, match="cannot tell"):
        icp.load(RELEASED).familiar(torch.zeros(1, 3, 32, 32))
    with pytest.raises(icp.UserError, match="knows no classes"):
        icp.load(autoencoder).familiar(torch.zeros(1, 3, 16, 16))

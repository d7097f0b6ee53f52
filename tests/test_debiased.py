"""ICP-debiased: finding a shortcut without labels for it, and leaving data that has none alone."""

import numpy as np
import pytest
import torch
from PIL import Image

import icp
from icp.analysis.classifiers.shortcuts import evenly, find_shortcut, ridge
from icp.base.images import Preprocessing
from icp.data.dataset import Contents, Dataset
from icp.data.splits import TEST, TRAIN
from icp.networks.trunks import Trunk
from icp.publishing.shortcut_sheet import mended_rows


def cued(classes, agreement, own=2.5, count=1500):
    """Features with a faint sign of the class, and a strong one of a cue that agrees with it so often."""
    labels = torch.arange(count) % classes
    other = (labels + torch.randint(1, classes, [count])) % classes
    cues = torch.where(torch.rand(count) < agreement, labels, other)
    features = torch.randn(count, 60)
    features[torch.arange(count), labels] += own
    features[torch.arange(count), 10 + cues] += 6
    return features, labels, cues


@pytest.mark.parametrize(("classes", "own"), [(2, 2.5), (4, 3.5)])
def test_z_takes_the_cue_and_y_is_right_where_the_cue_is_wrong(classes, own):
    torch.manual_seed(0)
    features, labels, seen_cues = cued(classes, 0.95, own)
    found, plain = (
        find_shortcut(features, labels, labels, classes),
        ridge(features, labels, evenly(labels), classes, 0.1),
    )
    unseen, truth, cues = cued(classes, 0.0, own)
    assert (found.easy(unseen).argmax(1) == cues).float().mean() > 0.97
    before, after = ((each(unseen).argmax(1) == truth).float().mean() for each in (plain[0], found.robust))
    assert before < 0.4 and after > 0.7
    assert 0.5 < found.wrong / (seen_cues != labels).sum() <= 1


@pytest.mark.parametrize(("own", "mislabelled"), [(1.0, 0), (2.5, 0), (8.0, 0), (8.0, 0.05)])
def test_hard_and_mislabelled_pictures_are_no_shortcut(own, mislabelled):
    torch.manual_seed(0)
    features, labels, _ = cued(2, 0.5, own)
    labels = torch.where(torch.rand(len(labels)) < mislabelled, 1 - labels, labels)
    assert find_shortcut(features, labels, labels, 2) is None


def test_the_regression_scores_each_row_as_a_fit_without_it_does():
    features, labels, _ = cued(3, 0.9, count=30)
    weights = torch.rand(30) / 15
    without = ridge(features[1:], labels[1:], weights[1:], 3, 0.5)[0]
    torch.testing.assert_close(ridge(features, labels, weights, 3, 0.5)[1][0], without(features[0]), atol=1e-3, rtol=0)


def test_a_run_answers_by_y_and_shows_what_z_leaned_on(tmp_path, monkeypatch):
    """Each picture's first pixels number it, and the trunk gives features with a known shortcut for that number."""
    torch.manual_seed(0)
    features, labels, cues = map(torch.cat, zip(cued(2, 0.95, count=800), cued(2, 0.5, count=200), strict=True))
    pixels = np.random.default_rng(0).integers(0, 256, (1000, 8, 8, 3), np.uint8)
    pixels[:, 0, 0, :2] = np.column_stack(np.divmod(np.arange(1000), 256))

    def known(trunk, images):
        high, low = (255 * images[:, :2, 0, 0]).round().long().T
        return torch.nn.functional.pad(features[256 * high + low], (0, trunk.width - 60)) / 2

    monkeypatch.setattr(Trunk, "features", known)
    contents = Contents("Noise", "", np.repeat([TRAIN, TEST], [800, 200]), labels.numpy(), ["a", "b"])
    data = Dataset("folder", Preprocessing(8), pixels, contents, "noise")
    options = {"data": data, "out": tmp_path, "classify": True, "method": "icp-debiased", "image_size": 8, "steps": 30}
    with pytest.raises(icp.UserError, match="Add --freeze"):
        icp.train("folder", **options)
    (model,) = icp.train("folder", freeze=True, **options)
    parts, shown = model.metrics["parts"], mended_rows(model, data)
    assert parts["z"]["accuracy"] < 0.6 and model.metrics["accuracy"] == parts["y"]["accuracy"] > 0.8
    assert (cues != labels)[shown].tolist() == [True] * 8 and min(shown) >= 800
    card = (tmp_path / "icp-debiased/seed-0/README.md").read_text()
    assert "own method" in card and "z found a shortcut" in card
    assert Image.open(tmp_path / "icp-debiased/seed-0/shortcut.png").width > 1000

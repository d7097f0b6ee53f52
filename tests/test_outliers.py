"""The chance of "none of these": learning it from outliers, and the bundled classifiers that have it."""

import numpy as np
import pytest
import torch
from icp_app.photos.examples import photo
from PIL import Image
from toys import draw_discs

import icp
from icp.cli import main
from icp.training.outlier_exposure import regression


def test_the_regression_passes_95_in_100_and_finds_what_sets_outliers_apart():
    own, others, new = torch.randn(3, 1500, 10, generator=torch.Generator().manual_seed(0)) + 7
    others[:, 5] += 4
    *weights, bias = regression(own, others, 1500)
    passing = [(rows @ torch.stack(weights) + bias <= 0).float().mean() for rows in (new, others)]
    assert passing[0] == pytest.approx(0.95, abs=0.02) and passing[1] < 0.03


def test_a_classifier_learns_from_a_folder_of_other_things(classifier, tmp_path, capsys):
    for path in draw_discs(tmp_path / "grey", each=20).rglob("*.png"):
        Image.open(path).convert("L").save(path)
    words = ["add-outliers", classifier, "--outliers", tmp_path / "grey", "--data", classifier.parents[1] / "data"]
    main([*map(str, words), "--out", str(tmp_path / "new")])
    old, new = icp.load(classifier), icp.load(tmp_path / "new")
    pictures = [classifier.parents[1] / "data/red/0.png", tmp_path / "grey/red/0.png"]
    beside, spread = new.classify(pictures, none=True), new.classify(pictures)
    assert new.familiar(pictures).tolist() == (beside[:, -1] < 0.5).tolist() == [True, False]
    torch.testing.assert_close(beside[:, :-1] / (1 - beside[:, -1:]), old.classify(pictures), atol=1e-3, rtol=0)
    assert spread.sum(1).tolist() == pytest.approx([1, 1]) and spread[1].max() < 0.67
    assert new.metrics["outliers_familiar"] < 0.5 and "outliers sure" in capsys.readouterr().err
    with pytest.raises(icp.UserError, match="not the data"):
        icp.add_outliers(old, tmp_path / "other", tmp_path / "grey", tmp_path / "grey")


def test_its_own_pictures_are_refused_as_outliers(classifier, tmp_path):
    data = classifier.parents[1] / "data"
    with pytest.raises(icp.UserError, match="are the model's own pictures"):
        icp.add_outliers(classifier, tmp_path / "new", data, data)
    assert not (tmp_path / "new").exists()
    own, alike = torch.randn(2, 300, 10, generator=torch.Generator().manual_seed(0))
    with pytest.raises(icp.UserError, match="cannot tell these outliers"):
        regression(own, alike, 300)


def test_the_bundled_model_uses_a_photos_detail_and_sees_a_tiny_picture_alike_at_either_size():
    model, cat = icp.load("bundled:cifar10-pretrained-v2"), photo("A cat").picture
    tiny = cat.resize((32, 32))
    sharp, enlarged = model.trunk.features(model.prepare([cat, tiny]))
    (plain,) = model.trunk.features(torch.tensor(np.array(tiny)).permute(2, 0, 1)[None] / 255)
    assert torch.cosine_similarity(plain, enlarged, 0) > 0.99 > torch.cosine_similarity(plain, sharp, 0)

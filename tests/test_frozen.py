"""Classifiers on a frozen trunk, which is the real DINOv2 from the Hub."""

import os
from dataclasses import replace

import numpy as np
import pytest
import torch
from app_fixtures import ROOT
from icp_app.menus import is_finished
from icp_app.photos.examples import photo
from PIL import Image, ImageDraw
from toys import draw_discs, run_icp

import icp
from icp.analysis.data_loading import open_data
from icp.cli import main
from icp.networks import trunks

BUNDLED = ROOT / "app/checkpoints/cifar10-pretrained-v2"
OPTIONS = {"classify": True, "freeze": True, "steps": 40, "image_size": 16}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("frozen")


@pytest.fixture(scope="module")
def models(root):
    return icp.train("folder", data=draw_discs(root / "data", each=12), out=root / "runs", **OPTIONS)


@pytest.fixture
def looks(monkeypatch):
    """How many images a trunk has been shown."""
    counts, real = [], trunks.Trunk.features
    monkeypatch.setattr(
        trunks.Trunk, "features", lambda trunk, images: counts.append(len(images)) or real(trunk, images)
    )
    return counts


def test_the_features_are_those_of_the_published_transformer(models):
    import timm

    trunk, images = models[0].trunk, torch.rand(2, 3, 128, 128, generator=torch.Generator().manual_seed(0))
    published = timm.create_model(f"hf-hub:{trunk.repository}", pretrained=True, img_size=128).eval()
    mean, std = (torch.tensor(published.pretrained_cfg[key]).view(3, 1, 1) for key in ("mean", "std"))
    torch.testing.assert_close(trunk.features(images), published((images - mean) / std), atol=2e-3, rtol=2e-3)


def test_the_model_learns_holds_no_trunk_and_answers_pictures_as_it_did_cached_features(models, root):
    model, baseline = models
    assert (root / "runs/icp/seed-0/model.safetensors").stat().st_size < 2e6 and model.width == baseline.width
    assert model.trunk.repository in (root / "runs/icp/seed-0/README.md").read_text().replace("\\", "")
    data = open_data(model, root / "data", labelled=True)
    rows = data.splits["train"][::3]
    assert np.array_equal(model.classify(data.batch(rows)).argmax(1), data.labels[rows])
    cached = icp.analysis.evaluation.encode_rows(model, data, rows)[0]
    torch.testing.assert_close(model.encode(data.batch(rows)), cached, atol=5e-3, rtol=5e-3)
    assert not model.familiar([photo("A cat").picture, photo("A rocket").picture]).any()


def test_features_are_computed_once_and_again_if_their_cache_is_damaged(models, root, tmp_path, looks):
    icp.train("folder", data=root / "data", out=tmp_path, method="icp", infomax="infonce", **OPTIONS)
    main(["classify", str(root / "runs/icp/seed-0"), str(root / "data/red"), "--json"])
    assert not sum(looks)
    for file in (icp.data.cache.root() / "features").glob("*.npz"):
        file.write_bytes(file.read_bytes()[:-99])
    scores = icp.evaluate(models[0], root / "data", "validation")
    assert sum(looks) == scores["images"] + len(models[0].learned_from)  # the probes are fitted on those


def test_with_no_network_loading_says_what_is_needed_and_use_exits_2(models, root, tmp_path):
    env = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path), "ICP_CACHE": str(tmp_path)}
    done = run_icp("classify", root / "runs/icp/seed-0", next((root / "data").rglob("*.png")), env=env)
    loading, using = done.stderr.splitlines()
    assert done.returncode == 2 and "dinov2.lvd142m (88 MB)" in loading and "no cached copy" in using


def test_other_weights_under_the_trunks_name_are_refused(models):
    with pytest.raises(icp.UserError, match="not the one that this model was trained on"):
        replace(models[0].trunk, checksum="0" * 64).fetch()


@pytest.mark.parametrize("options", [{}, {"classify": True, "backbone": "resnet20"}])
def test_freezing_needs_a_classifier_and_a_pretrained_backbone(options, discs, tmp_path):
    with pytest.raises(icp.UserError, match="--freeze is for"):
        icp.train("folder", data=discs, out=tmp_path, freeze=True, **options)


def test_teaching_a_few_pictures_leaves_nothing_in_the_cache(root, models, tmp_path, monkeypatch):
    monkeypatch.setenv("ICP_CACHE", str(tmp_path))
    files = {folder.name: sorted(folder.iterdir()) for folder in sorted((root / "data").iterdir())}
    (model,) = icp.teach({name: own[:5] for name, own in files.items()}, "icp")
    assert model.labels == list(files) and not list(tmp_path.iterdir())
    for label, own in enumerate(files.values()):
        assert (model.classify(own[5:]).argmax(1) == label).float().mean() > 0.8
    assert not model.familiar(photo("A cat").picture)
    with pytest.raises(icp.UserError, match="'b' needs at least two"):
        icp.teach({"a": own, "b": own[:1]})


def test_teaching_learns_from_every_picture_and_tells_colours_apart(tmp_path):
    def thing(colour):
        picture = Image.fromarray(random.integers(90, 200, (5, 5), dtype=np.uint8)).resize((64, 64)).convert("RGB")
        ImageDraw.Draw(picture).regular_polygon(
            (32, 32, 20), int(random.integers(3, 8)), random.uniform(0, 360), colour
        )
        return picture

    random = np.random.default_rng(0)
    classes = {"red": [thing("red") for _ in range(5)], "green": [thing("green") for _ in range(5)]}
    classes["blue"] = [*(thing("blue") for _ in range(9)), photo("A rocket").picture]  # the tenth is a correction
    (model,) = icp.teach(classes, "icp")
    assert (
        model.trunk.colour
        and model.classify([thing(name) for name in [*classes] * 2]).argmax(1).tolist() == [0, 1, 2] * 2
    )
    assert model.classify(classes["blue"][9]).argmax() == 2 and model.familiar(classes["blue"][9])
    evidence = model.saliency([thing(name) for name in classes])
    assert evidence[:, 54:74, 54:74].mean() > 2 * evidence[:, :16].mean()  # the colour is in the middle
    model.save(tmp_path)
    assert "validation" not in (tmp_path / "README.md").read_text() and is_finished(icp.load(tmp_path))


@pytest.mark.parametrize("method", ["icp", "baseline"])
def test_the_bundled_models_know_a_sharp_cat_and_turn_away_coffee_and_portraits(method):
    model = icp.load(BUNDLED / method)
    pictures = [photo(name).picture for name in ("A cat", "A cup of coffee", "Eileen Collins", "Grace Hopper")]
    assert model.labels[model.classify(pictures[0]).argmax()] == "cat"
    assert model.familiar(pictures).tolist() == [True, False, False, False]


def test_the_everyday_model_names_photos_and_sees_all_of_a_wide_one():
    model, wide = icp.load("bundled:everyday"), Image.new("RGB", (700, 300), "grey")
    wide.paste(photo("A horse").picture.resize((200, 200)), (0, 50))  # outside the centre square
    answers = model.answer([photo("A cup of coffee").picture, photo("A rocket").picture, wide])
    assert [each.label for each in answers] == ["cup", "rocket", "horse"]

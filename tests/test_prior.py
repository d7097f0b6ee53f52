"""Edits and samples that are learned from labels, on discs whose size and colour can be read off the picture."""

import shutil

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw
from toys import run_icp

import icp
from icp.base.errors import Caution
from icp.training.prior_trainer import PriorTrainer

RED, BLUE, BIG, SMALL = (220, 30, 30), (30, 30, 220), 10.5, 6
SMALL_RUN = {"method": "icp", "image_size": 32, "batch_size": 16, "network_width": 32, "perceptual": 0, "z_width": 8}


def disc(big, red, random):
    image = Image.new("RGB", (32, 32), (int(random.integers(40)),) * 3)
    radius = (BIG if big else SMALL) + random.uniform(-0.7, 0.7)
    ImageDraw.Draw(image).circle(tuple(random.uniform(13, 19, 2)), radius, RED if red else BLUE)
    return image


def discs_of(big, red):
    random = np.random.default_rng(1)
    return [disc(big, red, random) for _ in range(12)]


def is_big(pictures):
    return (pictures.amax(1) > 0.45).sum((1, 2)) > np.pi * ((BIG + SMALL) / 2) ** 2


def is_red(pictures):
    return pictures[:, 0].sum((1, 2)) > pictures[:, 2].sum((1, 2))


def share(marks):
    return float(marks.float().mean())


@pytest.fixture(scope="module")
def confounded(tmp_path_factory):
    """Big discs are red, and small ones blue, in 85% of the rows."""
    folder, random = tmp_path_factory.mktemp("confounded"), np.random.default_rng(0)
    rows = ["file_name,Big,colour,split"]
    for number in range(600):
        big = number % 2 == 0
        red = big == (random.random() < 0.85)
        disc(big, red, random).save(folder / f"{number}.png")
        split = ["train", "validation", "test"][(number >= 500) + (number >= 570)]  # many are near copies
        rows.append(f"{number}.png,{'yes' if big else 'no'},{'red' if red else 'blue'},{split}")
    (folder / "metadata.csv").write_text("\n".join(rows))
    return folder


@pytest.fixture(scope="module")
def folder(confounded, tmp_path_factory):
    out = tmp_path_factory.mktemp("prior")
    icp.train("folder", data=confounded, out=out, steps=200, **SMALL_RUN)
    return out / "icp" / "seed-0"


@pytest.fixture(scope="module")
def model(folder):
    return icp.load(folder)


def test_yes_or_no_columns_and_categories_are_offered_with_their_figures(model, folder):
    assert sorted(model.attributes) == ["big", "colour: blue", "colour: red"]
    card = (folder / "README.md").read_text()
    assert "| big " in card and "taken away" in card and "nearest training picture" in card


@pytest.mark.parametrize("red", [False, True])
@pytest.mark.parametrize("big", [False, True])
def test_an_edit_changes_its_own_attribute_and_not_one_that_goes_with_it(model, big, red):
    codes = model.encode(discs_of(big, red))
    resized = model.edit(codes, {"big": -1 if big else 1})
    assert share(is_big(resized) != big) >= 0.8 and share(is_red(resized) == red) >= 0.9
    painted = model.edit(codes, {"colour: blue" if red else "colour: red": 1})
    assert share(is_red(painted) != red) >= 0.8 and share(is_big(painted) == big) >= 0.8


def test_an_edit_sets_a_state(model):
    codes = model.encode(discs_of(big=False, red=False))
    assert (model.states(codes)["big"] == -1).all() and (model.states(codes)["colour: blue"] == 1).all()
    for change in ({}, {"big": 0}, {"big": -1}, {"BIG": -1, "blue": 1}, {"no_big": 1}, torch.zeros(model.width)):
        assert torch.allclose(model.edit(codes, change), model.decode(codes), atol=1e-6)


def test_edits_combine_and_a_row_of_amounts_is_the_same_as_one_at_a_time(model):
    codes = model.encode(discs_of(big=False, red=False))
    both = model.edit(codes, {"big": 1, "colour: red": 1})
    assert share(is_big(both) & is_red(both)) >= 0.8
    amounts = torch.linspace(-1, 1, 5)
    strip = model.edit(codes[0], {"big": amounts, "colour: red": 1})
    each = torch.cat([model.edit(codes[:2], {"colour: red": 1, "big": amount})[:1] for amount in amounts])
    assert torch.allclose(strip, each, atol=1e-3)
    other = model.edit(codes, {"big": 1, "colour: red": 1}, variation=1)
    assert not torch.allclose(other, both, atol=0.05) and share(is_big(other)) >= 0.8


def test_samples_have_the_asked_attributes_and_their_detail(model):
    codes = model.sample(24, seed=0, attributes={"big": 1, "colour: red": -1})
    pictures = model.decode(codes)
    assert (is_big(pictures) & ~is_red(pictures)).all() and codes[:, model.detail].std(0).min() > 0
    assert (model.states(codes)["big"] > 0.8).all() and (model.states(codes)["colour: red"] < -0.8).all()
    with pytest.warns(Caution, match="2 of the 2 samples lack"):
        model.sample(2, seed=0, attributes={"red": 1, "blue": 1})
    assert torch.equal(model.sample(3, seed=1), model.sample(3, seed=1)) and model.sample(0).shape == (0, model.width)
    assert 0.2 < share(is_red(model.decode(model.sample(48, seed=2)))) < 0.8
    assert torch.allclose(model.examples, model.sample(12, seed=0), atol=1e-3)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"bigg": 1}, "Did you mean.*big"),
        ({"big": "much"}, "must be a number"),
        ({"big": float("nan")}, "must be a number"),
        ({"big": 1, "Big": -1}, "twice"),
        ({"big": [1, 1, 1]}, "1 or N amounts"),
    ],
)
def test_a_wrong_edit_is_refused(model, change, said):
    with pytest.raises(icp.UserError, match=said):
        model.edit(model.examples[:2], change)


def test_the_prior_is_saved_with_its_model_and_not_taken_for_anothers(model, folder, autoencoder, tmp_path):
    model.save(tmp_path / "copy")
    change = {"big": 1, "colour: red": -1}
    assert torch.equal(icp.load(tmp_path / "copy").edit(model.examples, change), model.edit(model.examples, change))
    shutil.copy(folder / "prior.safetensors", shutil.copytree(autoencoder, tmp_path / "other"))
    with pytest.warns(Caution, match="other weights"):
        assert icp.load(tmp_path / "other").prior is None


def test_class_folders_give_edits_to_a_model_without_a_detail_map(autoencoder, discs):
    model = icp.load(autoencoder)
    assert model.attributes == ["blue", "green", "red"]
    codes = model.encode(sorted((discs / "red").iterdir()))
    assert share(model.edit(codes, {"green": 1}).sum((2, 3)).argmax(1) == 1) >= 0.8


def test_a_stopped_prior_goes_on_to_the_same_weights_and_an_extension_learns_it_anew(discs, tmp_path, monkeypatch):
    run = {"data": discs, "method": "beta-vae", "preset": "quick", "image_size": 16, "steps": 4, "prior_steps": 6}
    (whole,) = icp.train("folder", out=tmp_path / "whole", **run)
    save, seen = PriorTrainer.save, []

    def save_and_die(fit):
        save(fit)
        seen.append(fit.progress.steps)
        if len(seen) == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(PriorTrainer, "save", save_and_die)
    with pytest.raises(KeyboardInterrupt):
        icp.train("folder", out=tmp_path / "stopped", save_every=3, **run)
    (resumed,) = icp.train("folder", out=tmp_path / "stopped", save_every=3, **run)
    assert seen == [3, 6]
    torch.testing.assert_close(resumed.prior.network.state_dict(), whole.prior.network.state_dict(), rtol=0, atol=0)

    (longer,) = icp.train("folder", out=tmp_path / "stopped", extend=True, **run | {"steps": 6})
    earlier = icp.load(tmp_path / "stopped/beta-vae/seed-0/earlier/steps-4")
    assert earlier.prior.training.model == whole.prior.training.model != longer.prior.training.model


def test_a_prior_can_be_added_to_a_finished_model(discs, tmp_path):
    options = {"method": "icp", "preset": "quick", "image_size": 16, "steps": 30, "prior_steps": 0}
    (plain,) = icp.train("folder", data=discs, out=tmp_path / "run", **options)
    with pytest.raises(icp.UserError, match="add-prior"):
        plain.sample(1, attributes={"red": 1})
    done = run_icp("add-prior", tmp_path / "run/icp/seed-0", "--data", discs, "--steps", 60, "--out", tmp_path / "new")
    added = icp.load(tmp_path / "new")
    assert done.returncode == 0 and f"Attributes that can be edited: {', '.join(added.attributes)}" in done.stderr
    assert added.attributes and icp.load(tmp_path / "run/icp/seed-0").prior is None
    torch.testing.assert_close(added.state_dict(), plain.state_dict(), rtol=0, atol=0)
    fewer = icp.add_prior(plain, tmp_path / "fewer", discs, steps=60, without=added.attributes[0])
    assert fewer.attributes == added.attributes[1:] and "--without" in (tmp_path / "fewer/README.md").read_text()
    with pytest.raises(icp.UserError, match="Did you mean 'red'"):
        icp.add_prior(plain, tmp_path / "other", discs, without=["redd"])


def test_pictures_without_labels_get_a_prior_whose_samples_have_detail(discs, tmp_path):
    for number, path in enumerate(discs.glob("*/*")):
        (tmp_path / "flat").mkdir(exist_ok=True)
        shutil.copy(path, tmp_path / "flat" / f"{number}{path.suffix}")
    icp.train("folder", data=tmp_path / "flat", out=tmp_path / "run", steps=4, prior_steps=4, **SMALL_RUN)
    model = icp.load(tmp_path / "run/icp/seed-0")
    codes = model.sample(8, seed=0)
    assert model.attributes == [] and model.states(codes) == {} and codes[:, model.detail].std(0).min() > 0
    shift = torch.zeros(model.width).index_fill(0, torch.tensor(0), 1)
    assert not torch.equal(model.edit(codes, shift), model.decode(codes))
    with pytest.raises(icp.UserError, match="no attribute"):
        model.sample(1, attributes={"red": 1})

"""The names of the bundled models, and of their sliders."""

import pytest
import torch
from icp_app.registry import BUNDLED

import icp
from icp.base.errors import nearest
from icp.cli import main
from icp.model import bundled, hub


def test_a_short_name_gives_the_newest_bundle_and_a_whole_name_its_own(tmp_path, monkeypatch):
    for name in ("cats", "cats-v9", "cats-10", "cats-paper"):
        for method in ("beta-vae", "icp-tc"):
            (tmp_path / name / method).mkdir(parents=True)
            (tmp_path / name / method / "config.json").touch()
    monkeypatch.setattr(bundled, "_bundles", lambda: list(tmp_path.iterdir()))
    for name, folder in {
        "cats": "cats-10/icp-tc",
        "cats/beta-vae": "cats-10/beta-vae",
        "cats-v9": "cats-v9/icp-tc",
        "cats-paper/beta-vae": "cats-paper/beta-vae",
    }.items():
        assert hub.locate(f"bundled:{name}") == tmp_path / folder


def test_no_superseded_model_is_installed():
    series = [bundled._series_and_version(each.name)[0] for each in BUNDLED.iterdir()]
    assert len(set(series)) == len(series)
    assert icp.load("bundled:celeba/icp").preprocessing.size >= 128


@pytest.mark.parametrize("ending", ["", "/icp", "/beta-vae"])
def test_a_superseded_name_is_told_what_to_use(ending):
    with pytest.raises(icp.UserError, match=f"Use 'bundled:celeba{ending}', the newest.*by its path"):
        icp.load(f"bundled:celeba-128{ending}")


def test_the_list_has_every_folder(capsys):
    main(["models"])
    names = [line.split()[0] for line in capsys.readouterr().out.splitlines()]
    assert "bundled:celeba" in names and set(map(bundled.locate, names)) == set(BUNDLED.glob("*/*"))


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("bundled:celba", "bundled:celeba"),
        ("bundled:celeba/betavae", "bundled:celeba/beta-vae"),
        ("bundled:../checkpoints/celeba/icp", "bundled:celeba/icp"),
        ("bundle:celeba", "bundled:celeba"),
        ("cifar10", "bundled:cifar10"),
    ],
)
def test_a_wrong_name_gets_the_nearest(wrong, right):
    with pytest.raises(icp.UserError, match=f"Did you mean '{right}'"):
        icp.load(wrong)


def test_the_nearest_name_may_hold_the_wrong_one_and_may_be_none():
    names = ["smiling", "eyeglasses", "blond hair", "black hair"]
    for wrong, right in {"smile": 0, "glasses": 1, "Blonde": 2, "black_hair": 3}.items():
        assert nearest(wrong, names) == f" Did you mean {names[right]!r}?"
    assert nearest("xyz", names) == ""


@pytest.mark.parametrize("method", ["icp-tc", "beta-vae"])
def test_a_sprites_sliders_run_towards_more_of_their_name(method):
    model, places = icp.load(f"bundled:dsprites/{method}"), torch.arange(64.0)
    for name, weights in {"x position": places, "y position": places[:, None], "scale": None}.items():
        (index,) = (each.index for each in model.dimensions if each.name == name)
        ends = icp.traverse(model, dimensions=[index], frames=2)[0, :, 0]
        first, last = (each.sum() if weights is None else (each * weights).sum() / each.sum() for each in ends)
        assert last > 1.3 * first, name

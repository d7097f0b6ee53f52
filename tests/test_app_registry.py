import shutil

import pytest
from app_fixtures import editing, pixels
from icp_app import menus, registry
from icp_app.cli import main
from icp_app.ui import sliders
from icp_app.ui.judging import verdict

import icp


@pytest.fixture
def models(app_models, tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "BUNDLED", tmp_path / "none")
    return shutil.copytree(app_models, tmp_path / "models")


def find(*sources):
    return registry.ModelRegistry([str(each) for each in sources]).entries()


def places(pairs):
    return [[entry.place for entry in pair] for pair in pairs]


def test_given_models_come_first_and_the_bundled_ones_fill_the_other_tabs(models, monkeypatch):
    monkeypatch.setattr(registry, "BUNDLED", models / "b")
    entries = find(models / "a/beta-vae/seed-0", models / "a")
    assert [entry.model.title for entry in entries] == ["β-VAE", "ICP", "ICP", "Baseline"]
    assert places(menus.pairs(entries[2:])) == [["icp/seed-0", "baseline/seed-0"]]


def test_pairs_go_by_structure_data_and_seed_and_not_by_name(models):
    runs = models / "a"
    for method in ("icp", "beta-vae"):
        with editing(shutil.copytree(runs / method / "seed-0", runs / method / "seed-1")) as config:
            config["training"] |= {"seed": 1, "method": "mine"}
    with editing(shutil.copytree(runs / "beta-vae/seed-0", runs / "another")) as config:
        config["data"]["fingerprint"] = "other data"
    pairs = menus.pairs(find(runs))
    assert places(pairs) == [["icp/seed-0", "beta-vae/seed-0"], ["icp/seed-1", "beta-vae/seed-1"], ["another"]]


def test_models_that_look_alike_get_different_captions(models):
    for name in ("one", "two"):
        shutil.copytree(models / "a", models / name)
    entries = find(models / "one", models / "two")
    assert len(set(menus.captions([(entry,) for entry in entries]))) == 4


def test_a_damaged_model_is_skipped_in_a_search_and_refused_by_name(models, capsys):
    (models / "a/icp/seed-0/model.safetensors").write_bytes(b"cut off")
    assert len(find(models / "a")) == 1
    assert "Skipping" in capsys.readouterr().err
    with pytest.raises(icp.UserError):
        find(models / "a/icp/seed-0")


def test_mistakes_exit_2_with_the_cause(tmp_path, capsys):
    for flags, cause in (
        (["--models", str(tmp_path)], "holds no model"),
        (["--models", str(tmp_path / "missing")], "no such folder"),
        (["--port", "70000"], "1 to 65535"),
    ):
        with pytest.raises(SystemExit, match="2"):
            main(flags)
        assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("here", "tested", "ending"),
    [
        ((1, 2), (3, 4), "ICP draws this picture better, with 50% less error, as on the test set (25%)."),
        ((2, 1), (3, 4), "β-VAE draws this picture better, with 50% less error, but on the test set ICP has 25% less."),
        ((0, 0), (4, 3), "both draw this picture equally well, but on the test set β-VAE has 25% less."),
        ((1, 2), (3, 3), "ICP draws this picture better, with 50% less error, but on the test set they tie."),
    ],
)
def test_the_verdict_names_the_winner_and_where_the_test_set_disagrees(app_models, here, tested, ending):
    pair = [icp.load(app_models / "a" / method / "seed-0") for method in ("icp", "beta-vae")]
    for model, error in zip(pair, tested, strict=True):
        model.metrics["mse"] = error
    assert verdict(pair, [{"mse": error, "ssim": 0.5} for error in here]) == f"At 16×16 and 6 numbers each, {ending}"


def test_a_slider_of_y_has_two_different_ends_where_z_draws_alone():
    model = icp.load(registry.BUNDLED / "dsprites/icp-tc")
    low, high = map(pixels, sliders.ends(model, [model.span("y").start]))
    assert model.slider_part == "z" and abs(low - high).mean() > 0.01

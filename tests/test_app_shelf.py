import shutil

import pytest
from app_fixtures import editing
from icp_app import shelf
from icp_app.cli import main

import icp


@pytest.fixture
def models(app_models, tmp_path):
    return shutil.copytree(app_models, tmp_path / "models")


def places(pairs):
    return [[entry.place for entry in pair] for pair in pairs]


def test_given_models_come_first_and_the_bundled_ones_fill_the_other_tabs(models, monkeypatch):
    monkeypatch.setattr(shelf, "BUNDLED", models / "b")
    entries = shelf.stock([str(models / "a/beta-vae/seed-0"), str(models / "a")])
    assert [entry.model.title for entry in entries] == ["β-VAE", "ICP", "ICP", "Baseline"]
    assert places(shelf.pairs(shelf.classifiers(entries))) == [["icp/seed-0", "baseline/seed-0"]]


def test_pairs_go_by_structure_data_and_seed_and_not_by_name(models):
    runs = models / "a"
    for method in ("icp", "beta-vae"):
        with editing(shutil.copytree(runs / method / "seed-0", runs / method / "seed-1")) as config:
            config["training"] |= {"seed": 1, "method": "mine"}
    with editing(shutil.copytree(runs / "beta-vae/seed-0", runs / "another")) as config:
        config["data"]["fingerprint"] = "other data"
    pairs = shelf.pairs(shelf.find([str(runs)]))
    assert places(pairs) == [["icp/seed-0", "beta-vae/seed-0"], ["icp/seed-1", "beta-vae/seed-1"], ["another"]]


def test_models_that_look_alike_get_different_captions(models):
    for name in ("one", "two"):
        shutil.copytree(models / "a", models / name)
    entries = shelf.find([str(models / "one"), str(models / "two")])
    assert len(set(shelf.captions([(entry,) for entry in entries]))) == 4


def test_a_damaged_model_is_skipped_in_a_search_and_refused_by_name(models, capsys):
    (models / "a/icp/seed-0/model.safetensors").write_bytes(b"cut off")
    assert len(shelf.find([str(models / "a")])) == 1
    assert "Skipping" in capsys.readouterr().err
    with pytest.raises(icp.UserError):
        shelf.find([str(models / "a/icp/seed-0")])


def test_mistakes_exit_2_with_the_cause(tmp_path, capsys):
    for flags, cause in (
        (["--models", str(tmp_path)], "holds no model"),
        (["--models", str(tmp_path / "missing")], "no such folder"),
        (["--port", "70000"], "1 to 65535"),
    ):
        with pytest.raises(SystemExit, match="2"):
            main(flags)
        assert cause in capsys.readouterr().err

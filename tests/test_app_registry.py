import os
import shutil
from dataclasses import replace
from itertools import pairwise

import pytest
from app_fixtures import editing
from icp_app import menus, registry, strips
from icp_app.cli import main
from icp_app.deploy import main as deploy
from icp_app.edits import Edit
from icp_app.photos import starts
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
    for method in ("icp", "baseline"):
        shutil.copytree(models / "b" / method / "seed-0", models / "bundled/b" / method)
    monkeypatch.setattr(registry, "BUNDLED", models / "bundled")
    entries = find(models / "a/beta-vae/seed-0", models / "a")
    assert [entry.model.title for entry in entries] == ["β-VAE", "ICP", "ICP", "Baseline"]
    assert places(menus.pairs(entries[2:])) == [["b/icp", "b/baseline"]]


def test_pairs_go_by_structure_data_and_seed_and_not_by_name(models):
    runs = models / "a"
    for method in ("icp", "beta-vae"):
        with editing(shutil.copytree(runs / method / "seed-0", runs / method / "seed-1")) as config:
            config["training"] |= {"seed": 1, "method": "mine"}
    with editing(shutil.copytree(runs / "beta-vae/seed-0", runs / "another")) as config:
        config["data"]["fingerprint"] = "other data"
    pairs = menus.pairs(find(runs))
    assert places(pairs) == [["icp/seed-0", "beta-vae/seed-0"], ["icp/seed-1", "beta-vae/seed-1"], ["another"]]


def test_two_sweeps_are_never_crossed_and_the_menu_names_their_folders(models):
    for name in ("one/cats", "two/cats", "two/dogs"):
        shutil.copytree(models / "a", models / name)
    found = registry.ModelRegistry([str(models / name) for name in ("one/cats", "two/cats", "two/dogs")])
    menu = menus.Menu(found, menus.draws, paired=True)
    assert [len({entry.source.parents[1] for entry in pair}) for pair in menu.choices()] == [1, 1, 1]
    options = menu.offer()["options"]
    assert [each["data"].partition(" · ")[0] for each in options] == ["one/cats", "two/cats", "dogs"]
    assert {each["name"] for each in options} == {"icp and beta-vae · seed 0"}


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


def test_a_save_in_use_outlives_newer_ones_and_its_folder_but_the_menu_follows_the_folders(models, monkeypatch):
    monkeypatch.setattr(registry, "LOOK_EVERY", 0)
    shutil.rmtree(models / "a/beta-vae")
    found = registry.ModelRegistry([str(models / "a")])
    menu, mine = menus.Menu(found, menus.draws), found.saved(found.entries()[0].save)
    ((_, promised),) = menu.options()
    for second in range(8):
        os.utime(models / "a/icp/seed-0/config.json", (second, second))
        assert found.entries()[0].save != mine.save
    (models / "a/icp").rename(models / "a/renamed")
    assert [each["name"] for each in menu.offer()["options"]] == ["renamed · seed 0"]
    assert found.saved(mine.save) is mine and menu.choose(promised) == (mine,)


def test_a_run_that_has_not_saved_yet_is_waited_for(models, monkeypatch, capsys):
    monkeypatch.setattr(registry, "LOOK_EVERY", 0)
    monkeypatch.setattr(registry, "BUNDLED", models / "b")
    (run := models / "new/icp/seed-0").joinpath("state").mkdir(parents=True)
    (run / "state/lock").touch()
    found = registry.ModelRegistry([str(models / "new")], patient=True)
    assert found.unsaved == ["new"] and "has not saved" in capsys.readouterr().err
    shutil.copytree(models / "a/icp/seed-0", run, dirs_exist_ok=True)
    assert found.entries()[0].name == "new/icp/seed-0" and not found.unsaved


def test_a_bundled_model_is_paired_within_its_bundle(models, monkeypatch):
    for name in ("one/icp", "one/beta-vae", "two/icp"):
        shutil.copytree(models / "a" / name.partition("/")[2] / "seed-0", models / "bundled" / name)
    monkeypatch.setattr(registry, "BUNDLED", models / "bundled")
    assert places(menus.pairs(find())) == [["one/icp", "one/beta-vae"], ["two/icp"]]


def test_a_space_keeps_the_names_of_runs(models, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "copytree", lambda *_, **__: None)  # the packages, with every bundled model
    deploy(["alice/demo", "--out", str(tmp_path / "space"), "--models", str(models / "a")])
    names = [entry.name for entry in find(*sorted((tmp_path / "space/models").iterdir()))]
    assert names == ["a/icp/seed-0", "a/beta-vae/seed-0"]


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
    ("here", "tested", "wanted"),
    [
        ((1, 2), (3, 4), ("ICP draws this picture with 50% less error.", "The test set agrees.")),
        ((2, 1), (3, 4), ("β-VAE draws this picture with 50% less error.", "On the test set, ICP has 25% less error.")),
        ((0, 0), (4, 3), ("Both draw this picture about equally well.", "On the test set, β-VAE has 25% less error.")),
        ((98, 100), (99, 97), ("Both draw this picture about equally well.", "On the test set they are about equal.")),
    ],
)
def test_the_verdict_names_the_winner_and_where_the_test_set_disagrees(app_models, here, tested, wanted):
    pair = [icp.load(app_models / "a" / method / "seed-0") for method in ("icp", "beta-vae")]
    for model, error in zip(pair, tested, strict=True):
        model.metrics["mse"] = error
        model.info["run"]["parameters"] = 100
    assert verdict(pair, [{"mse": error, "ssim": 0.5} for error in here]) == wanted


def test_the_verdict_tells_of_mig_and_of_unequal_sizes_and_training(app_models):
    pair = [icp.load(app_models / "a" / method / "seed-0") for method in ("icp", "beta-vae")]
    for model, mig, weights, steps in zip(pair, (0.2, 0.6), (150, 100), (3, 9), strict=True):
        model.metrics["mig"], model.info["run"]["parameters"], model.info["training"]["steps"] = mig, weights, steps
    assert verdict(pair, [{"mse": 1, "ssim": 0.5}] * 2)[1].endswith(
        "By MIG, β-VAE separates the known factors better. "
        "This is no even match: ICP has more weights and they differ in steps (3 and 9)."
    )


@pytest.mark.parametrize("rest", [-1, -0.97, 0, 0.4, 1])
def test_a_strip_has_the_rest_and_both_ends_and_no_wide_gap(rest):
    stops = strips.Slider("key", -1, rest, 1).stops(5)
    assert rest in stops and (stops[0], stops[-1]) == pytest.approx((-1, 1))
    assert all(0 < later - earlier <= 0.501 for earlier, later in pairwise(stops))


def test_right_means_more_of_a_dimensions_name_and_named_ones_lead(app_models):
    model = icp.load(app_models / "a/icp/seed-0")
    model.dimensions[1] = replace(model.dimensions[1], name="age", sign=-1, low=-2, high=5)
    code, key = model.examples[:1], starts.dimension_key(1)
    assert sliders.ranked(model)[0].name == "age" and 'data-low="-5" data-high="2"' in sliders.parts(model)
    assert starts.of_codes(model, code)[0].rests[key] == -code[0, 1]
    assert Edit(model, code[0], {}).shifts([{key: 3}]).tolist() == [[0, -3, 0, 0, 0, 0]]

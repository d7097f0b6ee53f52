"""The scripts in `train/` are recipes that one can edit, and a run resumes from its saved config."""

import inspect
import runpy
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from toys import ROOT, interrupted, plan

import icp
from icp.base.datasets import DATASETS
from icp.config import presets
from icp.training.planning import plan_runs
from icp.training.prior_trainer import PriorTrainer

SMALL = {"preset": "quick", "method": "icp", "image_size": 8, "batch_size": 8, "steps": 6}


@pytest.fixture
def script(monkeypatch, tmp_path):
    """The runs that a script would train, after one edit of its text."""
    plans = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("icp.training.launch.launch", lambda request: plans.append(plan_runs(request)))

    def run(name, *flags, edit=("", "")):
        text = (ROOT / f"train/{name}.py").read_text()
        assert edit[0] in text
        Path("script.py").write_text(text.replace(*edit, 1))
        monkeypatch.setattr("sys.argv", ["script.py", *map(str, flags)])
        runpy.run_path("script.py", run_name="__main__")
        return plans.pop()

    return run


@pytest.mark.parametrize("name", DATASETS)
def test_an_unedited_script_is_the_command(name, script):
    recipe = runpy.run_path(ROOT / f"train/{name}.py")["RECIPE"]
    assert recipe.is_like(presets.recipe_of(name).default)
    ours, theirs = script(name, "--data", "photos"), plan(name, data="photos")
    assert [(each.config, each.command) for each in ours] == [(each.config, each.command) for each in theirs]


def test_a_changed_number_changes_the_run_and_flags_still_win(script):
    ours, rival = script("celeba", edit=("beta=0.5", "beta=2.0"))
    assert (ours.config.beta, rival.config.beta) == (2, 0.005) and "--beta 2.0" in ours.command
    assert script("celeba", edit=('"beta": 0.005', '"beta": 0.01'))[1].config.beta == 0.01
    assert script("celeba", "--steps", 7, edit=("steps=4_000", "steps=9"))[0].config.steps == 7
    assert [each.config.method for each in script("celeba", edit=('"beta-vae")', '"vib")'))] == ["icp", "vib"]
    with pytest.warns(UserWarning, match="changes in the script have no effect"):
        assert script("celeba", "--preset", "paper", edit=("beta=0.5", "beta=2.0"))[0].config.beta == 5


def test_at_most_six_files_lie_between_a_script_and_an_optimiser_step(discs, tmp_path, monkeypatch):
    def note_the_stack(*_):
        raise StopIteration({Path(frame.filename) for frame in inspect.stack()})

    monkeypatch.setattr("icp.training.optim.Muon.step", note_the_stack)
    monkeypatch.setattr("sys.argv", ["", "--data", str(discs), "--out", str(tmp_path), "--image-size", "8"])
    with pytest.raises(StopIteration) as stop:
        runpy.run_path(str(ROOT / "train/folder.py"), run_name="__main__")
    ours = [path for path in stop.value.value if path.is_relative_to(ROOT / "icp") or path.parent == ROOT / "train"]
    assert 3 <= len(ours) <= 6


def test_a_run_resumes_from_its_saved_config_whatever_the_defaults_have_become(discs, tmp_path, monkeypatch):
    (whole,) = icp.train("folder", data=discs, out=tmp_path / "whole", beta=0.3, **SMALL)
    with interrupted(3):
        icp.train("folder", data=discs, out=tmp_path / "broken", beta=0.3, **SMALL)
    known = presets.recipe_of("folder").tasks["reconstruct"]
    monkeypatch.setitem(known, "quick", replace(known["quick"], config=replace(known["quick"].config, lr=9.0)))
    with pytest.raises(icp.UserError, match=r"beta was 0\.3, now 0\.4"):
        icp.train("folder", data=discs, out=tmp_path / "broken", method="icp", beta=0.4)
    (resumed,) = icp.train("folder", data=discs, out=tmp_path / "broken", method="icp")
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)
    assert resumed.info["run"]["command"] == whole.info["run"]["command"]


def test_the_priors_steps_may_change_until_it_begins(discs, tmp_path):
    run = SMALL | {"data": discs, "out": tmp_path}
    with interrupted(3):
        icp.train("folder", prior_steps=100, **run)
    with interrupted(2, PriorTrainer):
        icp.train("folder", prior_steps=4, **run)
    with pytest.raises(icp.UserError, match="prior_steps was 4, now 5"):
        icp.train("folder", prior_steps=5, **run)
    (model,) = icp.train("folder", **run)
    assert model.prior.training.steps == model.info["training"]["prior_steps"] == 4

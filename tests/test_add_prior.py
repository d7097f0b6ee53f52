"""`icp add-prior` has the flags and the resuming of `icp train`."""

import pytest
import torch
from toys import interrupted

import icp
from icp.cli import main
from icp.training.prior_trainer import PriorTrainer


@pytest.fixture(scope="module")
def plain(discs, tmp_path_factory):
    out = tmp_path_factory.mktemp("plain")
    icp.train("folder", data=discs, out=out, method="icp", preset="quick", image_size=8, steps=4)
    return out / "icp/seed-0"


def test_it_goes_on_after_a_stop_in_its_steps_or_its_last_writes(plain, discs, tmp_path, monkeypatch):
    whole = icp.add_prior(plain, tmp_path / "whole", discs, steps=6)
    words = ["add-prior", str(plain), "--data", str(discs), "--out", str(tmp_path / "new"), "--threads", "1"]
    with interrupted(3, PriorTrainer):
        main([*words, "--steps", "6"])
    with pytest.raises(icp.UserError, match="other steps"):
        icp.add_prior(plain, tmp_path / "new", discs, steps=7)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("icp.training.add_prior.write_results", lambda *_: 1 / 0)
        main(words)
    main(words)
    resumed = icp.load(tmp_path / "new")
    torch.testing.assert_close(resumed.prior.network.state_dict(), whole.prior.network.state_dict(), rtol=0, atol=0)
    assert resumed.metrics and (tmp_path / "new/README.md").exists()


def test_it_never_writes_into_another_models_folder(plain, discs):
    with pytest.raises(icp.UserError, match="not empty"):
        icp.add_prior(plain, plain, discs, steps=2)


def test_a_dry_run_gives_the_time_and_writes_nothing(plain, discs, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("icp.training.add_prior.time_prior", lambda *_: 0.4)
    icp.add_prior(plain, tmp_path / "new", discs, dry_run=True, max_time="100s")
    assert "170 steps of the prior would take about 90 s" in capsys.readouterr().out and not list(tmp_path.iterdir())

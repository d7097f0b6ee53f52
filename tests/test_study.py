"""`icp study`: equal tuning, resuming, and a verdict that says no more than the seeds do."""

import csv

import numpy as np
import pytest
import torch

import icp
from icp.analysis.disentangling import kept, validation_mig
from icp.cli import main
from icp.publishing.report.evidence import interval, is_higher
from icp.publishing.report.study import verdict
from icp.training.planning import plan_runs
from icp.training.study import study


def test_an_interval_is_between_order_statistics_and_knows_its_coverage():
    assert interval([5, 1, 3, 2, 4]) == (3, 1, 5, 1 - 2 / 32) and interval([7]) == (7, 7, 7, 0)
    assert interval(range(10)) == (4.5, 1, 8, 1 - 22 / 1024)


def test_a_method_is_better_only_when_enough_seeds_agree():
    high, low, wild = [0.6, 0.61, 0.62, 0.63, 0.64], [0.2, 0.21, 0.22, 0.23, 0.24], [0.1, 0.15, 0.7, 0.8, 0.9]
    assert verdict({"A": high, "B": low, "C": wild}) == [
        "A is better than B.",
        "The seeds do not tell any other pair apart.",
    ]
    assert verdict({"A": high[:3], "B": low[:3]}) == ["The seeds do not tell any of these methods apart."]
    assert not is_higher(high, high) and not is_higher(low, high)
    assert sum(is_higher(*pair) for pair in np.random.default_rng(0).normal(size=(200, 2, 5))) <= 10


def test_a_study_tunes_equally_on_validation_data_resumes_and_reports_every_seed(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("icp.publishing.saved.model_plots", lambda model: {})  # they would be most of the time
    factors = np.indices((16, 16)).reshape(2, -1).T
    images = np.repeat(np.repeat(factors[:, None, :] * 15, 8, 1), 4, 2).astype(np.uint8)
    np.savez(tmp_path / "bars.npz", images=images, factors=factors)
    out, words = tmp_path / "out", ["study", "folder", "--data", str(tmp_path / "bars.npz"), "--trials", "2"]
    words += [
        "--out",
        str(out),
        "--method",
        "annealed-vae",
        "icp",
        "--steps",
        "3",
        "--image-size",
        "8",
        "--z-width",
        "2",
    ]
    words += ["--y-width", "2", "--beta", "4"]
    main([*words, "--seed", "0"])
    first = {path: path.stat().st_mtime_ns for path in out.rglob("model.safetensors")}
    main([*words, "--seed", "0", "1"])
    assert len(first) == 4 and all(path.stat().st_mtime_ns == written for path, written in first.items())
    data = icp.data.load("folder", tmp_path / "bars.npz", size=8, channels=1)
    for method, setting in (("icp", "beta"), ("annealed-vae", "capacity")):
        best = max(
            sorted(out.glob(f"{setting}-*/{method}")), key=lambda run: validation_mig(icp.load(run / "seed-0"), data)
        )
        assert [*out.glob(f"*/{method}/seed-1")] == [best / "seed-1"]
    report, rows = (out / "report/study.md").read_text(), [*csv.DictReader((out / "report/runs.csv").open())]
    assert len(rows) == 6 and report in capsys.readouterr().out and "do not tell any of these" in report
    assert f"{icp.load(best / 'seed-1').metrics['mig']:.3f}" in report and (out / "report/trade-off.png").exists()
    assert "| y from z | z from y |" in report and "chosen, at an end of the range" in report


def test_a_study_has_the_papers_objective_and_widens_a_range_until_its_best_is_inside(monkeypatch, tmp_path):
    """Nothing trains: a run's folder is its settings, and its MIG peaks where β is 0.5."""
    data, found = icp.data.load("folder", {"x": np.eye(400).reshape(-1, 20, 20), "factors": np.c_[:400] % 2}), []
    data.splits["validation"] = np.arange(20)
    monkeypatch.setattr("icp.training.job.open_data", lambda *_: data)
    for name, stand_in in {
        "launch": lambda request, summary: [each.config for each in plan_runs(request)],
        "load": lambda config: config,
        "validation_mig": lambda config, data: 1 / (1 + abs(np.log(config.beta / 0.5))),
        "write_study": lambda trials, out: found.extend(trials),
    }.items():
        monkeypatch.setattr(f"icp.training.study.{name}", stand_in)
    study("faces3d", {"out": tmp_path}, trials=3, widen=2)
    tried = {name: [each for each in found if each.method == name] for name in ("dip-vae-i", "icp-standard", "icp")}
    assert [each.value for each in tried["dip-vae-i"]] == [0.25, 0.5, 1]
    assert [(each.value, each.chosen) for each in tried["icp"][:2]] == [(0.4, True), (0.8, False)]
    runs = [tried[name][0].folders[0] for name in ("icp-standard", "icp")]
    assert [(run.variant, run.gamma, run.beta) for run in runs] == [("standard", 1, 0.4), ("sequential", 5, 0.4)]
    assert [(run.z_width, run.y_width) for run in runs] == [(10, 2), (5, 7)]


@pytest.mark.parametrize(
    ("flags", "message"),
    [([], "known factors"), (["--method", "baseline"], "no bottleneck"), (["--beta", "1", "2"], "its own sweep")],
)
def test_a_study_that_could_not_be_scored_is_refused_before_it_trains(discs, tmp_path, capsys, flags, message):
    with pytest.raises(SystemExit):
        main(["study", "folder", "--data", str(discs), "--out", str(tmp_path / "out"), "--image-size", "16", *flags])
    assert message in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_a_part_that_the_decoder_ignores_is_not_kept():
    class Echo:
        """Its picture is its second part, twice."""

        span = staticmethod({"z": slice(0, 1), "y": slice(1, 2)}.get)
        encode, decode = staticmethod(lambda images: images), staticmethod(lambda codes: codes[:, [1, 1]])

    codes = torch.randn(500, 1).repeat(1, 2)
    assert (kept(Echo, codes, "z"), kept(Echo, codes, "y")) == (0, 1)

"""The plan, the dry run, and lengths in epochs and in time."""

import io
import re
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode
from toys import make_run

import icp
from icp.analysis import cost
from icp.analysis.passes import affordable
from icp.base.images import Preprocessing
from icp.base.sizes import seconds_of
from icp.cli import COMMANDS, main
from icp.config.request import make_request
from icp.data import progress
from icp.data.survey import surveying
from icp.model.tasks import new_model
from icp.objective.architecture import Architecture
from icp.training import deadline, length, timing
from icp.training.job import Job
from icp.training.machine import Machine
from icp.training.memory_check import count_weights
from icp.training.prior_stage import new_prior

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="their plans are those of a CPU")
SMALL = {"preset": "quick", "image_size": 8, "batch_size": 8, "method": "icp"}


@pytest.fixture(autouse=True)
def brief_timing(monkeypatch):
    monkeypatch.setattr(timing, "SECONDS", 1e-9)


def resolved(recipe="folder", **flags):
    job = Job.of(make_request(recipe, flags))
    length.set_length(job)
    return job.plans


def test_a_run_starts_with_its_plan_and_its_log_has_a_line_now_and_then(discs, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(progress, "LINE_SECONDS", 1e-9)
    (model,) = icp.train("folder", data=discs, out=tmp_path, epochs=0.5, prior_steps=2, **SMALL | {"image_size": 16})
    sizes = [len(rows) for rows in icp.data.load("folder", discs, size=16).splits.values()]
    said = capsys.readouterr().err
    steps = -(-(sizes[0] // 8) // 2)
    assert "{} training, {} validation and {} test images".format(*sizes) in said
    assert f"quick preset and the standard variant, with {model.info['run']['parameters']:,} weights" in said
    assert re.search(rf"{steps} steps of 8 images \(0.5\d* epochs\), then 2 steps of the prior, then scoring", said)
    assert f"--steps {steps}" in model.info["run"]["command"] and "--epochs" not in model.info["run"]["command"]
    assert "\r" not in said and all(re.search(rf"(?m)^{name}: 100%", said) for name in ("icp", "prior", "Scoring"))


def test_quick_steps_write_no_line_each(capsys):
    with progress.step_bar("icp", 1_000, 0) as bar:
        for _ in range(1_000):
            bar.update()
    assert capsys.readouterr().err == ""


def test_a_dry_run_of_a_sweep_downloads_and_writes_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("ICP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("icp.data.formats.parquet.download", None)
    flags = {"beta": (1, 2), "epochs": 2, "network_width": 8, "out": tmp_path / "runs"}
    assert icp.train("celeba", dry_run=True, **SMALL | flags | {"preset": "base"}) == []
    said = capsys.readouterr().out
    for words in ("162,770 training", "Download: 11.7 GB", "Cache: 39 MB", "40,692 steps", "20,000 steps of the prior"):
        assert words in said
    assert all(words in said for words in ("lr=0.005", "beta=2", "In all: 2 runs", "of memory")), said
    assert not list(tmp_path.iterdir())


def test_a_dry_run_of_a_study_counts_its_trials_and_seeds(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("ICP_CACHE", str(tmp_path / "cache"))
    flags = "--method beta-vae --seed 0 1 --trials 3 --image-size 8 --batch-size 4 --preset quick --dry-run --out"
    main(["study", "faces3d", *flags.split(), str(tmp_path / "runs")])
    assert "In all: 4 runs" in capsys.readouterr().out and not list(tmp_path.iterdir())


def test_a_survey_counts_a_folder_without_preparing_it(discs, tmp_path, monkeypatch):
    monkeypatch.setenv("ICP_CACHE", str(tmp_path))
    with surveying():
        data = icp.data.load("folder", discs, size=10, classes=True)
    assert (len(data), data.nbytes, len(data.label_names)) == (120, 36_000, 3) and not list(tmp_path.iterdir())


@pytest.mark.parametrize(("time", "seconds"), [("90s", 90), ("1h30m", 5_400), ("1.5 min", 90), ("2:00:05", 7_205)])
def test_times_are_read(time, seconds):
    assert seconds_of(time) == seconds


def test_a_time_gives_every_run_the_steps_that_fit_and_a_begun_run_keeps_them(discs, tmp_path, monkeypatch):
    def pace(self, plan, data):
        return timing.Pace(run.model, step=0.1, prior_step=0.04, image=0, trunk=0, memory=0)

    run = make_run(discs, tmp_path, Machine.start(), image_size=8, steps=77)
    monkeypatch.setattr(timing.Paces, "_time", pace)
    monkeypatch.setattr(length, "time", SimpleNamespace(monotonic=lambda: 0.0))
    flags = SMALL | {"data": discs, "out": tmp_path, "method": ("icp", "beta-vae"), "max_time": "10m"}
    assert [each.config.steps for each in resolved(**flags)] == [(540 - 2 * 5) * 10 // 3] * 2
    assert [each.config.steps for each in resolved(**flags, steps=50)] == [50, 50]
    run.advance()
    run.save_state()
    assert [each.config.steps for each in resolved(**flags)] == [77, 77]


def test_a_run_that_falls_behind_still_completes_its_schedule_on_time(discs, tmp_path, monkeypatch):
    run = make_run(discs, tmp_path, Machine.start(), {"checks": 2}, image_size=8, steps=40)
    taken = lambda: run.progress.steps - run.progress.skipped  # noqa: E731
    monkeypatch.setattr(deadline, "time", SimpleNamespace(monotonic=taken))  # a second a step
    run.fit(seconds=12.0)
    assert [point["step"] for point in run.progress.history] == [20, 40] and 11 <= taken() <= 13
    assert run.deliverable().info["run"]["skipped"] == 40 - taken()


def test_the_papers_schedule_is_moved_to_fit_the_epochs(tmp_path):
    with surveying():
        short, whole = (resolved("cifar10", preset="paper", epochs=n, out=tmp_path)[0].config for n in (20, 200))
    assert (short.steps, short.drops) == (7_020, (3_510, 5_265))
    assert whole == resolved("cifar10", preset="paper", out=tmp_path)[0].config


@pytest.mark.parametrize(
    ("flags", "words"),
    [({"epochs": 1, "steps": 2}, "both"), ({"max_time": "30"}, "unit"), ({"epochs": 0}, "above 0")],
)
def test_a_wrong_length_is_refused(discs, tmp_path, flags, words):
    with pytest.raises(icp.UserError, match=words):
        icp.train("folder", data=discs, out=tmp_path, **flags)


def test_a_fast_gpu_with_enough_data_takes_the_large_preset_unless_runs_have_begun(discs, tmp_path, monkeypatch):
    def preset(recipe="celeba", **flags):
        with surveying():
            return resolved(recipe, **{"out": tmp_path} | flags)[0]

    assert preset().config.preset == "base"
    monkeypatch.setattr(Machine, "memory", 24 * 10**9)
    monkeypatch.setattr(Machine, "matrix_rate", lambda machine: 30e12)  # about a T4's, in float16
    assert preset().config.preset == "base"
    monkeypatch.setattr(Machine, "matrix_rate", lambda machine: 100e12)
    large = preset()
    assert large.config.preset == "large" and "162,770" in large.notes[0] and "--preset large" in large.command
    assert [each.config.preset for each in (preset(preset="base"), preset("folder", data=discs))] == ["base"] * 2
    for name, memory in (("base", 24 * 10**9), ("large", 0)):
        run = make_run(discs, tmp_path / name, Machine.start(), preset=name, image_size=8, network_width=8)
        run.save_state()
        monkeypatch.setattr(Machine, "memory", memory)
        assert preset(out=tmp_path / name, seed=1).config.preset == name


def test_the_large_networks_and_their_prior_have_20_to_60_million_weights(tmp_path):
    settings = resolved("celeba", preset="large", out=tmp_path)[0].config
    shape = Architecture("reconstruct", "gated", settings.parts, True, Preprocessing(128), detail=1088)
    with torch.device("meta"):
        model = new_model(replace(shape, variant="residual", network_width=settings.network_width))
        prior = sum(each.numel() for each in new_prior(model, 40).parameters())
    assert 20e6 < count_weights(settings) < count_weights(settings) + prior < 60e6


def test_a_costly_encoder_is_measured_on_fewer_images(discs, tmp_path, monkeypatch):
    model = make_run(discs, tmp_path, Machine.start(), classify=True).deliverable()
    with FlopCounterMode(display=False) as counter:
        model(torch.zeros(1, 3, 16, 16))
    assert cost.operations(model) == counter.get_total_flops() and affordable(model, 10**4) == 1_024
    monkeypatch.setattr(cost, "CHEAP", counter.get_total_flops() / 4)
    assert affordable(model, 10**4) == 256


def test_output_that_windows_would_give_a_code_page_is_utf_8(monkeypatch):
    monkeypatch.setattr("sys.stdout", redirected := io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    monkeypatch.setitem(COMMANDS, "models", lambda: print("β-VAE"))
    main(["models"])
    assert redirected.buffer.getvalue().decode().strip() == "β-VAE"

"""The captured step must give what the plain one gives, also when it is resumed."""

import pytest
import torch
from toys import make_run

import icp
from icp.training.machine import Machine

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


class Uncaptured(Machine):
    graphs = False


@pytest.fixture
def machine():
    machine = Machine.start(fp32=True)
    with torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True, allow_tf32=False):
        yield machine


def advance(runs, steps):
    for _ in range(steps):
        for run in runs:
            run.advance()
    torch.cuda.synchronize()
    return [torch.cat([p.detach().flatten() for p in run.learner.parameters()]) for run in runs]


@pytest.mark.parametrize(
    "options",
    [
        {"method": ("icp-tc",), "noise": 0.1, "settings": {"solver_weight": 0.5, "full_weight_from": 6}},
        {"preset": "base", "image_size": 32},
        {"z_width": 3, "mask": 0.5, "settings": {"parting": 0.3, "squeeze": (9, 1)}},
        {"method": ("factor-vae",)},
        {"task": "embed", "pretext": "moco"},
        {"classify": True, "semi": "fixmatch", "labelled_fraction": 0.5},
        {"backbone": "paper64", "channels": 1, "infomax": "vicreg"},
        {"classify": True, "infomax": "infonce", "labelled_fraction": 0.5, "settings": {"erase": 0.3, "rotate": 15}},
    ],
)
def test_captured_steps_match_uncaptured_ones(discs, tmp_path, machine, options):
    captured = make_run(discs, tmp_path / "a", machine, **options)
    plain = make_run(discs, tmp_path / "b", Uncaptured(machine.team, machine.device, torch.float32), **options)
    (start,) = advance([plain], 0)
    first, second = advance([captured, plain], 12)
    assert captured.graph.replay is not None
    assert (first - second).norm() < 0.01 * (second - start).norm()


def test_a_step_never_waits_for_the_device(discs, tmp_path, machine):
    run = make_run(discs, tmp_path, machine, classify=True, steps=60)
    advance([run], 7)
    torch.cuda.set_sync_debug_mode("error")
    try:
        for _ in range(40):
            run.advance()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert run.flush()["synergy"] > 0


@pytest.mark.parametrize("classify", [False, True])
def test_a_resumed_run_ends_where_an_unbroken_one_does(discs, tmp_path, machine, classify):
    broken = make_run(discs, tmp_path / "a", machine, classify=classify)
    advance([broken], 8)
    broken.save()
    runs = [make_run(discs, tmp_path / name, machine, classify=classify) for name in "ab"]
    assert [run.progress.steps for run in runs] == [8, 0]
    for run in runs:
        run.fit()
    torch.testing.assert_close(*advance(runs, 0))


def test_a_model_trained_in_bf16_scores_the_same_on_the_cpu(discs, tmp_path):
    models = icp.train("folder", data=discs, out=tmp_path, classify=True, image_size=16, steps=100)
    for model in models:
        assert model.device.type == "cpu"
        assert icp.evaluate(model, discs, "test")["accuracy"] == model.metrics["accuracy"] > 0.9


def test_float16_trains_with_a_scaled_loss(discs, tmp_path, monkeypatch):
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", "fp16")
    (model,) = icp.train("folder", data=discs, out=tmp_path, method="icp", image_size=32, steps=200, prior_steps=50)
    assert model.info["run"]["hardware"].endswith("fp16") and model.metrics["mse"] < 0.01

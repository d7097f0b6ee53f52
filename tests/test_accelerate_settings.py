"""Each of Accelerate's settings is honoured, or refused by name."""

from dataclasses import replace

import pytest
import torch
from filelock import SoftFileLock
from toys import interrupted, make_run

import icp
from icp.training import checkpoint, folders
from icp.training.learner import Learner
from icp.training.machine import Machine

SMALL = {"preset": "quick", "image_size": 8, "batch_size": 8, "method": "icp", "steps": 8}
STILL = {"mirror": False, "optimiser": "sgd"}


def weights(run):
    return torch.cat([each.detach().flatten() for each in run.learner.parameters()])


@pytest.mark.parametrize("passes", [2, 4])
def test_accumulated_passes_take_the_step_of_the_whole_batch(discs, tmp_path, passes):
    machine = Machine.start(fp32=True)
    whole, split = (
        make_run(discs, tmp_path, each, STILL, method="baseline", batch_size=11)
        for each in (machine, replace(machine, accumulation=passes))
    )
    sizes, start = [], weights(whole)
    split.learner.encoder.register_forward_pre_hook(lambda _, given: sizes.append(len(given[0])))
    whole.advance()
    split.advance()
    assert (len(sizes), sum(sizes)) == (passes, 11) and split.flush() == pytest.approx(whole.flush(), rel=1e-4)
    assert (weights(split) - weights(whole)).norm() < 1e-3 * (weights(whole) - start).norm()


def test_a_gpu_that_runs_out_of_memory_accumulates(discs, tmp_path, monkeypatch, capsys):
    forward = Learner.forward

    def greedy(learner, generator, precision, images):
        if len(images) > 2:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")
        return forward(learner, generator, precision, images)

    monkeypatch.setattr(Learner, "forward", greedy)
    (model,) = icp.train("folder", data=discs, out=tmp_path, **SMALL)
    assert "over 4 passes" in capsys.readouterr().err and model.info["run"]["steps"] == 8


@pytest.mark.parametrize("optimiser", ["adam", "muon"])
def test_float16_scales_its_loss_and_skips_a_step_that_overflows(discs, tmp_path, monkeypatch, optimiser):
    plain = make_run(discs, tmp_path, Machine.start(fp32=True), {"optimiser": optimiser}, image_size=8)
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", "fp16")
    half = make_run(discs, tmp_path, Machine.start(), {"optimiser": optimiser}, image_size=8)
    kinds, start = [], weights(plain)
    half.learner.encoder.register_forward_hook(lambda _, given, output: kinds.append(output.dtype))
    plain.advance()
    half.advance()
    assert kinds == [torch.float16] and torch.cosine_similarity(weights(half) - start, weights(plain) - start, 0) > 0.9
    half.scaler.update(2.0**60)
    before = weights(half)
    half.advance()
    assert torch.equal(weights(half), before) and half.scaler.get_scale() == 2.0**59


def test_a_run_in_float16_resumes_with_its_loss_scale(discs, tmp_path, monkeypatch):
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", "fp16")
    monkeypatch.setattr("icp.training.trainer.LOSS_SCALE", 2.0**19)  # so that the first steps overflow
    (whole,) = icp.train("folder", data=discs, out=tmp_path / "whole", **SMALL)
    with interrupted(4):
        icp.train("folder", data=discs, out=tmp_path / "broken", **SMALL)
    assert (
        checkpoint.Checkpoint.of_run(tmp_path / "broken/icp/seed-0").record["progress"]["loss_scaler"]["scale"] < 2**19
    )
    (resumed,) = icp.train("folder", data=discs, out=tmp_path / "broken", **SMALL)
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("variable", "value", "name"),
    [
        ("MIXED_PRECISION", "fp8", "--mixed_precision fp8"),
        ("DYNAMO_BACKEND", "INDUCTOR", "--dynamo_backend inductor"),
        ("USE_FSDP", "true", "--use_fsdp"),
        ("USE_DEEPSPEED", "true", "--use_deepspeed"),
        ("GRADIENT_ACCUMULATION_STEPS", "0", "--gradient_accumulation_steps"),
    ],
)
def test_what_is_not_honoured_is_refused_by_name(monkeypatch, variable, value, name):
    monkeypatch.setenv(f"ACCELERATE_{variable}", value)
    with pytest.raises(icp.UserError, match=name):
        Machine.start()


@pytest.fixture
def launched(monkeypatch, tmp_path):
    """The machine under a launcher with these flags, on hardware that has bfloat16."""
    monkeypatch.setenv("ACCELERATE_DYNAMO_BACKEND", "NO")
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", "no")
    monkeypatch.setattr("icp.training.machine.has_bf16", lambda device: True)
    monkeypatch.setattr("accelerate.commands.config.default_config_file", str(tmp_path / "none.yaml"))

    def start(*flags):
        words = ["python", "/bin/accelerate", "launch", *map(str, flags), "train/celeba.py", "--steps", "5"]
        monkeypatch.setattr("psutil.Process.cmdline", lambda process: words)
        return Machine.start(threads=1)

    return start


def test_no_mixed_precision_counts_only_if_the_user_chose_it(launched, tmp_path):
    (tmp_path / "c.yaml").write_text(
        "compute_environment: LOCAL_MACHINE\ndistributed_type: 'NO'\nmixed_precision: 'no'"
    )
    assert launched().precision == torch.bfloat16
    assert launched("--mixed_precision", "no").precision == torch.float32
    assert launched("--config_file", tmp_path / "c.yaml").precision == torch.float32


def test_processes_that_the_launcher_did_not_start_are_refused(launched):
    with pytest.raises(icp.UserError, match=r"--num_processes 2.*torchrun"):
        launched("--cpu", "--num_processes", 2)


def test_a_requeued_job_breaks_its_own_stale_lock_and_no_other(tmp_path, monkeypatch):
    def attempt(job, restarts):
        monkeypatch.setenv("SLURM_JOB_ID", job)
        monkeypatch.setenv("SLURM_RESTART_COUNT", restarts)
        with folders.locked(tmp_path):
            pass

    monkeypatch.setattr(folders, "FileLock", SoftFileLock)
    attempt("7", "0")
    (tmp_path / "state/lock").write_text("12345\nanother-node\n")
    for job, restarts in (("8", "1"), ("7", "0")):
        with pytest.raises(icp.UserError, match="Another process"):
            attempt(job, restarts)
    attempt("7", "1")

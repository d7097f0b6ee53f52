"""Nothing lost: real processes that are stopped, killed, run in pairs, or run out of disk."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import nullcontext
from pathlib import Path

import psutil
import pytest
import torch
from safetensors.torch import load_file
from toys import ROOT, cpu_only, make_run, run_icp, start_icp

import icp
from icp.training import folders
from icp.training.checkpoint import STATE, Checkpoint
from icp.training.machine import Machine

SMALL = {"preset": "quick", "image_size": 16, "batch_size": 8, "method": "icp", "steps": 6}


def flags(discs, out, *more):
    small = ["--preset", "quick", "--image-size", 16, "--batch-size", 8]
    return ["train", "folder", "--data", discs, "--out", out, *small, *more]


def saved_steps(folder):
    return Checkpoint.of_run(folder).record["progress"]["steps"] if (folder / STATE).exists() else 0


@pytest.mark.parametrize(
    ("task", "signals"),
    [(["--prior-steps", 0], [signal.SIGINT, signal.SIGKILL]), (["--classify"], [signal.SIGTERM])],
    ids=["reconstruct", "classify"],
)
def test_a_broken_run_ends_on_the_weights_of_an_unbroken_one(discs, tmp_path, task, signals):
    more = ["--method", "icp", "--steps", 40, *task]
    assert run_icp(*flags(discs, tmp_path / "whole", *more)).returncode == 0
    words, folder = flags(discs, tmp_path / "broken", *more, "--save-every", 7), tmp_path / "broken/icp/seed-0"
    for number in signals:
        before = saved_steps(folder)
        started = start_icp(*words)
        while saved_steps(folder) < before + 7:
            assert started.process.is_alive()
            time.sleep(0.02)
        os.kill(started.process.pid, number)
        done = started.wait()
        assert done.returncode == (-number if number == signal.SIGKILL else 128 + number)
        assert "Traceback" not in done.stderr and saved_steps(folder) < 40 and icp.load(folder).metrics == {}
    assert "Resuming" in run_icp(*words).stderr
    for name in ("model.safetensors", "metrics.json"):
        assert (folder / name).read_bytes() == (tmp_path / "whole/icp/seed-0" / name).read_bytes()
    assert not list(folder.rglob(".partial*"))


PAIR = """
import gc, sys, torch, icp
from icp.publishing import saved
from icp.training import run
from icp.training.machine import Machine
gc.freeze()
saved.model_plots = lambda model: {}
fit, found = run.Run.fit, {}
def dump(self, *more):
    fit(self, *more)
    found.setdefault("weights", list(self.learner.parameters()))
    found.setdefault("batch", self.batches.indices(0))
run.Run.fit = dump
data, out = sys.argv[1:]
small = {"data": data, "steps": 4, "image_size": 16, "batch_size": 8}
icp.train("folder", out=out, method="icp", classify=True, **small)
icp.train("folder", out=f"{out}/apart", preset="quick", spread="runs", **small)

def compare(self, *more):
    fit(self, *more)
    found[self.config.pretext or self.config.semi] = self.learner.objective.state_dict()
run.Run.fit, small["image_size"], small["method"] = compare, 8, "icp"
for pretext in ("moco", "swav"):
    icp.train("folder", out=f"{out}/{pretext}", task="embed", pretext=pretext, z_width=4, y_width=4, **small)
icp.train("folder", out=f"{out}/semi", classify=True, semi="fixmatch", labelled_fraction=0.2, **small)

class Pool(icp.Term):
    def __init__(self):
        super().__init__()
        self.register_buffer("photos", torch.zeros(10**6), persistent=False)
        self.register_buffer("average", torch.zeros(5))
    def forward(self, codes, batch):
        return {}
broadcast, advance, sent = torch.distributed._broadcast_coalesced, run.Run.advance, []
def counted(group, tensors, *rest):
    sent.append(sum(each.nbytes for each in tensors))
    broadcast(group, tensors, *rest)
def step(self):
    sent.clear()
    advance(self)
    found["sent"] = sum(sent)
torch.distributed._broadcast_coalesced, run.Run.advance, run.Run.fit = counted, step, fit
icp.train("folder", out=f"{out}/prior", preset="quick", terms=[Pool()], prior_steps=2, max_time="1h", **small)

team = Machine.start().team
torch.manual_seed(0)
parts = [icp.Part("z", 3, "bottleneck-tc"), icp.Part("y", 3, "infomax")]
objective = icp.Objective(parts, icp.Classify(2), beta=4, infomax="infonce").eval()
weight, views, labels = torch.randn(5, 9, requires_grad=True), torch.randn(2, 8, 5), torch.arange(8) % 2
for name, rows in (("whole", slice(None)), ("shared", slice(4 * team.rank, 4 * team.rank + 4))):
    loss, _ = objective(views[0, rows] @ weight, views[0, rows], labels[rows], second_view=views[1, rows] @ weight)
    found[name] = team.mean(torch.autograd.grad(loss, weight)[0])
    objective.gather = team.gather
found["patience"] = torch.distributed.group.WORLD._get_backend(torch.device("cpu")).options._timeout.days
torch.save(found, f"{out}/{team.rank}.pt")
"""


def test_two_processes_share_a_run_as_one_batch_or_train_runs_of_their_own(discs, tmp_path):
    (tmp_path / "pair.py").write_text(PAIR)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launcher = ["-m", "torch.distributed.run", "--nproc_per_node=2", "--master_addr=127.0.0.1", f"--master_port={port}"]
    environment = cpu_only(ACCELERATE_USE_CPU="true", GLOO_SOCKET_IFNAME="lo")
    subprocess.run([sys.executable, *launcher, tmp_path / "pair.py", discs, tmp_path], env=environment, check=True)
    first, second = (torch.load(tmp_path / f"{rank}.pt", weights_only=True) for rank in range(2))
    assert all(map(torch.equal, first["weights"], second["weights"]))
    for name in ("moco", "swav", "fixmatch"):  # queues, averages and prototypes, but not each one's own batch norms
        shared = [{key: t for key, t in each[name].items() if "running" not in key} for each in (first, second)]
        torch.testing.assert_close(*shared, rtol=0, atol=0)
    assert len({*first["batch"].tolist(), *second["batch"].tolist()}) == 8
    assert icp.load(tmp_path / "icp/seed-0").info["run"]["hardware"].startswith("2 × ")
    torch.testing.assert_close(first["shared"], first["whole"])
    assert first["patience"] >= 1 and first["sent"] == second["sent"] == 5 * 4
    assert "×" not in icp.load(tmp_path / "prior/icp/seed-0").prior.training.hardware  # one process learned it
    for method in ("icp", "beta-vae"):
        folder = tmp_path / "apart" / method / "seed-0"
        assert icp.load(folder).metrics and "×" not in icp.load(folder).info["run"]["hardware"]
        assert any(path.stat().st_size > 1000 for path in (folder / "logs").iterdir())


def test_accelerate_launch_uses_every_core_and_its_settings_and_logs_every_term(discs, tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    environment = {name: value for name, value in cpu_only().items() if name != "OMP_NUM_THREADS"}
    words = map(str, flags(discs, tmp_path, "--steps", 4)[2:])
    settings = ["--mixed_precision", "bf16", "--gradient_accumulation_steps", "2"]
    launcher = Path(sys.executable).with_name("accelerate")
    subprocess.run([launcher, "launch", *settings, ROOT / "train/folder.py", *words], env=environment, check=True)
    cores = min(psutil.cpu_count(logical=False), len(psutil.Process().cpu_affinity()))
    assert f", {cores} threads, bf16, 2 passes a step" in icp.load(tmp_path / "beta-vae/seed-0").info["run"]["hardware"]
    tags = EventAccumulator(str(tmp_path / "icp/seed-0/logs")).Reload().Tags()
    assert {"synergy", "infomax/y", "bottleneck/z", "solo/z", "solo/y", "independence/y"} <= set(tags["scalars"])
    assert tags["images"]


def test_a_loss_that_stops_being_finite_is_named_and_the_last_good_model_kept(discs, tmp_path):
    machine = Machine.start()
    run = make_run(discs, tmp_path, machine, {"checks": 4})
    for _ in range(5):
        run.advance()
    run.flush()
    run.validate()
    good = run.model.encoder[1].weight.detach().cpu().clone()
    run.learner.objective.solvers[2][0].bias.data.fill_(float("inf"))
    with pytest.raises(icp.UserError) as failure:
        run.fit()
    assert all(words in str(failure.value) for words in ("solo/y term", "step 6", "--lr", "last good model"))
    assert torch.equal(icp.load(run.plan.folder).encoder[1].weight, good)


def test_a_rate_far_too_high_ends_with_a_message(discs, tmp_path):
    with pytest.raises(icp.UserError, match="stopped being finite"):
        icp.train("folder", data=discs, out=tmp_path, **SMALL | {"steps": 40, "lr": 1e6})


def test_a_full_disk_keeps_the_last_save(discs, tmp_path):
    run = make_run(discs, tmp_path, Machine.start())
    run.advance()
    run.save()
    before = (run.plan.folder / STATE).read_bytes()

    words = flags(discs, tmp_path, "--method", "icp", "--steps", 20)
    done = run_icp(*words, most_bytes=200_000)
    assert done.returncode == 2 and "disk is full" in done.stderr and "Traceback" not in done.stderr
    assert (run.plan.folder / STATE).read_bytes() == before
    assert not list(tmp_path.rglob(".partial*"))


def test_a_complete_run_is_left_alone_and_other_settings_are_refused(discs, tmp_path, capsys):
    icp.train("folder", data=discs, out=tmp_path, **SMALL)
    weights = tmp_path / "icp/seed-0/model.safetensors"
    written = weights.stat().st_mtime_ns
    moved = shutil.copytree(discs, tmp_path / "moved")
    icp.train("folder", data=moved, out=tmp_path, **SMALL)
    assert "already complete" in capsys.readouterr().err
    with pytest.raises(icp.UserError, match=r"beta was .*, now 2\.5.*steps was 6, now 9"):
        icp.train("folder", data=discs, out=tmp_path, **SMALL | {"steps": 9, "beta": 2.5})
    shutil.copy(moved / "red/1.png", moved / "red/0.png")
    with pytest.raises(icp.UserError, match=r"data has changed \(its pixels, labels or splits differ"):
        icp.train("folder", data=moved, out=tmp_path, **SMALL)
    (moved / "red/0.png").unlink()
    with pytest.raises(icp.UserError, match=r"data has changed \(from .* to "):
        icp.train("folder", data=moved, out=tmp_path, **SMALL)
    assert weights.stat().st_mtime_ns == written


def test_a_folder_with_the_users_files_or_another_process_is_refused(discs, tmp_path):
    (tmp_path / "icp/seed-0").mkdir(parents=True)
    (tmp_path / "icp/seed-0/README.md").write_text("mine")
    with pytest.raises(icp.UserError, match=r"README\.md"):
        icp.train("folder", data=discs, out=tmp_path, **SMALL)
    with folders.locked(tmp_path / "icp/seed-1"), pytest.raises(icp.UserError, match="Another process"):
        icp.train("folder", data=discs, out=tmp_path, seed=1, **SMALL)


@pytest.mark.parametrize("other", [{"steps": 2, "beta": 9}, {}], ids=["other settings", "the same"])
def test_a_queued_run_never_replaces_one_that_finished_while_it_waited(discs, tmp_path, monkeypatch, other):
    weights, written = tmp_path / "beta-vae/seed-0/model.safetensors", []

    def fit_after_another_command(run, *arguments):
        monkeypatch.undo()
        icp.train("folder", data=discs, out=tmp_path, **SMALL | {"method": "beta-vae"} | other)
        written.append(weights.stat().st_mtime_ns)
        run.fit(*arguments)

    monkeypatch.setattr("icp.training.run.Run.fit", fit_after_another_command)
    with pytest.raises(icp.UserError, match="steps was 2, now 6") if other else nullcontext():
        icp.train("folder", data=discs, out=tmp_path, **SMALL | {"method": ("icp", "beta-vae")})
    assert [weights.stat().st_mtime_ns] == written and icp.load(tmp_path / "icp/seed-0").metrics


def test_damaged_state_is_refused(discs, tmp_path):
    run = make_run(discs, tmp_path, Machine.start())
    run.advance()
    run.save()
    path = run.plan.folder / STATE
    path.write_bytes(path.read_bytes()[:-4] + b"oops")
    with pytest.raises(icp.UserError, match="damaged"):
        icp.train("folder", data=discs, out=tmp_path, **SMALL | {"steps": 20})


def test_a_classifier_delivers_its_best_validation_step(discs, tmp_path):
    machine = Machine.start()
    run = make_run(discs, tmp_path, machine, classify=True, steps=60)
    for _ in range(50):
        run.advance()
    run.validate()
    good = run.model.solvers[0].weight.detach().cpu().clone()
    run.advance()
    run.model.solvers[0].weight.data.neg_()
    run.validate()
    run.save()
    assert torch.equal(load_file(run.plan.folder / "model.safetensors")["solvers.0.weight"], good)
    assert json.loads((run.plan.folder / "config.json").read_text())["run"]["kept_step"] == 50

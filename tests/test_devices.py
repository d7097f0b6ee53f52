"""What is decided about GPUs, tested without one. tests/test_gpu.py runs on the real thing."""

import os
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
import torch
from torch.nn import functional as F
from toys import make_run

import icp
from icp.base import devices
from icp.networks.layers import average_to
from icp.training import cuda_graph
from icp.training.distributed import arrange
from icp.training.learner import Learner
from icp.training.machine import Machine

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="these stand in for a GPU")
SMALL = {"preset": "quick", "image_size": 8, "batch_size": 8, "method": "icp", "steps": 8}


@pytest.fixture
def smi(tmp_path, monkeypatch):
    """Puts an nvidia-smi on the PATH that prints what it is given."""

    def install(answer):
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{answer}'\n")
        (tmp_path / "nvidia-smi").chmod(0o755)

    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return install


@pytest.mark.parametrize(
    ("answer", "cuda", "words"),
    [
        ("NVIDIA A10, 550.54.15", "13.0", ["A10", "550.54.15", "580", "whl/cu126"]),
        ("NVIDIA A10, 470.1", "12.6", ["525", "install NVIDIA's driver 580"]),
        ("NVIDIA A10, 590.1", None, ["without CUDA", "whl/cu130"]),
        ("NVIDIA A10, 590.1", "13.0", ["cannot open"]),
        ("Failed to initialize NVML: Driver/library version mismatch", "13.0", ["Restart"]),
    ],
)
def test_an_unusable_gpu_is_explained(smi, monkeypatch, answer, cuda, words):
    smi(answer)
    monkeypatch.setattr(torch.version, "cuda", cuda)
    with pytest.warns(UserWarning, match="the CPU is used") as said:
        assert devices.choose("auto").type == "cpu"
    assert all(word in str(said[0].message) for word in words)
    with pytest.raises(icp.UserError, match=words[0]):
        devices.choose("cuda")


def test_no_gpu_or_a_hidden_one_needs_no_word(smi, monkeypatch):
    smi("No devices were found")
    assert devices.unusable_gpu("13.0") is None
    smi("NVIDIA A10, 550.54.15")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert devices.unusable_gpu("13.0") is None


def test_a_small_batch_is_not_split_between_gpus_unless_asked():
    together, said = arrange(None, 4, True, 2, 32)
    assert not together and "2 will be idle" in said
    assert [arrange(*each)[0] for each in ((None, 4, True, 2, 128), ("batch", 4, True, 2, 32))] == [True, True]
    assert [arrange(spread, 2, False, 2, 32)[0] for spread in (None, "runs")] == [True, False]


@pytest.mark.parametrize(("height", "side"), [(128, 20), (28, 8), (5, 8), (3, 2), (64, 8), (7, 1)])
def test_pooling_needs_no_adaptive_kernel_which_mps_lacks(height, side, monkeypatch):
    maps = torch.rand(2, 3, height, height + (height < 10))
    wanted = F.adaptive_avg_pool2d(maps, side)
    monkeypatch.delattr(F, "adaptive_avg_pool2d")
    torch.testing.assert_close(average_to(maps, side), wanted)


@pytest.mark.parametrize(("version", "registered"), [("2.11.0+cu128", True), ("2.14.1", False)])
def test_a_failed_capture_trains_on_to_the_same_weights(discs, tmp_path, monkeypatch, version, registered):
    machine, calls = Machine.start(), []
    plain, trying = (make_run(discs, tmp_path / name, machine) for name in "ab")
    trying.graph = cuda_graph.GraphedStep(trying.update, trying.learner, trying.optimiser, lambda: trying.names)
    monkeypatch.setattr(torch, "__version__", torch.torch_version.TorchVersion(version))
    monkeypatch.setattr(torch.cuda, "CUDAGraph", lambda: SimpleNamespace(register_generator_state=calls.append))
    monkeypatch.setattr(torch.cuda, "current_stream", lambda: (_ for _ in ()).throw(RuntimeError("not permitted")))
    with pytest.warns(UserWarning, match="could not be captured.*not permitted") as said:
        for _ in range(cuda_graph.EAGER_STEPS + 2):
            plain.advance()
            trying.advance()
    assert len(said) == 1 and bool(calls) == registered
    torch.testing.assert_close(trying.model.state_dict(), plain.model.state_dict(), rtol=0, atol=0)


class Ramp(icp.Term):
    """Its weight is a number of Python's, which a graph would keep as it was when it was captured."""

    def before_step(self, step):
        self.weight = 100.0 * step

    def forward(self, codes, batch):
        return {"ramp": self.weight * codes["z"].square().mean()}


@pytest.mark.parametrize(
    ("fault", "words"),
    [(None, None), ("number", "the ramp term"), ("update", "the weights"), ("buffer", "the buffer .*running_mean")],
)
def test_replayed_steps_are_held_to_plain_ones(discs, tmp_path, monkeypatch, fault, words):
    machine = Machine.start(fp32=True)
    tiny = {"classify": True, "method": "vib", "image_size": 8, "batch_size": 4, "config": {"optimiser": "adam"}}
    plain, trying = (make_run(discs, tmp_path / name, machine, terms=[Ramp()], **tiny) for name in "ab")
    learner, replays = trying.learner, []
    (ramp,) = (each for each in learner.modules() if isinstance(each, Ramp))

    def capture(update, generator):
        frozen = ramp.weight

        def replay():
            replays.append(now := ramp.weight)
            ramp.weight = frozen if fault == "number" else now
            kept = {"update": [*learner.parameters()], "buffer": [*learner.buffers()]}.get(fault, [])
            before, terms = [each.detach().clone() for each in kept], update()
            for each, old in zip(kept, before, strict=True):
                each.data.copy_(old)
            ramp.weight = now
            return terms

        return replay

    monkeypatch.setattr("icp.training.cuda_graph.capture", capture)
    trying.graph = cuda_graph.GraphedStep(trying.update, trying.learner, trying.optimiser, lambda: trying.names)
    with pytest.warns(UserWarning, match=f"differs.*{words}.*without the graph") if fault else nullcontext():
        for _ in range(cuda_graph.EAGER_STEPS + cuda_graph.CHECKED_STEPS + 1):
            plain.advance()
            trying.advance()
    assert len(replays) == {None: 4, "number": 2}.get(fault, 1) and bool(trying.graph.replay) == (not fault)
    torch.testing.assert_close(trying.model.state_dict(), plain.model.state_dict(), rtol=0, atol=0)


def test_running_out_of_memory_in_any_number_of_passes_saves_gives_a_remedy_and_resumes(
    discs, tmp_path, monkeypatch, capsys
):
    (whole,) = icp.train("folder", data=discs, out=tmp_path / "a", **SMALL)
    assert f"Training on {whole.info['run']['hardware']}" in capsys.readouterr().err
    forward, calls = Learner.forward, []

    def greedy(*arguments):
        if len(calls) == 5:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")
        calls.append(1)
        return forward(*arguments)

    monkeypatch.setattr(Learner, "forward", greedy)
    with pytest.raises(icp.UserError, match=r"out of memory.*--batch-size"):
        icp.train("folder", data=discs, out=tmp_path / "b", **SMALL)
    monkeypatch.undo()
    (resumed,) = icp.train("folder", data=discs, out=tmp_path / "b", **SMALL)
    assert "from step 5" in capsys.readouterr().err
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)

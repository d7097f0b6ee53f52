"""Every kind of step, traced where there is no GPU. A stray CPU tensor fails, and so does a read on the host.

A fake CUDA device takes the forward pass under autocast. It has no backward pass, which the meta device takes.
"""

from contextlib import contextmanager, nullcontext
from unittest import mock

import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from toys import make_run

import icp
from icp.objective.pretexts import PRETEXTS
from icp.objective.tasks import TASKS
from icp.prior.learning import Examples, Losses
from icp.prior.prior import Layout, Prior
from icp.training.machine import Machine
from icp.training.optim import Muon

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="tests/test_gpu.py runs the real thing")
STEPS = [
    {"method": "icp-tc", "noise": 0.1, "mask": 0.5},
    {"z_width": 3, "infomax": "vicreg", "settings": {"parting": 0.3, "squeeze": (9, 1)}},
    {"preset": "large", "image_size": 32, "network_width": 8, "network_depth": 1},
    {"backbone": "sharp", "method": "factor-vae", "perceptual": 0},
    {"classify": True, "semi": "fixmatch", "labelled_fraction": 0.5, "infomax": "infonce", "settings": {"rotate": 9}},
    *({"task": "embed", "pretext": name, "method": "baseline", "backbone": "lean"} for name in PRETEXTS),
]


class NoHostTensors(TorchDispatchMode):
    """Torch lets some through, as indices or to be copied, but a CUDA graph would not replay that."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        for each in tree_leaves((args, kwargs)):
            if isinstance(each, torch.Tensor) and each.ndim and each.is_cpu:
                raise RuntimeError(f"{operation} was given a CPU tensor")
        return operation(*args, **kwargs or {})


@contextmanager
def on(device):
    if device == "meta":
        with mock.patch("torch.autocast", lambda *_, **__: nullcontext()):
            yield
        return
    present = mock.patch.multiple(torch.cuda, is_available=lambda: True, is_bf16_supported=lambda *_, **__: True)
    with FakeTensorMode(allow_non_fake_inputs=True), present, torch.no_grad():
        yield


def moved(tensor, device):
    return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device=device)


def move(module, device):
    """As `module.to` would, so that a tensor which is neither a parameter nor a buffer stays behind."""
    for layer in module.modules():
        for table in (layer._parameters, layer._buffers):
            table.update(
                {k: moved(t, device).requires_grad_(t.requires_grad) for k, t in table.items() if t is not None}
            )


def trace(run):
    learner, batch = run.learner, run.batches[0]
    for device in ("meta", "cuda"):
        with on(device):
            move(learner, device)
            inputs = [moved(each, device) for each in batch]
            with NoHostTensors():
                loss, terms = learner(torch.Generator(), torch.bfloat16 if device == "cuda" else torch.float32, *inputs)
                if device == "meta":
                    loss.backward()
                learner.objective.after_step()
            assert {each.device.type for each in (loss, *terms.values())} == {device}


@pytest.fixture(scope="module")
def runs(discs, tmp_path_factory):
    machine, out = Machine.start(), tmp_path_factory.mktemp("fake")
    return [make_run(discs, out, machine, **{"image_size": 8} | options) for options in STEPS]


def test_every_variant_and_task_is_among_them(runs):
    assert {run.config.variant for run in runs} == {"standard", "sequential", "residual"}
    assert {run.config.task for run in runs} == set(TASKS)


@pytest.mark.parametrize("number", range(len(STEPS)))
def test_a_step_stays_on_its_device(runs, number):
    trace(runs[number])


@pytest.mark.parametrize(
    "fault",
    [lambda y: (y * torch.ones(y.shape[1])).sum(), lambda y: y[torch.arange(2)].sum(), lambda y: y.max().item()],
)
def test_a_stray_tensor_or_a_read_on_the_host_is_caught(discs, tmp_path, fault):
    class Faulty(icp.Term):
        def forward(self, codes, batch):
            return {"faulty": codes["y"].sum() * fault(codes["y"])}

    run = make_run(discs, tmp_path, Machine.start(), terms=[Faulty()], image_size=8)
    run.advance()
    with pytest.raises(RuntimeError, match=r"CPU tensor|item\(\)"):
        trace(run)


def test_the_priors_step_stays_on_its_device():
    prior = Prior(Layout(3, 16, 3, 4, detail=8, side=2, cell_numbers=2, width=8, depth=2))
    pictures = torch.zeros(6, 3, 16, 16, dtype=torch.uint8)
    losses = Losses(prior, Examples(torch.zeros(6, 12), torch.ones(6, 4), torch.ones(6, 3).char(), pictures, pictures))
    for device in ("meta", "cuda"):
        with on(device):
            move(prior, device)
            losses.examples = Examples(*(moved(each, device) for each in vars(losses.examples).values()))
            vars(losses).update({k: moved(t, device) for k, t in vars(losses).items() if isinstance(t, torch.Tensor)})
            with NoHostTensors(), torch.autocast(device, torch.bfloat16):
                found = torch.stack(list(losses(torch.Generator()).values()))
                if device == "meta":
                    found.sum().backward()
                    groups = [{"params": [*prior.parameters()], "lr": torch.ones((), device=device)}]
                    with mock.patch.object(torch.optim.AdamW, "step"):  # torch's fused part takes no meta tensors
                        Muon(groups, 0.1, True, False).step()
            assert found.device.type == device and len(found) == 3

"""The tuned step against plain fp32, its batches and its augmentation."""

import copy

import numpy as np
import pytest
import torch
from PIL import Image
from toys import make_run, plan

from benchmarks.plain import Plain
from icp.config.presets.cifar import BACKBONE_WIDTHS
from icp.networks.autoencoders import AUTOENCODERS
from icp.networks.backbones import BACKBONES
from icp.networks.layers import Moments
from icp.publishing.report.paper import CLASSIFIERS
from icp.training import augment
from icp.training.batches import Batches, visible_labels
from icp.training.machine import Machine, has_bf16

STILL = {"mirror": False, "shift": 0.0, "erase": 0.0}


@pytest.fixture(scope="module")
def machine():
    return Machine.start(fp32=True)


def flat(tensors):
    return torch.cat([tensor.detach().flatten() for tensor in tensors])


@pytest.mark.parametrize(("bf16", "tolerance"), [(False, 1e-3), (True, 0.3)])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"backbone": "paper64", "channels": 1, "settings": {"likelihood": "bernoulli"}},
        {"backbone": "paper64", "channels": 1, "settings": {"likelihood": "bernoulli", "original": True}},
        {"classify": True},
    ],
)
def test_losses_and_gradients_match_plain_fp32(discs, tmp_path, machine, options, bf16, tolerance):
    options = options | {"settings": STILL | options.get("settings", {}), "alpha": 0.7, "gamma": 0.3, "batch_size": 32}
    run = make_run(discs, tmp_path, machine, **options)
    learner, batch = run.learner, run.batches[0]
    plain = Plain(learner, machine.device)

    def noise():
        return torch.Generator(machine.device).manual_seed(1)

    loss, found = learner(noise(), torch.bfloat16 if bf16 else torch.float32, *batch)
    loss.backward()
    arguments = (batch[0].contiguous() / 255, batch[-1])
    expected = plain.terms(*arguments, False, noise())
    torch.testing.assert_close(found, expected, rtol=tolerance / 10, atol=tolerance / 100)

    players = torch.autograd.grad(plain.encoder_loss(expected), plain.players)
    critics = torch.autograd.grad(plain.critics_loss(plain.terms(*arguments, True, noise())), plain.critics)
    reference = dict(zip([*plain.players, *plain.critics], [*players, *critics], strict=True))
    if options.get("classify"):  # rounding can put a ReLU on the other side of 0, for a whole flat background at once
        tolerance = max(tolerance, 0.02)
    games = [f"objective.terms.{name}" for name in learner.objective.terms if name.startswith(("infomax", "independ"))]
    assert len(games) == 2
    for name in ("encoder", "objective.solvers", *games):
        ours = flat(parameter.grad for parameter in learner.get_submodule(name).parameters())
        theirs = flat(reference[parameter] for parameter in plain.learner.get_submodule(name).parameters())
        assert (ours - theirs).norm() < tolerance * theirs.norm(), name


@pytest.mark.parametrize("optimiser", ["adam", "sgd"])
def test_the_fused_optimiser_takes_the_plain_ones_steps(discs, tmp_path, machine, optimiser):
    run = make_run(discs, tmp_path, machine, {"optimiser": optimiser, "lr": 1e-3})
    ours = list(run.learner.parameters())
    theirs = copy.deepcopy(ours)
    plain = torch.optim.Adam(theirs) if optimiser == "adam" else torch.optim.SGD(theirs, momentum=0.9)
    for step in range(3):
        run.advance()
        for mine, other in zip(ours, theirs, strict=True):
            other.grad = mine.grad.clone()
        plain.param_groups[0]["lr"] = run.config.rate(step)
        plain.step()
    torch.testing.assert_close(flat(ours), flat(theirs))


def test_bf16_needs_hardware_and_the_flag_forces_fp32(machine):
    assert not machine.bf16
    assert Machine.start().bf16 == has_bf16(machine.device)
    with open("/proc/cpuinfo") as info:
        assert has_bf16(torch.device("cpu")) == ("avx512_bf16" in info.read())


@pytest.mark.parametrize("method", CLASSIFIERS)
@pytest.mark.parametrize("backbone", BACKBONE_WIDTHS)
def test_every_backbone_trains_with_every_method(discs, tmp_path, machine, backbone, method):
    options = {"classify": True, "preset": "paper", "backbone": backbone, "method": (method,), "batch_size": 2}
    run = make_run(discs, tmp_path, machine, **options)
    run.advance()
    before = [parameter.detach().clone() for parameter in run.model.parameters()]
    run.advance()
    assert run.flush()["synergy"] > 0
    assert all(parameter.grad is not None for parameter in run.learner.parameters())
    assert not torch.equal(before[0], next(run.model.parameters()))


@pytest.mark.parametrize("backbone", ["vgg16", "resnet20", "densenet40"])
def test_the_papers_rate_does_not_blow_up_the_posterior(discs, tmp_path, machine, backbone):
    run = make_run(discs, tmp_path, machine, classify=True, preset="paper", backbone=backbone, batch_size=16)
    for _ in range(8):
        run.advance()
    assert run.flush()["bottleneck/z"] < 10 * run.config.parts[0].width


@pytest.mark.parametrize(
    ("name", "width"), [("vgg16", 512), ("googlenet", 1024), ("resnet20", 256), ("densenet40", 456)]
)
def test_backbones_have_the_papers_widths(name, width):
    tower = BACKBONES[name].tower(3, width)
    assert tower(torch.rand(2, 3, 32, 32)).shape == (2, width)
    assert not any(isinstance(layer, torch.nn.Linear) for layer in tower.modules())
    (each,) = plan("cifar10", method=("icp",), preset="paper", backbone=name)
    assert [part.width for part in each.config.parts] == [width, width]


@pytest.mark.parametrize("name", AUTOENCODERS)
@pytest.mark.parametrize(("size", "channels"), [(8, 1), (28, 1), (33, 3), (64, 3), (100, 1)])
def test_autoencoders_take_any_size(name, size, channels):
    networks, images = AUTOENCODERS[name](size, channels), torch.rand(2, channels, size, size)
    assert networks.decoder(5)(networks.encoder(5)(images)).shape == images.shape


def test_moments_give_mass_and_position():
    maps = torch.zeros(1, 2, 5, 5)
    maps[0, 0, 0, 3], maps[0, 1, 2, 4] = 5, 10
    assert Moments()(maps).view(3, 2).T.flatten().tolist() == pytest.approx([1, -2, 1, 2, 0, 4])


@pytest.mark.parametrize("backbone", ["lean", "lean-deep", "broadcast"])
def test_lean_decoders_start_at_the_mean_colour(tmp_path, machine, backbone):
    (tmp_path / "plain").mkdir()
    for number in range(20):
        Image.new("RGB", (16, 16), (204 + number % 2, 102, 51)).save(tmp_path / f"plain/{number}.png")
    model = make_run(tmp_path / "plain", tmp_path / "out", machine, backbone=backbone, z_width=4, y_width=2).model
    for part in ("joint", "z", "y"):
        colour = model.decode(torch.zeros(1, 6), part).mean((0, 2, 3))
        assert colour.tolist() == pytest.approx([0.8, 0.4, 0.2], abs=0.06)


@pytest.mark.parametrize(("recipe", "change"), [("faces3d", 600), ("dsprites", 300)])
def test_the_second_phase_follows_the_steps_and_is_the_same_for_every_method(recipe, change):
    for each in plan(recipe, method=("beta-vae", "beta-tcvae", "icp", "icp-tc"), steps=1000):
        assert each.config.weight(change - 1) <= 0.25 and each.config.weight(change) == 1


def test_the_papers_schedules():
    def settings(recipe, **options):
        return plan(recipe, method=("icp",), preset="paper", **options)[0].config

    sprites, resnet, dense = settings("dsprites"), settings("cifar10"), settings("cifar100", backbone="densenet40")
    assert (sprites.weight(249_999), sprites.weight(250_000), sprites.steps, sprites.beta) == (0.5, 1, 350_000, 10)
    assert [resnet.rate(epoch * 351) for epoch in (99, 100, 150)] == pytest.approx([0.1, 0.01, 0.001])
    assert (dense.steps, dense.beta, dense.rotate) == (300 * 351, 0.0001, 15)


def test_an_epoch_shows_each_training_image_once_over_all_processes(discs, tmp_path, machine):
    run = make_run(discs, tmp_path, machine)
    shares = [Batches(run.data, run.config, rank, 2) for rank in range(2)]
    rows = run.data.splits["train"]
    steps = len(rows) // 8
    seen = [torch.cat([b.indices(epoch * steps + s) for s in range(steps) for b in shares]) for epoch in range(2)]
    assert len(seen[0].unique()) == steps * 8 and set(seen[0].tolist()) <= set(rows)
    assert not torch.equal(*seen)


def test_labelled_fraction_keeps_that_share_of_each_class(discs, tmp_path, machine):
    run = make_run(discs, tmp_path, machine, classify=True, labelled_fraction=0.25)
    labels, train = visible_labels(run.data, run.config), run.data.splits["train"]
    assert np.bincount(labels[labels >= 0]).tolist() == (np.bincount(run.data.labels[train]) // 4).tolist()
    assert (labels[labels >= 0] == run.data.labels[labels >= 0]).all()
    assert set(np.flatnonzero(labels >= 0)) <= set(train)


def test_move_is_a_crop_and_mirror_that_differs_by_image():
    image = torch.rand(1, 3, 16, 16, generator=torch.Generator().manual_seed(0))
    moved = augment.move(image.expand(600, -1, -1, -1), torch.Generator().manual_seed(0), True, 1 / 8)
    padded = torch.from_numpy(np.pad(image[0], [(0, 0), (2, 2), (2, 2)], "symmetric"))
    crops = torch.stack([padded[:, y : y + 16, x : x + 16] for y in range(5) for x in range(5)])
    matches = (moved[:, None] == torch.cat([crops, crops.flip(3)])).flatten(2).all(2)
    assert matches.any(1).all() and matches.any(0).all()


def test_denoising_corrupts_the_input_and_not_the_target(discs, tmp_path, machine):
    run = make_run(discs, tmp_path, machine, STILL, noise=0.2, batch_size=64)
    seen = {}
    run.learner.encoder.register_forward_pre_hook(lambda _, given: seen.update(input=given[0]))
    run.learner.objective.register_forward_pre_hook(lambda _, given: seen.update(target=given[1]))
    run.advance()
    torch.testing.assert_close(seen["target"], run.batches[0][0] / 255)
    assert (seen["input"] - seen["target"]).std().item() == pytest.approx(0.2, rel=0.03)

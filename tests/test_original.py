"""The networks and critics of the authors' code, against their layers and their Algorithm 1 written out plainly."""

import copy

import pytest
import torch
from torch import nn
from torch.nn import functional as F
from toys import make_run, plan

import icp
from icp.networks import convolutions
from icp.networks.autoencoders import AUTOENCODERS
from icp.networks.backbones import BACKBONES, PaddedResidual
from icp.training.machine import Machine

WEIGHTS = {"alpha": 0.3, "gamma": 0.07}


def weights_of(network):
    return sum(parameter.numel() for parameter in network.parameters())


def objective_of(task):
    parts = [icp.Part("z", 10, "bottleneck"), icp.Part("y", 2, "infomax")]
    return icp.Objective(parts, task, builtin=["infomax-original", "independence-original"], channels=1, **WEIGHTS)


def test_the_critics_have_three_layers_as_wide_as_the_parts():
    linear = [layer for layer in objective_of(icp.Classify(3)).terms.modules() if isinstance(layer, nn.Linear)]
    discriminator = [(2 + 8 * 8, 2), (2, 2), (2, 1)]
    z_from_y = [(2, 2), (2, 10), (10, 10)]
    y_from_z = [(10, 10), (10, 2), (2, 2)]
    assert [(each.in_features, each.out_features) for each in linear] == discriminator + z_from_y + y_from_z


@pytest.mark.parametrize(
    ("task", "reduce"), [(icp.Classify(3), torch.mean), (icp.Reconstruct(lambda width: nn.Identity()), torch.sum)]
)
def test_one_backward_pass_gives_each_player_the_gradient_of_its_own_loss(task, reduce):
    torch.manual_seed(0)
    objective = objective_of(task).eval()  # so that z is its mean
    (discriminator,) = objective.terms["infomax-original"].critics
    z_from_y, y_from_z = objective.terms["independence-original"].predictors
    for predictor in (z_from_y, y_from_z):
        nn.init.constant_(predictor[-2].bias, 0.1)  # or the last ReLU may pass nothing
    features, images = torch.randn(16, 22, requires_grad=True), torch.rand(16, 1, 8, 8)
    loss, terms = objective(features, images)
    loss.backward()

    z, y, x = features[:, :10], features[:, 20:], images.flatten(1) * 4 - 2
    real, fake = (discriminator(torch.cat([code, x], 1)).sigmoid() for code in (y, y.roll(1, 0)))
    infomax = -(real.log() + (1 - fake).log()).mean()
    errors = [reduce((guess - part.detach()).square().mean(0)) for guess, part in ((z_from_y(y), z), (y_from_z(z), y))]
    torch.testing.assert_close(list(terms.values()), [infomax, *errors])

    alpha, gamma = WEIGHTS.values()
    critics = list(objective.terms.parameters())
    expected = torch.autograd.grad(alpha * infomax + gamma * sum(errors), critics, retain_graph=True)
    torch.testing.assert_close([each.grad for each in critics], list(expected))
    (expected,) = torch.autograd.grad(alpha * infomax - gamma * sum(errors), features)
    assert expected[:, :10].any() and expected[:, 20:].any()
    torch.testing.assert_close(features.grad, expected)


@pytest.mark.parametrize(
    ("layer", "torchs", "side"),
    [
        (lambda: convolutions.Downsample(5, 3), nn.Conv2d, 6),
        (lambda: convolutions.Upsample(5, 3), nn.ConvTranspose2d, 6),
        (lambda: convolutions.FirstUpsample(5, 3, 4), nn.ConvTranspose2d, 1),
        (lambda: convolutions.LastUpsample(5, 3), nn.ConvTranspose2d, 6),
        (lambda: convolutions.LastUpsample(5, 1), nn.ConvTranspose2d, 6),
    ],
)
def test_a_faster_convolution_has_the_values_and_gradients_of_torchs(layer, torchs, side):
    torch.manual_seed(0)
    ours, maps = layer(), torch.randn(4, 5, side, side, requires_grad=True)
    theirs = copy.deepcopy(ours)
    theirs.__class__ = torchs
    ours.to(memory_format=torch.channels_last)

    def results(convolution):
        output = convolution(maps).relu()
        return [output, *torch.autograd.grad(output.square().sum(), [maps, *convolution.parameters()])]

    torch.testing.assert_close(results(ours), results(theirs), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("name", ["paper64-original", "paper128-original"])
def test_an_original_encoder_sees_the_pixels_as_they_are(name):
    with torch.device("meta"):
        encoder = AUTOENCODERS[name](64, 3).encoder(4)
    images = torch.rand(2, 3, 64, 64)
    assert torch.equal(encoder[0](images), images)


def test_a_shortcut_that_widens_is_padded_with_zeros():
    block, maps = PaddedResidual(2, 6), torch.rand(1, 2, 5, 5)
    nn.init.zeros_(block.path[-1].weight)
    assert torch.equal(block(maps), F.pad(maps[..., ::2, ::2], (0, 0, 0, 0, 2, 2)))


# Counted on the authors' networks, without the biases that stand before a batch norm.
@pytest.mark.parametrize(
    ("name", "weights"),
    [("vgg16", 31_798_144), ("googlenet", 13_790_944), ("resnet20", 1_110_304), ("densenet40", 2_609_328)],
)
def test_an_original_backbone_has_the_authors_number_of_weights(name, weights):
    backbone = BACKBONES[f"{name}-original"]
    with torch.device("meta"):
        towers = nn.ModuleList([backbone.tower(3, 2 * backbone.width, True), backbone.tower(3, backbone.width)])
    assert weights_of(towers) == weights


@pytest.mark.parametrize(
    ("name", "size", "channels", "widths", "weights"),
    [("paper64", 64, 1, (10, 2), 764_311), ("paper128", 128, 3, (32, 32), 24_932_131)],
)
def test_an_original_autoencoder_has_the_authors_number_of_weights(name, size, channels, widths, weights):
    z, y = widths
    networks = AUTOENCODERS[f"{name}-original"](size, channels)
    with torch.device("meta"):
        assert weights_of(networks.encoder(2 * z + y)) + weights_of(networks.decoder(z + y)) == weights


def test_an_original_backbones_log_variance_keeps_its_sign():
    features = BACKBONES["resnet20-original"].tower(3, 512, stochastic=True)(torch.rand(2, 3, 32, 32))
    assert features.shape == (2, 512)
    assert features[:, 256:].min() >= 0 and features[:, 256:].max() > 0


@pytest.mark.parametrize(
    ("options", "network", "terms"),
    [
        ({"backbone": "paper64"}, "paper64-original", ["infomax-original", "independence-original"]),
        ({"classify": True}, "resnet20-original", ["infomax-original", "independence-original"]),
        ({"backbone": "lean", "infomax": "vicreg"}, "lean", ["infomax", "independence-original"]),
        ({"backbone": "paper64", "config": {"original": False}}, "paper64", ["infomax", "independence"]),
    ],
)
def test_the_paper_preset_has_the_authors_networks_and_critics(discs, tmp_path, options, network, terms):
    run = make_run(discs, tmp_path, Machine.start(), preset="paper", **options)
    assert run.model.architecture.network == network
    assert list(run.learner.objective.terms) == ["bottleneck", "synergy", "solo", *terms]


@pytest.mark.parametrize("recipe", ["celeba", "dsprites", "faces3d", "shapes3d", "cifar10", "cifar100"])
def test_only_the_paper_preset_is_original(recipe):
    found = [plan(recipe, method="icp", preset=preset)[0].config.original for preset in ("paper", "quick")]
    assert found == [True, False]


def test_the_baselines_have_their_own_papers_widths_and_weights():
    sprites = plan("dsprites", preset="paper", method=["icp", "beta-vae", "beta-tcvae"])
    found = [([part.width for part in each.config.parts], each.config.solver_weight) for each in sprites]
    assert found == [([10, 2], 0.5), ([10], 1), ([10], 1)]
    cifar = plan("cifar10", preset="paper", method=["baseline", "vib", "dim-x2", "icp-all", "icp"])
    assert [each.config.solver_weight for each in cifar] == [1, 1, 1, 0.1, 0.1]


@pytest.mark.parametrize("original", [True, False])
def test_a_run_from_a_model_keeps_its_form_of_the_networks(discs, tmp_path, original):
    small = {"data": discs, "method": "icp", "steps": 1, "batch_size": 4}
    first = {"preset": "paper", "backbone": "paper64", "image_size": 8, "config": {"original": original}}
    (model,) = icp.train("folder", out=tmp_path / "first", **small, **first)
    (tuned,) = icp.train("folder", out=tmp_path / "tuned", init_from=tmp_path / "first/icp/seed-0", **small)
    assert tuned.architecture.network == model.architecture.network

"""The disentangling terms, against known answers and slow, obvious versions of their formulas."""

import math
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn
from torch.distributions import Normal, kl_divergence
from toys import make_run, plan

import icp
from benchmarks.correlation import CASES
from icp.config.schema import TrainConfig
from icp.migrations import migrate_config
from icp.objective import correlation
from icp.objective.codes import Batch, Codes, Posterior
from icp.objective.methods import METHODS
from icp.objective.terms.factorising import shuffled
from icp.objective.terms.sequential import SolvedIndependence
from icp.objective.terms.term import Limits
from icp.training.machine import Machine

FEATURES = torch.randn(12, 6, generator=torch.Generator().manual_seed(0))
MEAN, STD = FEATURES[:, :3], (FEATURES[:, 3:] / 2).exp()
KL = kl_divergence(Normal(MEAN, STD), Normal(0, 1)).sum(1).mean().item()


def objective(method, **limits):
    parts, own = METHODS[method].parts(2, 1), METHODS[method].terms[:1]
    return icp.Objective(parts, icp.Classify(2), beta=7, kl_weight=2, builtin=own, limits=Limits(**limits)).eval()


@pytest.mark.parametrize(("method", "diagonal", "noise"), [("dip-vae-i", 10, 0), ("dip-vae-ii", 1, 1)])
def test_dip_vae(method, diagonal, noise):
    covariance = np.cov(MEAN.T, bias=True) + noise * np.diag(STD.square().mean(0))
    distance = sum(
        diagonal * (covariance[i, j] - 1) ** 2 if i == j else covariance[i, j] ** 2
        for i, j in product(range(3), repeat=2)
    )
    assert objective(method)(FEATURES, FEATURES)[0].item() == pytest.approx(2 * KL + 7 * distance, rel=1e-5)


@pytest.mark.parametrize(("step", "capacity"), [(0, 0), (40, 10), (80, 20), (99, 20)])
def test_annealed_vae(step, capacity):
    (each,) = plan("dsprites", method="annealed-vae", steps=100, capacity=20)
    ours = objective("annealed-vae", capacity=each.config.capacity_at)
    ours.before_step(step)
    assert ours(FEATURES, FEATURES)[0].item() == pytest.approx(7 * abs(KL - capacity), rel=1e-5)


def test_factor_vae_gives_the_encoder_and_the_discriminator_each_its_own_gradient():
    ours, features = objective("factor-vae"), FEATURES.clone().requires_grad_()
    (critic,) = ours.terms["factorising"].critics
    ours(features, features, generator=torch.Generator().manual_seed(1))[0].backward()
    mean, std = features[:, :3], (features[:, 3:] / 2).exp()
    real = critic(mean).sigmoid()
    encoders = 2 * kl_divergence(Normal(mean, std), Normal(0, 1)).sum(1).mean() + 7 * (real / (1 - real)).log().mean()
    torch.testing.assert_close(features.grad, torch.autograd.grad(encoders, features)[0])
    apart = shuffled(MEAN, torch.Generator().manual_seed(1))
    assert apart.sort(0).values.equal(MEAN.sort(0).values) and not {*map(tuple, apart.tolist())} <= {
        *map(tuple, MEAN.tolist())
    }
    critics = -(critic(MEAN).sigmoid().log() + (1 - critic(apart).sigmoid()).log()).mean()
    torch.testing.assert_close(
        [p.grad for p in critic.parameters()], [*torch.autograd.grad(critics, [*critic.parameters()])]
    )


@pytest.mark.parametrize("count", [32, 64, 256])
@pytest.mark.parametrize("case", CASES)
def test_total_correlation_reads_the_same_at_any_batch_size_and_posterior_width(case, count):
    torch.manual_seed(0)
    # Three waves see only about a third of the turned square's dependence.
    draw, std, truth = CASES[case]
    found = [correlation.by_moments(draw(count) + std * torch.randn(count, 5), None, None) for _ in range(40)]
    assert np.mean(found) == pytest.approx(0.11 if "square" in case else truth, abs=0.06, rel=0.06)


def test_the_objective_reads_narrow_independent_posteriors_as_independent_and_a_wide_code_has_an_estimate():
    torch.manual_seed(0)
    ours = icp.Objective([icp.Part("z", 5, "bottleneck-tc")], icp.Classify(2), beta=4)
    features = torch.cat([torch.randn(64, 5), torch.full((64, 5), 2 * math.log(0.03))], 1)
    assert abs(ours(features, features, torch.zeros(64, dtype=int))[1]["total_correlation/z"]) < 0.4
    wide = torch.randn(16, 20)
    assert (
        abs(correlation.by_moments(wide, None, None)) < 4 < correlation.by_moments(wide[:, :1] + 0.1 * wide, None, None)
    )


def test_information_is_a_gaussian_channels():
    torch.manual_seed(0)
    mean, log_variance = torch.randn(1000, 2), torch.zeros(1000, 2)
    found = correlation.information(mean + torch.randn(1000, 2), mean, log_variance)
    assert found == pytest.approx(math.log(2), abs=0.12)


def test_an_older_run_keeps_its_estimator_and_its_batches():
    (each,) = plan("cifar10", method="icp-tc", labelled_fraction=0.5)
    older = {
        name: value for name, value in each.config.to_json().items() if name not in ("correlation", "labelled_share")
    }
    migrated = migrate_config({"format_version": 3, "training": older | {"competition": True}, "data": {}}, Path())
    then = TrainConfig.from_json(migrated["training"])
    assert (each.config.correlation, each.config.labelled_share) == ("moments", 0.25)
    assert (then.correlation, then.labelled_share) == ("mixture", 0)


def test_the_squeeze_moves_geometrically_and_weighs_only_the_bottleneck():
    (each,) = plan("dsprites", method="icp", steps=100, config={"squeeze": [16, 16, 1]})
    assert [each.config.squeezing(step) for step in (0, 50, 75, 100, 500)] == pytest.approx([16, 16, 4, 1, 1])
    ours = icp.Objective(
        [icp.Part("z", 3, "bottleneck")], icp.Classify(2), limits=Limits(squeeze=each.config.squeezing)
    )
    ours.before_step(75)
    loss, terms = ours(FEATURES, FEATURES, torch.zeros(12, dtype=int))
    assert loss.item() == pytest.approx(4 * KL + terms["synergy"].item())


def test_parting_clears_the_second_part_of_the_first_and_never_moves_the_first():
    torch.manual_seed(0)
    term, layer = SolvedIndependence((icp.Part("z", 1, "bottleneck"), icp.Part("y", 1)), 1.0, start=5), nn.Linear(2, 1)
    nn.init.constant_(layer.weight, 0.7)
    optimiser, shares = torch.optim.Adam(layer.parameters(), 0.01), []
    for step in range(200):
        z = torch.randn(64, 1, requires_grad=True)
        y = layer(torch.cat([(2 * z.detach()).cos(), torch.randn(64, 1)], 1))
        term.before_step(step)
        losses = term(Codes({"z": z, "y": y}, {"z": Posterior(z, z)}, {}, {}), Batch(z, z))
        assert term.feed("joint", "y", y, None).any() == (step >= 5) and not term.feed("y", "y", y, None).requires_grad
        optimiser.zero_grad()
        sum(value * weight for value, weight in losses.values()).backward()
        optimiser.step()
        term.after_step()
        shares.append(losses["predicted/y"][0].item())
    assert max(shares) > 0.2 and abs(layer.weight[0, 0]) < 0.1 < layer.weight[0, 1] - 0.7 and z.grad is None


def test_parting_counts_each_pair_of_dimensions_that_copy_one_another():
    torch.manual_seed(0)
    term = SolvedIndependence((icp.Part("z", 1, "bottleneck"), icp.Part("y", 3)), 1.0, start=0)
    z, a, b, c = torch.randn(4, 4096, 1)
    for columns, pairs in [((a, b, c), 0), ((a, b, -3 * a), 1), ((a, a + 1, 2 * a), 3)]:
        losses = term(Codes({"z": z, "y": torch.cat(columns, 1)}, {"z": Posterior(z, z)}, {}, {}), Batch(z, z))
        assert losses["overlap/y"][0].item() == pytest.approx(pairs, abs=0.01)


@pytest.mark.parametrize("backbone", ["perceptron", "small-broadcast"])
def test_under_the_small_networks_nothing_that_y_learns_reaches_the_encoder_of_z(discs, tmp_path, backbone):
    run = make_run(discs, tmp_path, Machine.start(), {"parting": 0.5}, backbone=backbone, z_width=3, y_width=2)
    run.model(torch.rand(4, 3, 16, 16))[:, run.model.span("y")].sum().backward()
    of_z, of_y = ([bool(p.grad is not None and p.grad.any()) for p in each.parameters()] for each in run.model.encoder)
    assert all(of_y) and not any(of_z)


def test_the_parted_presets_weights_follow_the_pictures_area():
    large, small = (plan("faces3d", preset="parted", method="icp-tc", image_size=size)[0] for size in (64, 32))
    for name in ("alpha", "beta", "gamma", "kl_weight"):
        assert getattr(small.config, name) == getattr(large.config, name) / 4 > 0


@pytest.mark.parametrize("method", ["factor-vae", "annealed-vae", "icp-tc"])
def test_a_resumed_run_has_the_state_of_an_unbroken_one(discs, tmp_path, method):
    settings = {"parting": 0.1, "squeeze": (9, 1), "information": 1.0}
    whole = make_run(discs, tmp_path, Machine.start(), settings, method=method, z_width=3)
    for _ in range(3):
        whole.advance()
    whole.save_state()
    resumed = make_run(discs, tmp_path, Machine.start(), settings, method=method, z_width=3)
    for each in (whole, resumed) * 2:
        each.advance()
    torch.testing.assert_close(*(each.learner.state_dict() for each in (whole, resumed)), rtol=0, atol=0)

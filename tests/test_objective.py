import math

import pytest
import torch
from torch import nn

import icp
from icp.objective.correlation import by_mixture
from icp.objective.methods import METHODS
from icp.objective.terms import bottleneck, infomax
from icp.objective.terms.term import Limits

ZY = [icp.Part("z", 3, "bottleneck"), icp.Part("y", 2, "infomax")]
T = torch.tensor


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def decoder(width):
    return nn.Sequential(nn.Linear(width, 3 * 8 * 8), nn.Unflatten(1, (3, 8, 8)))


def test_kl_by_hand():
    # Image 1: ½(1 + 1 − 0 − 1) + ½(0 + 4 − log 4 − 1). Image 2 is the prior.
    found = bottleneck.kl(T([[1.0, 0], [0, 0]]), T([[0, math.log(4)], [0, 0]]))
    assert found == pytest.approx((0.5 + 0.5 * (3 - math.log(4))) / 2)


def test_jensen_shannon_by_hand_and_at_extremes():
    assert infomax.jensen_shannon(T([math.log(3)]), T([0.0])) == pytest.approx(-math.log(3 / 4) - math.log(1 / 2))
    assert infomax.jensen_shannon(T([-1e4]), T([1e4])) == 2e4


def test_infonce_by_hand():
    assert infomax.infonce(torch.eye(3) * 7, torch.eye(3)) == pytest.approx(math.log(1 + 2 * math.exp(-5)), rel=1e-4)
    assert infomax.infonce(torch.ones(4, 2), torch.ones(4, 2)) == pytest.approx(math.log(4))


def test_vicreg_by_hand():
    view = T([[0.5, 0.5], [-0.5, -0.5]])  # every variance and covariance is ½
    expected = 1 + (1 - math.sqrt(0.5001)) + 2 * (2 * 0.25) / (25 * 2)
    assert infomax.vicreg(view, view + 1) == pytest.approx(expected)


def test_task_losses_by_hand():
    output, target = T([[[[0.0, 1.0]]], [[[0.5, 0.5]]]]), T([[[[1.0, 1.0]]], [[[0.0, 0.0]]]])
    assert icp.Reconstruct(decoder).loss(output, target) == pytest.approx((1 + 0.5) / 2)
    assert icp.Reconstruct(decoder, "bernoulli").loss(output * 0, target) == pytest.approx(2 * math.log(2))
    logits = T([[math.log(3), 0], [9.0, 0]])
    assert icp.Classify(2).loss(logits, T([0, -1])) == pytest.approx(-math.log(0.75))
    assert icp.Classify(2).loss(logits, T([-1, -1])) == 0


@pytest.mark.parametrize("likelihood", ["squared", "bernoulli"])
@pytest.mark.parametrize("scale", [0, 1, 200])
def test_pixel_losses_and_their_gradients_are_torchs(likelihood, scale):
    output, target = (torch.randn(4, 3, 8, 8) * scale).requires_grad_(), torch.rand(4, 3, 8, 8)
    plain = {"squared": nn.MSELoss, "bernoulli": nn.BCEWithLogitsLoss}[likelihood](reduction="sum")
    losses = icp.Reconstruct(decoder, likelihood).loss(output, target), plain(output, target) / 4
    torch.testing.assert_close(*losses)
    torch.testing.assert_close(*(torch.autograd.grad(3 * loss, output) for loss in losses))
    with pytest.raises(icp.UserError, match="decoder gave"):
        icp.Reconstruct(decoder, likelihood).loss(output, target[:, :1])


@pytest.mark.parametrize("correlation", [0, 0.6, 0.9])
def test_the_mixtures_total_correlation_matches_the_gaussian_formula(correlation):
    covariance = T([[1.0, correlation], [correlation, 1.0]])
    mean = torch.randn(2000, 2) @ torch.linalg.cholesky(covariance).T
    found = by_mixture(mean + 0.5 * torch.randn(2000, 2), mean, torch.full((2000, 2), math.log(0.25)))
    assert found == pytest.approx(-0.5 * math.log(1 - (correlation / 1.25) ** 2), abs=0.04)


def test_the_mixtures_total_correlation_is_zero_at_the_prior_for_a_small_batch():
    assert by_mixture(torch.randn(16, 10), torch.zeros(16, 10), torch.zeros(16, 10)).abs() < 1e-4


def test_the_loss_weighs_its_terms_as_equation_3_does():
    parts = [*ZY, icp.Part("w", 2, "bottleneck-tc")]
    objective = icp.Objective(parts, icp.Reconstruct(decoder), beta=7, kl_weight=2, solver_weight=0.5)
    loss, found = objective(torch.randn(8, 12), torch.rand(8, 3, 8, 8))
    expected = 0.5 * (found["synergy"] + sum(found[f"solo/{name}"] for name in "zyw")) + 7 * found["bottleneck/z"]
    expected += 2 * found["bottleneck/w"] + 5 * found["total_correlation/w"]
    expected += found["infomax/y"] + sum(found[f"independence/{name}"] for name in "zyw")
    assert loss.item() == pytest.approx(expected.item())


def gradients(**weights):
    """Of each column of the features, and of each network, with all weights 0 but those given."""
    torch.manual_seed(0)
    off = {"alpha": 0, "beta": 0, "gamma": 0, "solver_weight": 0}
    objective = icp.Objective(ZY, icp.Reconstruct(decoder), **off | weights)
    features = torch.randn(16, 8, requires_grad=True)
    objective(features, torch.rand(16, 3, 8, 8))[0].backward()
    found = dict(zip(("z mean", "z spread", "y"), features.grad.split([3, 3, 2], 1), strict=True))
    for name, path in {"solvers": "solvers", "critics": "terms.infomax", "predictors": "terms.independence"}.items():
        found[name] = torch.cat([each.grad.flatten() for each in objective.get_submodule(path).parameters()])
    return found


@pytest.mark.parametrize(
    ("weight", "moved"),
    [
        ("alpha", {"y"}),
        ("beta", {"z mean", "z spread"}),
        ("gamma", {"z mean", "z spread", "y"}),
        ("solver_weight", {"z mean", "z spread", "y", "solvers"}),
    ],
)
def test_each_loss_reaches_only_its_own_parameters(weight, moved):
    without, within = gradients(), gradients(**{weight: 3})
    assert {name for name in without if without[name].any()} == {"critics", "predictors"}
    assert {name for name in within if not torch.equal(within[name], without[name])} == moved


def test_a_solo_solver_sees_only_its_part():
    objective = icp.Objective(ZY, icp.Classify(4)).eval()
    features, images, labels = torch.randn(6, 8), torch.rand(6, 3, 8, 8), torch.arange(6) % 4
    before = objective(features, images, labels)[1]
    after = objective(features + T([0, 0, 0, 0, 0, 0, 1, 1.0]), images, labels)[1]
    assert after["solo/z"] == before["solo/z"]
    assert after["solo/y"] != before["solo/y"] and after["synergy"] != before["synergy"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("task", [icp.Classify(3), icp.Reconstruct(decoder), icp.Reconstruct(decoder, "bernoulli")])
def test_duplicating_a_batch_changes_no_term(method, task):
    limits = Limits(correlation="mixture")  # `moments` allows for chance, and a repeated image is no chance
    parts, competition = METHODS[method].parts(3, 2), METHODS[method].competition
    objective = icp.Objective(parts, task, competition=competition, limits=limits).eval()
    batch = [torch.randn(9, objective.features), torch.rand(9, 3, 8, 8)]
    batch += [torch.arange(9) % 3] if isinstance(task, icp.Classify) else []
    doubled = [torch.cat([tensor, tensor]) for tensor in batch]
    torch.testing.assert_close(objective(*doubled), objective(*batch), rtol=1e-4, atol=1e-5)


def play(objective, encoder, draw, steps, views=False):
    optimiser = torch.optim.Adam(
        [{"params": encoder.parameters(), "lr": 3e-3}, {"params": objective.parameters(), "lr": 1e-2}]
    )
    for _ in range(steps):
        inputs, images = draw(128)
        other = encoder(torch.cat([inputs[:, :1], torch.randn(128, 1)], 1)) if views else None
        optimiser.zero_grad()
        objective(encoder(inputs), images, torch.zeros(128, dtype=torch.long), second_view=other)[0].backward()
        optimiser.step()


def signal_and_noise(count):
    """Only the first input is in the image."""
    inputs = torch.randn(count, 2)
    return inputs, inputs[:, :1, None, None].sigmoid().expand(-1, 3, 8, 8)


def correlation(first, second):
    return torch.corrcoef(torch.stack([first, second]))[0, 1].abs().item()


@pytest.mark.parametrize("estimator", ["js", "infonce", "vicreg"])
def test_infomax_turns_y_towards_the_image(estimator):
    encoder = nn.Linear(2, 1, bias=False)
    encoder.weight.data = T([[0.2, 0.4]])
    objective = icp.Objective([icp.Part("y", 1, "infomax")], icp.Classify(2), solver_weight=0, infomax=estimator)
    play(objective, encoder, signal_and_noise, 250, views=estimator != "js")
    inputs = torch.randn(2000, 2)
    assert correlation(encoder(inputs)[:, 0], inputs[:, 0]) > 0.95  # it began at 0.45


@pytest.mark.parametrize(("gamma", "low", "high"), [(0, 0.75, 0.85), (1, 0, 0.15)])
def test_independence_parts_two_correlated_codes(gamma, low, high):
    encoder = nn.Linear(2, 2, bias=False)
    encoder.weight.data = T([[0.4, 0.2], [0.2, 0.4]])  # a correlation of 0.8
    objective = icp.Objective([icp.Part("z", 1), icp.Part("y", 1)], icp.Classify(2), solver_weight=0, gamma=gamma)
    play(objective, encoder, signal_and_noise, 300)
    assert low <= correlation(*encoder(torch.randn(4000, 2)).T) <= high


def test_the_encoder_cannot_win_the_game_by_scale():
    objective = icp.Objective([icp.Part("z", 2), icp.Part("y", 2)], icp.Classify(2))
    features, rest = torch.randn(32, 4), (torch.rand(32, 3, 8, 8), torch.zeros(32, dtype=torch.long))
    small, large = (objective(features * scale, *rest)[1]["independence/y"].item() for scale in (1, 1000))
    assert large == pytest.approx(small, rel=0.01)


def test_mistakes_are_named():
    with pytest.raises(icp.UserError, match="N×8 features"):
        icp.Objective(ZY, icp.Classify(2))(torch.zeros(4, 5), torch.zeros(4, 3, 8, 8))
    with pytest.raises(icp.UserError, match="second_view"):
        icp.Objective(ZY, icp.Classify(2), infomax="vicreg")(torch.zeros(4, 8), torch.zeros(4, 3, 8, 8))
    with pytest.raises(icp.UserError, match="own name"):
        icp.Objective([ZY[0], ZY[0]], icp.Classify(2))
    with pytest.raises(icp.UserError, match="width"):
        icp.Part("z", 0)


@pytest.mark.parametrize("smoothing", [0.0, 0.1])
def test_one_hot_and_soft_labels_cost_what_plain_ones_do(smoothing):
    task, output = icp.Classify(5, smoothing), torch.randn(4, 5, generator=torch.Generator().manual_seed(0))
    labels = torch.tensor([3, 0, -1, 4])
    one_hot = (labels[:, None] == torch.arange(5)).long()
    for target in (one_hot, one_hot.float()):
        torch.testing.assert_close(task.loss(output, target), task.loss(output, labels))
    soft = output.flip(0).softmax(1)
    expected = torch.nn.functional.cross_entropy(output, soft, label_smoothing=smoothing)
    torch.testing.assert_close(task.loss(output, soft), expected)
    with pytest.raises(icp.UserError, match="4×5 probabilities"):
        task.loss(output, labels[:, None])

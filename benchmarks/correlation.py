"""Estimators of total correlation against known answers: `python -m benchmarks.correlation`."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from icp.objective.correlation import by_mixture, by_moments
from icp.objective.games import HIDDEN, perceptron
from icp.objective.terms.factorising import shuffled
from icp.objective.terms.infomax import jensen_shannon
from icp.publishing.tables import table

WIDTH, BATCHES = 5, 200
Draw = Callable[[int], Tensor]


def correlated(count: int, correlation: float, std: float) -> Tensor:
    """Means whose samples have unit variance, and this correlation between every pair."""
    covariance = torch.full((WIDTH, WIDTH), float(correlation)).fill_diagonal_(1 - std**2)
    return torch.randn(count, WIDTH) @ torch.linalg.cholesky(covariance).T


def turned_square(count: int) -> Tensor:
    """Uniform means, the first two turned by 45°. They are uncorrelated, and share 1 − log 2 nats."""
    means = (torch.rand(count, WIDTH) - 0.5) * 12**0.5
    return torch.cat([means[:, :2] @ torch.tensor([[1.0, 1], [1, -1]]) / 2**0.5, means[:, 2:]], 1)


def gaussian_truth(correlation: float) -> float:
    return -((WIDTH - 1) * math.log(1 - correlation) + math.log(1 + (WIDTH - 1) * correlation)) / 2


CASES: dict[str, tuple[Draw, float, float]] = {  # the means, the posteriors' σ, and the truth
    "independent, σ = 0.1": (lambda count: correlated(count, 0, 0.1), 0.1, 0),
    "independent, σ = 0.03": (lambda count: correlated(count, 0, 0.03), 0.03, 0),
    "correlation 0.5, σ = 0.1": (lambda count: correlated(count, 0.5, 0.1), 0.1, gaussian_truth(0.5)),
    "correlation 0.9, σ = 0.1": (lambda count: correlated(count, 0.9, 0.1), 0.1, gaussian_truth(0.9)),
    "a turned square, σ = 0.03": (turned_square, 0.03, 1 - math.log(2)),
}


def by_shuffling(sample: Tensor, mean: Tensor, log_variance: Tensor) -> Tensor:
    """The mixture's estimate, less what it reads once each dimension is shuffled apart."""
    order = torch.rand(sample.shape).argsort(0)
    return by_mixture(sample, mean, log_variance) - by_mixture(
        *(t.gather(0, order) for t in (sample, mean, log_variance))
    )


def discriminator(draw: Draw, std: float, count: int) -> Callable[..., Tensor]:
    """FactorVAE's, after 1,000 steps on codes that hold still, which those of a real run do not."""
    critic = nn.Sequential(nn.Linear(WIDTH, HIDDEN), nn.LeakyReLU(0.2), perceptron(HIDDEN, 1))
    optimiser = torch.optim.Adam(critic.parameters(), 1e-3, fused=True)
    for _ in range(1_000):
        code = draw(count) + std * torch.randn(count, WIDTH)
        optimiser.zero_grad()
        jensen_shannon(critic(code), critic(shuffled(code, None))).backward()
        optimiser.step()
    return lambda sample, *_: critic(sample).mean().detach()


def main() -> None:
    torch.manual_seed(0)
    rows = []
    for name, (draw, std, truth) in CASES.items():
        for count in (64, 256):
            means, log_variance = [draw(count) for _ in range(BATCHES)], torch.full((count, WIDTH), 2 * math.log(std))
            batches = [(mean + std * torch.randn_like(mean), mean, log_variance) for mean in means]
            estimators = by_mixture, by_shuffling, discriminator(draw, std, count), by_moments
            found = [torch.stack([each(*batch) for batch in batches]) for each in estimators]
            rows.append([name, count, f"{truth:z.2f}", *(f"{each.mean():z.2f} ± {each.std():.2f}" for each in found)])
    print(table(["codes", "batch", "truth", "mixture", "mixture less shuffled", "discriminator", "moments"], rows))


if __name__ == "__main__":
    main()

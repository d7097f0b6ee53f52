"""The one objective: synergy + α infomax − β bottleneck + solo − γ independence (Hu et al., 2019, Eq. 3)."""

from collections.abc import Sequence
from typing import NamedTuple, get_args

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..errors import UserError
from . import terms
from .critics import TWO_VIEW_LOSSES, Discriminator, Projector, perceptron
from .parts import JOINT, Estimator, Part, check_parts
from .tasks import Task


class Posterior(NamedTuple):
    mean: Tensor
    log_variance: Tensor | None


def split(features: Tensor, parts: Sequence[Part]) -> list[Posterior]:
    """Cut an encoder's N×F output into parts. Each has its means, then its log-variances if it is stochastic."""
    sizes = [part.width for part in parts for _ in range(1 + part.stochastic)]
    if features.ndim != 2 or features.shape[1] != sum(sizes):
        raise UserError(f"These parts need N×{sum(sizes)} features, but the encoder gave {tuple(features.shape)}.")
    columns = iter(features.float().split(sizes, 1))
    return [Posterior(next(columns), next(columns) if part.stochastic else None) for part in parts]


def build_solvers(parts: Sequence[Part], task: Task, competition: bool) -> nn.ModuleList:
    """The joint solver and then, under competition, one for each part alone."""
    solo = [task.solver(part.width, solo=True) for part in parts if competition]
    return nn.ModuleList([task.solver(sum(part.width for part in parts), solo=False), *solo])


class Objective(nn.Module):
    """Eq. 3 as a loss, for any encoder that gives `objective.features` numbers an image.

        objective = Objective([Part("z", 8, "bottleneck"), Part("y", 8, "infomax")], Classify(10), beta=1e-3)
        optimiser = torch.optim.Adam([*encoder.parameters(), *objective.parameters()])
        loss, terms = objective(encoder(images), images, labels)

    One backward pass serves every player. The critics get the plain gradient of their own losses, and the encoder
    gets α times the infomax gradient and −γ times the predictors'. So `loss` is for `backward`; watch `terms`.

    A `bottleneck` part costs β·KL, and a `bottleneck-tc` part `kl_weight`·KL + (β − `kl_weight`)·TC.
    `channels` is that of the images, which the `js` discriminator sees.
    """

    def __init__(
        self,
        parts: Sequence[Part],
        task: Task,
        *,
        competition: bool = True,
        alpha: float = 1.0,
        beta: float = 1.0,
        gamma: float = 1.0,
        solver_weight: float = 1.0,
        kl_weight: float = 1.0,
        infomax: Estimator = "js",
        channels: int = 3,
    ) -> None:
        super().__init__()
        check_parts(parts)
        if infomax not in get_args(Estimator):
            raise UserError(f"Unknown infomax estimator {infomax!r}. Use one of {', '.join(get_args(Estimator))}.")
        self.parts, self.task = tuple(parts), task
        self.competition = competition and len(parts) > 1
        self.alpha, self.beta, self.gamma, self.kl_weight = alpha, beta, gamma, kl_weight
        # A tensor, so that a schedule can change it under a captured CUDA graph.
        self.solver_weight: Tensor
        self.register_buffer("solver_weight", torch.tensor(float(solver_weight)), persistent=False)
        self.features = sum(part.features for part in parts)
        self.solvers = build_solvers(parts, task, self.competition)

        two_view_loss = TWO_VIEW_LOSSES.get(infomax)
        self.critics = nn.ModuleDict(
            {
                str(index): Projector(p.width, two_view_loss) if two_view_loss else Discriminator(p.width, channels)
                for index, p in enumerate(parts)
                if p.constraint == "infomax"
            }
        )
        self.two_views = bool(two_view_loss and self.critics)
        width = sum(part.width for part in parts)
        self.predictors = nn.ModuleList(perceptron(width - p.width, p.width) for p in parts if self.competition)

    def forward(
        self,
        features: Tensor,
        images: Tensor,
        target: Tensor | None = None,
        *,
        second_view: Tensor | None = None,
        generator: torch.Generator | None = None,
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """The loss, and each term unweighted and detached, under names such as `synergy` and `bottleneck/z`.

        features: N×F. images: N×C×H×W in [0, 1]. target: N labels, or the images to reconstruct (default `images`).
        second_view: the features of another augmentation of the same images, for `infonce` and `vicreg`.
        """
        if self.two_views and second_view is None:
            raise UserError("This infomax estimator compares two views. Pass second_view=encoder(augmented_again).")
        target = images if target is None else target
        posteriors = split(features, self.parts)
        codes = [self._sample(posterior, generator) for posterior in posteriors]

        solving = {"synergy": self.task.loss(self.solvers[0](torch.cat(codes, 1)), target)}
        for part, code, solver in zip(self.parts, codes, self.solvers[1:], strict=False):
            solving[f"solo/{part.name}"] = self.task.loss(solver(code), target)
        bottleneck, cost = self._bottleneck(posteriors, codes)
        games = self._infomax(codes, images, second_view) | self._independence(codes)

        loss = self.solver_weight * sum(solving.values()) + cost + sum(games.values())
        return loss, {name: term.detach() for name, term in (bottleneck | solving | games).items()}

    def codes(self, features: Tensor) -> Tensor:
        """N×F features -> N×D means, parts in order."""
        return torch.cat([posterior.mean for posterior in split(features, self.parts)], 1)

    def solve(self, features: Tensor, part: str = JOINT) -> Tensor:
        """Class probabilities or images in [0, 1], from the joint solver or a competing part's own."""
        inputs = {JOINT: self.codes(features)}
        if self.competition:
            inputs |= {p.name: q.mean for p, q in zip(self.parts, split(features, self.parts), strict=True)}
        if part not in inputs:
            raise UserError(f"There is no solver for {part!r}. Use one of {', '.join(inputs)}.")
        return self.task.answer(self.solvers[list(inputs).index(part)](inputs[part]))

    def _sample(self, posterior: Posterior, generator: torch.Generator | None) -> Tensor:
        mean, log_variance = posterior
        if log_variance is None or not self.training:
            return mean
        noise = torch.randn(mean.shape, device=mean.device, generator=generator)
        return mean.addcmul(noise, (log_variance / 2).exp())

    def _bottleneck(self, posteriors: list[Posterior], codes: list[Tensor]) -> tuple[dict[str, Tensor], Tensor | int]:
        found: dict[str, Tensor] = {}
        costs = []
        for part, (mean, log_variance), code in zip(self.parts, posteriors, codes, strict=True):
            if log_variance is None:
                continue
            found[f"bottleneck/{part.name}"] = kl = terms.kl(mean, log_variance)
            if part.constraint == "bottleneck":
                costs.append(self.beta * kl)
            else:
                found[f"total_correlation/{part.name}"] = tc = terms.total_correlation(code, mean, log_variance)
                costs.append(self.kl_weight * kl + (self.beta - self.kl_weight) * tc)
        return found, sum(costs)

    def _infomax(self, codes: list[Tensor], images: Tensor, second_view: Tensor | None) -> dict[str, Tensor]:
        found = {}
        for key, critic in self.critics.items():
            index, other = int(key), images
            if self.two_views and second_view is not None:
                other = terms.scale_gradient(split(second_view, self.parts)[index].mean, self.alpha)
            found[f"infomax/{self.parts[index].name}"] = critic(terms.scale_gradient(codes[index], self.alpha), other)
        return found

    def _independence(self, codes: list[Tensor]) -> dict[str, Tensor]:
        """Each part is guessed from all the others. Standardising stops the encoder from winning by scale."""
        if not self.competition:
            return {}
        joined = terms.standardise(terms.scale_gradient(torch.cat(codes, 1), -self.gamma))
        standard = joined.split([part.width for part in self.parts], 1)
        found = {}
        for index, (part, predictor) in enumerate(zip(self.parts, self.predictors, strict=True)):
            guess = predictor(torch.cat(standard[:index] + standard[index + 1 :], 1))
            error = F.mse_loss(guess.float(), standard[index])
            found[f"independence/{part.name}"] = error * part.width if self.task.sums_errors else error
        return found

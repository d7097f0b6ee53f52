"""The one objective: synergy + α infomax − β bottleneck + solo − γ independence (Hu et al., 2019, Eq. 3)."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import cast

import torch
from torch import Tensor, nn

from ..base.errors import LARGEST, UserError, check_number
from .codes import Batch, Codes, alone, split
from .methods import EQUATION_3
from .parts import JOINT, Estimator, Part, check_parts
from .tasks import Task
from .terms import TERMS
from .terms.infomax import POOLED
from .terms.term import Limits, Scheduled, Setup, Term, check_terms


class Objective(nn.Module):
    """Eq. 3 as a loss, for any encoder that gives `objective.features` numbers an image.

        objective = Objective([Part("z", 8, "bottleneck"), Part("y", 8, "infomax")], Classify(10), beta=1e-3)
        optimiser = torch.optim.Adam([*encoder.parameters(), *objective.parameters()])
        loss, terms = objective(encoder(images), images, labels)

    One backward pass serves every player. The critics get the plain gradient of their own losses, and the encoder
    gets α times the infomax gradient and −γ times the predictors'. So `loss` is for `backward`; watch `terms`.

    `solver_weight` may be a function of the step. `channels` is that of the images, which the `js` discriminator sees.
    If the inputs are vectors and not images, `vector` is their length.
    `builtin` names the library's terms to use, and `terms` adds your own. `extra` and `limits` are for the recipes.
    `solvers` takes the place of the task's new ones: the joint solver and then, under competition, each part's own.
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
        solver_weight: float | Callable[[int], float] = 1.0,
        kl_weight: float = 1.0,
        infomax: Estimator = "js",
        channels: int = 3,
        vector: int | None = None,
        builtin: Sequence[str] = EQUATION_3,
        terms: Sequence[Term] = (),
        extra: Mapping[str, Term] | None = None,
        limits: Limits | None = None,
        solvers: nn.ModuleList | None = None,
    ) -> None:
        super().__init__()
        check_parts(parts)
        if not (builtin or terms or extra) or not set(builtin) <= TERMS.keys():
            raise UserError(f"builtin must name one or more of {', '.join(TERMS)}, but is {builtin!r}.")
        check_terms(terms)
        if not isinstance(task, Task):
            raise UserError(f"The task must be an icp.Classify or an icp.Reconstruct, not {task!r}.")
        for name, weight in {"alpha": alpha, "beta": beta, "gamma": gamma, "kl_weight": kl_weight}.items():
            if not isinstance(weight, Tensor):
                check_number(name, weight, -LARGEST)
        check_number("channels", channels, 1, 10**4, whole=True)
        seen = channels * POOLED**2 if vector is None else vector
        check_number("vector", seen, 1, 10**7, whole=True)
        self.parts, self.task = tuple(parts), task
        self.competition = competition and len(parts) > 1
        self.features = sum(part.features for part in parts)
        self.solvers = task.solvers(parts, self.competition) if solvers is None else solvers
        self._weight = Scheduled(solver_weight)
        limits, weights = limits or Limits(), (alpha, beta, gamma, self._weight, kl_weight)
        self._squeeze = Scheduled(limits.squeeze) if limits.squeeze else None
        setup = Setup(self.parts, task, self.competition, *weights, infomax, seen, limits)
        own = {str(number): term for number, term in enumerate(terms)}
        self.terms = nn.ModuleDict({name: TERMS[name](setup) for name in builtin} | dict(extra or {}) | own)
        self.gather: Callable[[Tensor], Tensor] = alone  # see `Batch`
        self.two_views = any(term.two_views for term in self._terms())

    @property
    def solver_weight(self) -> Tensor:
        return self._weight.value

    def forward(
        self,
        features: Tensor | Codes,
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
        codes = features if isinstance(features, Codes) else self._codes(features, second_view, generator)
        if self.two_views and not codes.second_view:
            raise UserError("A term here compares two views. Pass second_view=encoder(augmented_again).")
        batch = Batch(images, images if target is None else target, generator, self.gather)
        found, costs = {}, []
        for term in self._terms():
            for name, loss in term(codes, batch).items():
                value, weight = loss if isinstance(loss, tuple) else (loss, None)
                if name in found or value.ndim:
                    raise UserError(f"The loss {name!r} must be one number, under a name that no other term uses.")
                if self._squeeze and term.squeezed and weight is not None:
                    weight = weight * self._squeeze.value
                found[name] = value.detach()
                costs.append((value if weight is None else weight * value).float())
        return torch.stack(costs).sum(), found

    def before_step(self, step: int) -> None:
        """Call it before each step, counted from 0, if a term has weights that follow a schedule."""
        if self._squeeze:
            self._squeeze.move_to(step)
        for term in self._terms():
            term.before_step(step)

    @torch.no_grad()
    def after_step(self) -> None:
        """Call it after the optimiser's step, if a term has work to do then."""
        for term in self._terms():
            term.after_step()

    def codes(self, features: Tensor) -> Tensor:
        """N×F features -> N×D means, parts in order."""
        return torch.cat([posterior.mean for posterior in split(features, self.parts).values()], 1)

    def solve(self, features: Tensor, part: str = JOINT) -> Tensor:
        """Class probabilities or images in [0, 1], from the joint solver or a competing part's own."""
        inputs = self._inputs({name: posterior.mean for name, posterior in split(features, self.parts).items()})
        if part not in inputs:
            raise UserError(f"There is no solver for {part!r}. Use one of {', '.join(inputs)}.")
        return self.task.answer(self.solvers[list(inputs).index(part)](inputs[part]))

    def _terms(self) -> Iterator[Term]:
        return (cast(Term, term) for term in self.terms.values())

    def _inputs(self, codes: dict[str, Tensor]) -> dict[str, Tensor]:
        """What each solver reads, in the order of `solvers`."""
        return {JOINT: torch.cat([*codes.values()], 1)} | (codes if self.competition else {})

    def fed(self, solver: str, part: str, code: Tensor, generator: torch.Generator | None) -> Tensor:
        """What a solver reads of a part's code, once each term has had its say."""
        for term in self._terms() if self.training else ():
            code = term.feed(solver, part, code, generator)
        return code

    def _codes(self, features: Tensor, second_view: Tensor | None, generator: torch.Generator | None) -> Codes:
        posteriors = split(features, self.parts)
        samples = {name: q.sample(generator) if self.training else q.mean for name, q in posteriors.items()}
        reads = {JOINT: list(samples)} | {name: [name] for name in samples if self.competition}
        outputs = {
            name: solver(torch.cat([self.fed(name, part, samples[part], generator) for part in parts], 1))
            for (name, parts), solver in zip(reads.items(), self.solvers, strict=True)
        }
        return Codes(samples, posteriors, outputs, {} if second_view is None else split(second_view, self.parts))

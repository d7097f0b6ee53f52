"""What every term is, and what the built-in ones are made from."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ...base.errors import UserError
from ..codes import Batch, Codes
from ..parts import Correlation, Discriminator, Estimator, Part
from ..tasks import Task

Losses = dict[str, Tensor | tuple[Tensor, Tensor | float]]


class Term(nn.Module):
    """One piece of the objective: codes and a batch in, named losses out.

        class Sparsity(icp.Term):
            def forward(self, codes, batch):
                return {"sparsity/y": (codes["y"].abs().mean(), 0.1)}

    A loss is a scalar, or a pair of a scalar and its weight; it is logged without the weight. Parameters of the term,
    such as a critic's, train with the rest. To fit in a CUDA graph, `forward` and `after_step` must not read a tensor's
    value on the host, and must change state only in place.
    """

    two_views = False  # whether it reads `codes.second_view`
    replaces: tuple[str, ...] = ()  # the built-in terms of a run's method that it takes the place of
    squeezed = False  # whether the weights of its losses follow `Limits.squeeze`

    def forward(self, codes: Codes, batch: Batch) -> Losses:
        raise NotImplementedError

    def feed(self, solver: str, part: str, code: Tensor, generator: torch.Generator | None) -> Tensor:
        """What a solver reads of a part's code in training."""
        return code

    def before_step(self, step: int) -> None:
        """Set what follows a schedule, by filling a buffer. It is never captured, and `step` counts from 0."""

    def after_step(self) -> None:
        """Work that follows the optimiser's step, such as a moving average."""


def check_terms(terms: Sequence[Term]) -> None:
    if not isinstance(terms, Collection | nn.ModuleList) or not all(isinstance(term, Term) for term in terms):
        raise UserError("`terms` must be a list, and each of them an instance of a subclass of icp.Term.")


class Scheduled(nn.Module):
    """A weight that is a function of the step. It is a tensor, so that it can change under a captured CUDA graph."""

    value: Tensor

    def __init__(self, schedule: float | Callable[[int], float]) -> None:
        super().__init__()
        self.schedule = schedule
        self._current = float(schedule(0) if callable(schedule) else schedule)
        self.register_buffer("value", torch.tensor(self._current), persistent=False)

    def move_to(self, step: int) -> None:
        if callable(self.schedule) and (weight := self.schedule(step)) != self._current:
            self._current = weight
            self.value.fill_(weight)


@dataclass(frozen=True)
class Limits:
    """How a recipe shapes its bottleneck, beyond β. `squeeze` multiplies its weights, and `capacity` is in nats."""

    correlation: Correlation = "moments"
    information: float = 0.0  # as a share of β
    squeeze: Callable[[int], float] | None = None
    capacity: float | Callable[[int], float] = 0.0
    discriminator: Discriminator = "small"


@dataclass(frozen=True)
class Setup:
    """The arguments of `Objective`, from which each built-in term takes what it needs."""

    parts: tuple[Part, ...]
    task: Task
    competition: bool
    alpha: float
    beta: float
    gamma: float
    solver_weight: Scheduled
    kl_weight: float
    infomax: Estimator
    seen: int  # how many numbers of an input the discriminator sees
    limits: Limits

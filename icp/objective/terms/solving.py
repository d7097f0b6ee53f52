"""Synergy and solo (Hu et al., 2019, Eq. 14 and 15): the task's loss, from all parts together and from each alone."""

from ..codes import Batch, Codes
from ..parts import JOINT
from .term import Losses, Setup, Term


class _Solving(Term):
    """Both share one weight, w."""

    def __init__(self, setup: Setup) -> None:
        super().__init__()
        self.task, self.weight = setup.task, setup.solver_weight

    def before_step(self, step: int) -> None:
        self.weight.move_to(step)


class Synergy(_Solving):
    """I(r, t): the joint solver's loss."""

    def forward(self, codes: Codes, batch: Batch) -> Losses:
        return {"synergy": (self.task.loss(codes.outputs[JOINT], batch.target), self.weight.value)}


class Solo(_Solving):
    """I(z, t) + I(y, t): the loss of each part's own solver."""

    def forward(self, codes: Codes, batch: Batch) -> Losses:
        alone = {name: output for name, output in codes.outputs.items() if name != JOINT}
        return {f"solo/{name}": (self.task.loss(out, batch.target), self.weight.value) for name, out in alone.items()}

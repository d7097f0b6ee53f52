"""A joint loss in which every pixel counts alike, while the sketch's loss favours the face."""

from ..codes import Batch, Codes
from ..parts import JOINT
from ..tasks import Reconstruct
from .term import Losses, Scheduled, Term


class EvenSynergy(Term):
    """z then spends its numbers on what people want to move, and the detail keeps the whole picture close."""

    replaces = ("synergy",)

    def __init__(self, task: Reconstruct, weight: Scheduled) -> None:
        super().__init__()
        self.task, self.weight = task, weight

    def before_step(self, step: int) -> None:
        self.weight.move_to(step)

    def forward(self, codes: Codes, batch: Batch) -> Losses:
        return {"synergy": (Reconstruct.loss(self.task, codes.outputs[JOINT], batch.target), self.weight.value)}

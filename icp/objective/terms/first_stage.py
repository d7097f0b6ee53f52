"""What keeps the first stage alive in a method of one part, such as β-VAE, which has no solver for it alone.

Under one KL weight and the joint loss only, such a model moves everything into its detail, and no slider does anything.
"""

from ..codes import Batch, Codes
from ..parts import Part
from ..tasks import Task
from .bottleneck import kl
from .term import Losses, Term

SKETCH = "sketch"


class FirstStage(Term):
    """The task's loss on the sketch, and `beta` more on the KL of the code's first `numbers`, which draw it."""

    def __init__(self, task: Task, part: Part, numbers: int, beta: float) -> None:
        super().__init__()
        self.task, self.part, self.numbers, self.beta = task, part, numbers, beta

    def forward(self, codes: Codes, batch: Batch) -> Losses:
        losses: Losses = {SKETCH: self.task.loss(codes.outputs[SKETCH], batch.target)}
        if self.part.stochastic:
            first = (each[:, : self.numbers] for each in codes.gaussian(self.part.name))
            losses[f"bottleneck/{SKETCH}"] = kl(*first), self.beta
        return losses

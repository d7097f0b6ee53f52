"""AnnealedVAE (Burgess et al., 2018): the KL is held to a capacity that grows from nothing."""

from ..codes import Batch, Codes
from .bottleneck import kl
from .term import Losses, Scheduled, Setup, Term


class Capacity(Term):
    """β·|KL − C|, where the capacity C follows a schedule."""

    def __init__(self, setup: Setup) -> None:
        super().__init__()
        self.parts, self.beta = [part for part in setup.parts if part.stochastic], setup.beta
        self.capacity = Scheduled(setup.limits.capacity)

    def before_step(self, step: int) -> None:
        self.capacity.move_to(step)

    def forward(self, codes: Codes, batch: Batch) -> Losses:
        losses: Losses = {}
        for part in self.parts:
            found = kl(*map(batch.gather, codes.gaussian(part.name)))
            losses[f"bottleneck/{part.name}"] = found, 0.0
            losses[f"capacity/{part.name}"] = (found - self.capacity.value).abs(), self.beta
        return losses

"""VICReg (Bardes et al., 2022): two views agree, while every dimension keeps its variance and differs from the rest."""

from torch import Tensor

from ..pairs import vicreg
from .pretext import HIDDEN, Pretext


class VICReg(Pretext):
    """Its paper's loss over 25, which makes it about as large as the others."""

    projected = HIDDEN

    def forward(self, projections: Tensor, targets: Tensor) -> Tensor:
        return vicreg(*projections)

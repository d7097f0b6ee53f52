"""BYOL (Grill et al., 2020): each view predicts what a moving average of the networks makes of its partner."""

from torch import Tensor

from .pretext import Pretext, head, negative_cosine


class BYOL(Pretext):
    averaged = True

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.predictor = head(self.projected, self.projected)

    def forward(self, projections: Tensor, targets: Tensor) -> Tensor:
        return negative_cosine(self.predictor(projections), targets)

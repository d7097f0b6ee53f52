"""SimSiam (Chen and He, 2021): each view predicts its partner's projection, through which no gradient flows."""

from torch import Tensor, nn

from .pretext import HIDDEN, Pretext, head, negative_cosine


class SimSiam(Pretext):
    projected = HIDDEN

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.projector.append(nn.BatchNorm1d(self.projected, affine=False))
        self.predictor = head(self.projected, self.projected, HIDDEN // 2)

    def forward(self, projections: Tensor, targets: Tensor) -> Tensor:
        return negative_cosine(self.predictor(projections), targets)

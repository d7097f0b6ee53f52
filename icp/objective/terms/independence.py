"""Independence (Hu et al., 2019, Eq. 16): no part may be predictable from the others."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..codes import Batch, Codes
from ..games import perceptron, scale_gradient
from .term import Losses, Setup, Term


class Independence(Term):
    """A predictor guesses each part from all the others, and lowers its error. The encoder gets −γ times its gradient.

    The codes are standardised first, which stops the encoder from winning by scale.
    """

    def __init__(self, setup: Setup) -> None:
        super().__init__()
        self.parts = setup.parts if setup.competition else ()
        self.gamma, self.summed = setup.gamma, setup.task.sums_errors
        width = sum(part.width for part in self.parts)
        self.predictors = nn.ModuleList(perceptron(width - part.width, part.width) for part in self.parts)

    def forward(self, codes: Codes, batch: Batch) -> Losses:
        if not self.parts:
            return {}
        joined = standardise(batch.gather(scale_gradient(torch.cat([*codes.samples.values()], 1), -self.gamma)))
        standard = joined.split([part.width for part in self.parts], 1)
        losses: Losses = {}
        for index, (part, predictor) in enumerate(zip(self.parts, self.predictors, strict=True)):
            guess = predictor(torch.cat(standard[:index] + standard[index + 1 :], 1))
            error = F.mse_loss(guess.float(), standard[index])
            losses[f"independence/{part.name}"] = error * part.width if self.summed else error
        return losses


def standardise(code: Tensor, floor: float = 1e-3) -> Tensor:
    """Zero mean and unit variance over the batch. The floor keeps a dead dimension from being blown up to noise."""
    with torch.autocast(code.device.type, enabled=False):
        return F.batch_norm(code, None, None, training=True, eps=floor)

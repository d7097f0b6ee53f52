"""Infomax and independence with the critics of the authors' code, for what the paper leaves unsaid.

Those critics have three layers, as wide as the parts. Their own losses are scaled by α and γ, so under SGD they learn
that much more slowly. The codes are not standardised, and no gradient reaches a part through being a target.
"""

import torch
from torch import nn
from torch.nn import functional as F

from ..codes import Batch, Codes
from ..games import scale_gradient
from .infomax import jensen_shannon, pool
from .term import Losses, Setup, Term


class OriginalInfomax(Term):
    """Eq. 8, times α for the discriminator and the encoder alike.

    As the paper says, the discriminator tells (y, x) from (another image's y, x). In the authors' code, a detached
    copy of y stands in for x.
    """

    def __init__(self, setup: Setup) -> None:
        super().__init__()
        self.parts = [part for part in setup.parts if part.constraint == "infomax"]
        self.alpha = setup.alpha
        self.critics = nn.ModuleList(
            three_layers(part.width + setup.seen, part.width, part.width, 1) for part in self.parts
        )

    def forward(self, codes: Codes, batch: Batch) -> Losses:
        losses: Losses = {}
        for part, critic in zip(self.parts, self.critics, strict=True):
            code = codes[part.name]
            seen = pool(batch.images)
            matched = critic(torch.cat([code, seen], 1))
            mismatched = critic(torch.cat([code.roll(1, 0), seen], 1))
            losses[f"infomax/{part.name}"] = jensen_shannon(matched.float(), mismatched.float()), self.alpha
        return losses


class OriginalIndependence(Term):
    """Eq. 16, times γ. A predictor lowers its error, and the encoder raises it through the predictor's input alone."""

    def __init__(self, setup: Setup) -> None:
        super().__init__()
        self.parts = setup.parts if setup.competition else ()
        self.gamma = setup.gamma
        self.summed = setup.task.sums_errors
        self.predictors = nn.ModuleList()
        for part in self.parts:
            others = sum(each.width for each in self.parts) - part.width
            self.predictors.append(three_layers(others, others, part.width, part.width).append(nn.ReLU()))

    def forward(self, codes: Codes, batch: Batch) -> Losses:
        losses: Losses = {}
        for part, predictor in zip(self.parts, self.predictors, strict=True):
            others = torch.cat([codes[each.name] for each in self.parts if each != part], 1)
            guess = predictor(scale_gradient(others, -1.0))
            error = F.mse_loss(guess.float(), codes[part.name].detach())
            if self.summed:
                error = error * part.width
            losses[f"independence/{part.name}"] = error, self.gamma
        return losses


def three_layers(inputs: int, first: int, second: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, first),
        nn.LeakyReLU(0.2),
        nn.Linear(first, second),
        nn.LeakyReLU(0.2),
        nn.Linear(second, outputs),
    )

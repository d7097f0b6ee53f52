"""The small networks that exist only during training: D of Eq. 8, its two-view alternatives, and H of Eq. 16."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from . import terms

HIDDEN = 128
POOLED = 8


def perceptron(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, HIDDEN), nn.LeakyReLU(0.2), nn.Linear(HIDDEN, outputs))


def pool(images: Tensor) -> Tensor:
    """N×C×H×W in [0, 1] -> N×(C·8·8) in about [−2, 2]: what a critic sees of an image."""
    return (F.adaptive_avg_pool2d(images, POOLED).flatten(1) - 0.5) * 4


class Discriminator(nn.Module):
    """Tells (y, x) from (another image's y, x). It sees pooled pixels, which the encoder cannot bend."""

    def __init__(self, width: int, channels: int) -> None:
        super().__init__()
        self.image = nn.Linear(channels * POOLED**2, HIDDEN)
        self.code = nn.Linear(width, HIDDEN, bias=False)
        self.judge = nn.Sequential(nn.LeakyReLU(0.2), perceptron(HIDDEN, 1))

    def forward(self, code: Tensor, images: Tensor) -> Tensor:
        hidden = self.code(code)
        pairs = torch.stack([hidden, hidden.roll(1, 0)]) + self.image(pool(images))
        return terms.jensen_shannon(*self.judge(pairs).float())


class Projector(nn.Module):
    """Scores the codes of two views of each image with `loss`, through a projection head."""

    def __init__(self, width: int, loss: Callable[[Tensor, Tensor], Tensor]) -> None:
        super().__init__()
        self.project = perceptron(width, 64)
        self.loss = loss

    def forward(self, code: Tensor, other_view: Tensor) -> Tensor:
        views = self.project(torch.stack([code, other_view])).float()
        with torch.autocast(code.device.type, enabled=False):
            return self.loss(*views)


TWO_VIEW_LOSSES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {"infonce": terms.infonce, "vicreg": terms.vicreg}

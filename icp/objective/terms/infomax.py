"""Infomax (Hu et al., 2019, Eq. 8): a deterministic part must describe its image well enough for a critic to tell."""

from collections.abc import Callable
from typing import get_args

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...base.errors import UserError
from ...networks.layers import average_to
from ..codes import Batch, Codes
from ..games import HIDDEN, perceptron, scale_gradient
from ..pairs import infonce, vicreg
from ..parts import Estimator
from .term import Losses, Setup, Term

POOLED = 8


class Infomax(Term):
    """Each `infomax` part has a critic, which gets the plain gradient of its loss. The encoder gets α times that."""

    def __init__(self, setup: Setup) -> None:
        super().__init__()
        if setup.infomax not in get_args(Estimator):
            known = ", ".join(get_args(Estimator))
            raise UserError(f"Unknown infomax estimator {setup.infomax!r}. Use one of {known}.")
        self.parts, self.alpha = setup.parts, setup.alpha
        loss = TWO_VIEW_LOSSES.get(setup.infomax)
        self.critics = nn.ModuleDict(
            {
                str(index): Projector(part.width, loss) if loss else Discriminator(part.width, setup.seen)
                for index, part in enumerate(setup.parts)
                if part.constraint == "infomax"
            }
        )
        self.two_views = bool(loss and self.critics)

    def forward(self, codes: Codes, batch: Batch) -> Losses:
        losses: Losses = {}
        for index, critic in self.critics.items():
            name = self.parts[int(index)].name
            code, other = scale_gradient(codes[name], self.alpha), batch.images
            if self.two_views:
                code, other = batch.gather(code), batch.gather(scale_gradient(codes.second_view[name].mean, self.alpha))
            losses[f"infomax/{name}"] = critic(code, other)
        return losses


def pool(images: Tensor) -> Tensor:
    """N×C×H×W in [0, 1] -> N×(C·8·8) in about [−2, 2]: what a critic sees of an image. It sees vectors whole."""
    return images if images.ndim == 2 else (average_to(images, POOLED).flatten(1) - 0.5) * 4


class Discriminator(nn.Module):
    """Tells (y, x) from (another image's y, x). It sees pooled pixels, which the encoder cannot bend."""

    def __init__(self, width: int, seen: int) -> None:
        super().__init__()
        self.image = nn.Linear(seen, HIDDEN)
        self.code = nn.Linear(width, HIDDEN, bias=False)
        self.judge = nn.Sequential(nn.LeakyReLU(0.2), perceptron(HIDDEN, 1))

    def forward(self, code: Tensor, images: Tensor) -> Tensor:
        hidden = self.code(code)
        pairs = torch.stack([hidden, hidden.roll(1, 0)]) + self.image(pool(images))
        return jensen_shannon(*self.judge(pairs).float())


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


def jensen_shannon(matched: Tensor, mismatched: Tensor) -> Tensor:
    """A discriminator's loss from its logits (Eq. 8): 2 log 2 at chance, 0 when it tells the pairs apart."""
    return (F.softplus(-matched) + F.softplus(mismatched)).mean()


TWO_VIEW_LOSSES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {"infonce": infonce, "vicreg": vicreg}

"""FactorVAE (Kim and Mnih, 2018): a discriminator tells codes from codes whose dimensions were shuffled apart."""

import torch
from torch import Tensor, nn
from torch.func import functional_call

from ..codes import Batch, Codes
from ..games import HIDDEN, perceptron
from .bottleneck import kl
from .infomax import jensen_shannon
from .term import Losses, Setup, Term


def _small(width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(width, HIDDEN), nn.LeakyReLU(0.2), perceptron(HIDDEN, 1))


def _published(width: int) -> nn.Module:
    hidden = (nn.Sequential(nn.Linear(inputs, 1000), nn.LeakyReLU(0.2)) for inputs in (width, *[1000] * 5))
    return nn.Sequential(*hidden, nn.Linear(1000, 1))


DISCRIMINATORS = {"small": _small, "published": _published}


class Factorising(Term):
    """`kl_weight`·KL + β·TC. The discriminator's mean logit on real codes estimates their total correlation."""

    squeezed = True

    def __init__(self, setup: Setup) -> None:
        super().__init__()
        self.parts = [part for part in setup.parts if part.stochastic]
        self.beta, self.kl_weight = setup.beta, setup.kl_weight
        self.critics = nn.ModuleList(DISCRIMINATORS[setup.limits.discriminator](part.width) for part in self.parts)

    def forward(self, codes: Codes, batch: Batch) -> Losses:
        losses: Losses = {}
        for part, critic in zip(self.parts, self.critics, strict=True):
            code = batch.gather(codes[part.name])
            # The encoder and the discriminator have different losses, so each is held still in the other's.
            held = {name: weight.detach() for name, weight in critic.named_parameters()}
            pairs = torch.stack([code, shuffled(code, batch.generator)]).detach()
            losses[f"bottleneck/{part.name}"] = kl(*codes.gaussian(part.name)), self.kl_weight
            losses[f"total_correlation/{part.name}"] = functional_call(critic, held, code).float().mean(), self.beta
            losses[f"discriminator/{part.name}"] = jensen_shannon(*critic(pairs).float())
        return losses


def shuffled(code: Tensor, generator: torch.Generator | None) -> Tensor:
    """Each column in an order of its own, which makes a sample of the product of the marginals."""
    return code.gather(0, torch.rand(code.shape, device=code.device, generator=generator).argsort(0))

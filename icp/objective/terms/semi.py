"""What the images without a label teach a classifier. Every solver learns from them, as it does from the labels."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..codes import Batch, Codes, split
from ..parts import JOINT, Part
from ..tasks.classify import UNLABELLED
from .term import Losses, Scheduled, Term

RISES = 0.2  # the share of the steps over which the weight rises from 0
SURE = 0.8  # the probability from which a guess serves as a label. Label smoothing keeps them all below about 0.9.


class Semi(Term):
    """A loss for each image, averaged over those without a label. `reader` is the encoder and the joint solver."""

    strong = False  # whether the encoder sees those images strongly changed

    def __init__(self, weight: Scheduled, parts: Sequence[Part], reader: tuple[nn.Module, nn.Module]) -> None:
        super().__init__()
        self.weight, self.parts, self.reader = weight, parts, reader

    def before_step(self, step: int) -> None:
        self.weight.move_to(step)

    def forward(self, codes: Codes, batch: Batch) -> Losses:
        hidden = batch.target == UNLABELLED
        with torch.no_grad():
            guesses = self.guesses(codes, batch).float().softmax(1)
        losses: Losses = {}
        for name, logits in codes.outputs.items():
            mean = (self.each(logits.float(), guesses) * hidden).sum() / hidden.sum().clamp(min=1)
            losses["semi" if name == JOINT else f"semi/{name}"] = mean, self.weight.value
        return losses

    def guesses(self, codes: Codes, batch: Batch) -> Tensor:
        return codes.outputs[JOINT]

    def each(self, logits: Tensor, guesses: Tensor) -> Tensor:
        raise NotImplementedError


class Entropy(Semi):
    """Grandvalet and Bengio (2004): be sure of an answer, whichever it is."""

    def each(self, logits: Tensor, guesses: Tensor) -> Tensor:
        return -(logits.softmax(1) * logits.log_softmax(1)).sum(1)


class PseudoLabel(Semi):
    """Lee (2013): where the joint solver is sure, its answer is the label."""

    def each(self, logits: Tensor, guesses: Tensor) -> Tensor:
        top, labels = guesses.max(1)
        return F.cross_entropy(logits, labels, reduction="none") * (top >= SURE)


class FixMatch(PseudoLabel):
    """Sohn et al. (2020): the answer for a weakly changed image is the label of a strongly changed one."""

    strong = True

    def guesses(self, codes: Codes, batch: Batch) -> Tensor:
        encoder, solver = self.reader
        return solver(torch.cat([mean for mean, _ in split(encoder(batch.images), self.parts).values()], 1))


SEMI: dict[str, type[Semi]] = {"entropy": Entropy, "pseudo-label": PseudoLabel, "fixmatch": FixMatch}

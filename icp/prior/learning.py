"""Training a prior on the codes of pictures, and on any labels that they have."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from . import flow, labels
from .networks import CONTEXT
from .prior import Prior

CODE_BATCH, DETAIL_BATCH, CLASSIFIER_BATCH = 192, 32, 32
BY_LABEL = 0.5  # the share of the examples that are drawn for one of their labels, so that rare ones are seen
MOST_REPEATS = 6  # times as often, roughly, as such a picture would be drawn anyway
ALL_GIVEN, NONE_GIVEN, NO_CONTEXT = 0.3, 0.1, 0.35  # shares of the examples
SKETCH_NOISE = 0.02


@dataclass(frozen=True)
class Examples:
    """N training pictures as the prior sees them. `pictures` and `sketches` are small, and uint8."""

    codes: Tensor
    stds: Tensor  # the posterior's, of the code without its detail
    labels: Tensor
    pictures: Tensor
    sketches: Tensor


def measure(prior: Prior, examples: Examples) -> None:
    """Set all of the prior that needs no training."""
    variance = examples.codes.var(0, correction=0)
    variance[: prior.layout.numbers] += examples.stds.square().mean(0)
    prior.mean.copy_(examples.codes.mean(0))
    prior.std.copy_(variance.sqrt().clamp(min=1e-4))
    if not prior.layout.attributes:
        return
    prior.ties.copy_(labels.tied(examples.labels))
    prior.regions.copy_(labels.regions(examples.labels.cpu(), examples.pictures.cpu(), prior.ties.cpu()))


class Losses:
    """Call it for one step's losses, by name. Everything random comes from the generator."""

    def __init__(self, prior: Prior, examples: Examples) -> None:
        self.prior, self.examples = prior, examples
        has = examples.labels.T > 0
        self.counts = has.sum(1)
        self.rows = F.pad(has.nonzero()[:, 1], (0, 1))  # each attribute's pictures in turn, and a spare one
        self.starts = self.counts.cumsum(0) - self.counts
        shares = self.counts / has.shape[1]
        self.chances = (MOST_REPEATS * shares).clamp(max=0.3) * (1 - shares).pow(4) + 1e-12

    def __call__(self, generator: torch.Generator) -> dict[str, Tensor]:
        losses = {"code": self._code(generator)}
        if self.prior.layout.attributes:
            losses["classifier"] = self._classifier(generator)
        if self.prior.detail:
            losses["detail"] = self._detail(generator)
        return losses

    def _code(self, generator: torch.Generator) -> Tensor:
        prior, examples = self.prior, self.examples
        rows, given = self._draw(CODE_BATCH, generator)
        numbers, stds = prior.layout.numbers, examples.stds[rows]
        codes = examples.codes[rows, :numbers] + stds * torch.randn(stds.shape, device=rows.device, generator=generator)
        known = prior.regions if prior.layout.attributes else prior.regions.new_ones(1, *prior.regions.shape[1:])
        chosen = torch.randint(len(known), rows.shape, device=rows.device, generator=generator)
        regions = torch.where(_uniform(rows, generator)[:, None, None] < NO_CONTEXT, 1.0, known[chosen])
        regions = regions * (0.7 + 2 * _uniform(rows, generator).square())[:, None, None]  # a little narrower or wider
        sketches = labels.resized(examples.sketches[rows] / 255, CONTEXT)
        sketches += SKETCH_NOISE * torch.randn(sketches.shape, device=rows.device, generator=generator)
        velocity = prior.code_velocity(given, prior.context(sketches, regions[:, None]))
        return flow.errors(velocity, (codes - prior.mean[:numbers]) / prior.std[:numbers], generator).mean()

    def _detail(self, generator: torch.Generator) -> Tensor:
        rows, given = self._draw(DETAIL_BATCH, generator)
        velocity = self.prior.detail_velocity(given, self.examples.sketches[rows] / 255)
        return flow.errors(velocity, self.prior.standardised(self.examples.codes[rows])[1], generator).mean()

    def _classifier(self, generator: torch.Generator) -> Tensor:
        rows, _ = self._draw(CLASSIFIER_BATCH, generator)
        truth, pictures = self.examples.labels[rows].float(), self.examples.pictures[rows] / 255
        logits = self.prior.classifier(pictures).float()
        return (F.softplus(-truth * logits) * truth.abs()).mean()

    def _draw(self, count: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """Rows, and their labels with a random share hidden.

        A picture that was drawn for a label always shows it, so what is learned given any labels stays unbiased.
        """
        truth = self.examples.labels
        rows = torch.randint(len(truth), (count,), device=truth.device, generator=generator)
        if not self.prior.layout.attributes:
            return rows, truth[rows].float()
        label = torch.multinomial(self.chances, count, replacement=True, generator=generator)
        by_label = (_uniform(rows, generator) < BY_LABEL) & (self.counts[label] > 0)
        place = (_uniform(rows, generator) * self.counts[label]).long()
        rows = torch.where(by_label, self.rows[self.starts[label] + place], rows)
        share = (_uniform(rows, generator) - NONE_GIVEN) / (1 - NONE_GIVEN - ALL_GIVEN)
        shown = torch.rand(count, truth.shape[1], device=rows.device, generator=generator) < share[:, None]
        shown |= F.one_hot(label, truth.shape[1]).bool() & by_label[:, None]
        return rows, truth[rows].float() * shown


def _uniform(like: Tensor, generator: torch.Generator) -> Tensor:
    return torch.rand(len(like), device=like.device, generator=generator)

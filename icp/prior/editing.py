"""An edit: follow a code back to its noise under the labels that it has, and forwards again under the wanted ones."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from ..base.appearance import blur
from . import flow
from .labels import resized
from .prior import Decoder, Prior
from .retoucher import Retoucher

CODE_STEPS, DETAIL_STEPS = 6, 4
CERTAIN = 0.9  # the probability from which a picture counts as wholly in a state
MOVED = 0.03  # a change this large in a picture's edges leaves about a third of the detail's noise there
FRESH = 0.7  # the spread of the noise that replaces it
ANOTHER = 0.6  # the share of the code's noise that a variation replaces
GUIDANCES = (1.25, 2.0, 3.0, 4.5, 6.5)
DETAIL_GUIDANCE = 2.25  # at least. It sharpens a thing, where the code's darkens it.
SURE = 3.0  # the classifier's logit that is enough, before the detail has done its part
FREE, DEAR = 10.0, 14.0  # the standardised code's squared move that costs nothing, and how much more costs one logit


class Step(NamedTuple):
    """Give the attribute of this number (`sign` 1) or take it away (−1)."""

    attribute: int
    sign: int


class Change(NamedTuple):
    """What to add to N codes, and the guidance that each took."""

    vectors: Tensor
    guidance: Tensor


@dataclass(frozen=True)
class Editor:
    """Codes are N×D, on the prior's device. A `variation` other than 0 gives another way of making the same edit."""

    prior: Prior
    decoder: Decoder
    variation: int = 0
    retoucher: Retoucher | None = None

    def states(self, codes: Tensor) -> Tensor:
        """N×A, from −1 where the picture surely lacks an attribute to 1 where it surely has it."""
        return self.states_of(self.decoder.picture(codes))

    def states_of(self, pictures: Tensor) -> Tensor:
        chances = self.prior.classifier(pictures).float().sigmoid()
        states = (chances - 0.5) / (CERTAIN - 0.5)
        if self.retoucher:
            read = self.retoucher.states(pictures)
            states = read.where(self.retoucher.trusted, states.cpu()).to(states.device)
        return states.clamp(-1, 1)

    def shown(self, before: Tensor, codes: Tensor, attribute: int) -> Tensor:
        """The pictures `before`, with those of `codes` within the attribute's reach."""
        reach = resized(self.prior.reach[attribute][None, None], before.shape[-1])
        return before.float().lerp(self.decoder.picture(codes), reach)

    def change(self, codes: Tensor, labels: Tensor, step: Step) -> Change:
        """What takes `codes`, which have these N×A labels, to the step's state: first the code, then its detail."""
        prior = self.prior
        had = labels * ~prior.ties[step.attribute]
        had[:, step.attribute] = -step.sign
        wanted = had.clone()
        wanted[:, step.attribute] = step.sign
        code, detail = prior.standardised(codes)
        old_sketch = self.decoder.sketch(prior.restored(code))
        moved, guidance, sketch = self._moved_code(code, old_sketch, had, wanted, step)
        if not prior.detail:
            return Change(moved * prior.std, guidance)

        path = flow.invert(prior.detail_velocity(had, old_sketch), detail, DETAIL_STEPS)
        free = prior.per_number(prior.reach[step.attribute][None, None])
        offset = free * self._renewed(path.points[0], self._still(old_sketch, sketch), FRESH)
        both = prior.detail_velocity(torch.cat([wanted, had]), sketch.repeat(2, 1, 1, 1))
        redrawn = flow.divert(flow.guided(both, guidance.clamp(min=DETAIL_GUIDANCE)[:, None]), path, offset, free)
        return Change(torch.cat([moved, redrawn], 1) * prior.std, guidance)

    def _moved_code(
        self, code: Tensor, sketch: Tensor, had: Tensor, wanted: Tensor, step: Step
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The move of each standardised code, the guidance that it took, and its new sketch.

        Too much guidance looks harsh, and pictures differ in what they need. So all are tried in one batch, and each
        picture gets the one that best weighs how sure the classifier is of its new state against how far it moves.
        """
        prior, count, tries = self.prior, len(code), len(GUIDANCES)
        context = prior.context(sketch, prior.reach[step.attribute].expand(count, 1, -1, -1))
        path = flow.invert(prior.code_velocity(had, context), code, CODE_STEPS)

        rows = torch.arange(count, device=code.device).repeat(tries)
        guidances = code.new_tensor(GUIDANCES).repeat_interleave(count)
        both = prior.code_velocity(torch.cat([wanted[rows], had[rows]]), context[rows.repeat(2)])
        offset = self._renewed(path.points[0], (1 - ANOTHER**2) ** 0.5 if self.variation else 1.0, 1.0)
        moves = flow.divert(flow.guided(both, guidances[:, None]), path.rows(rows), offset[rows])

        sketches = self.decoder.sketch(prior.restored(code[rows] + moves))
        reach = resized(prior.reach[step.attribute][None, None], sketch.shape[-1])
        logits = step.sign * prior.classifier(sketch[rows].lerp(sketches, reach))[:, step.attribute].float()
        scores = logits.clamp(max=SURE) - _cost(moves.square().sum(1))
        best = scores.view(tries, count).argmax(0) * count + rows[:count]
        return moves[best], guidances[best], sketches[best]

    def refitted(self, codes: Tensor, moved: Tensor) -> Tensor:
        """N×D `moved`, with detail that fits its sketch, as that of `codes` (1×D or N×D) fits theirs."""
        prior, numbers, count = self.prior, self.prior.layout.numbers, len(moved)
        if not prior.detail or (codes[:, :numbers] == moved[:, :numbers]).all():
            return moved
        before, after = (self.decoder.sketch(each[:, :numbers]) for each in (codes, moved))
        unknown = moved.new_zeros(count, prior.layout.attributes)
        velocity = prior.detail_velocity(unknown[: len(codes)], before)
        path = flow.invert(velocity, prior.standardised(codes)[1], DETAIL_STEPS)
        offset = self._renewed(path.points[0], self._still(before, after), FRESH)
        redrawn = flow.divert(prior.detail_velocity(unknown, after), path, offset)
        return moved + torch.cat([torch.zeros_like(moved[:, :numbers]), redrawn], 1) * prior.std

    def _still(self, before: Tensor, after: Tensor) -> Tensor:
        """N×detail: 1 where the pictures' edges stayed, so that the old detail still fits, and 0 where they moved."""
        if not self.prior.detail:
            return before.new_ones(len(before), 0)
        change = resized((after - before).mean(1, keepdim=True), before.shape[-1] // 2)
        moved = blur(blur((change - blur(blur(change))).square()))
        return self.prior.per_number((-moved / MOVED**2).exp())

    def _renewed(self, noise: Tensor, kept: Tensor | float, spread: float) -> Tensor:
        """What to add to `noise`, to keep that share of it and make up the rest anew. Every row gets the same."""
        fresh = torch.randn(noise.shape[1], generator=torch.Generator().manual_seed(self.variation)).to(noise.device)
        return (kept - 1) * noise + (1 - kept**2) ** 0.5 * spread * fresh


def _cost(moves: Tensor) -> Tensor:
    """In the classifier's logits. It rises steeply, since a code that moves far leaves the data, and draws blots."""
    return ((moves - FREE).relu() / DEAR).square()

"""An edit: follow a code back to its noise under the labels that it has, and forwards again under the wanted ones."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from ..base.appearance import blur
from . import flow
from .labels import resized
from .prior import Decoder, Prior

CODE_STEPS, DETAIL_STEPS, REFIT_STEPS = 10, 6, 4
CERTAIN = 0.9  # the probability from which a picture counts as wholly in a state
MOVED = 0.03  # a change this large in the sketch's edges leaves about a third of the detail's noise there
FRESH = 0.7  # the spread of the noise that replaces it
ANOTHER = 0.6  # the share of the code's noise that a variation replaces
KEEP = 1.0
DG = 1.0
ABS = 0.0


class Step(NamedTuple):
    """Give the attribute of this number (`sign` 1) or take it away (−1)."""

    attribute: int
    sign: int
    guidance: float


@dataclass(frozen=True)
class Editor:
    """Codes are N×D, on the prior's device. A `variation` other than 0 gives another way of making the same edit."""

    prior: Prior
    decoder: Decoder
    variation: int = 0

    def states(self, codes: Tensor) -> Tensor:
        """N×A, from −1 where the picture surely lacks an attribute to 1 where it surely has it."""
        return self.states_of(self.decoder.picture(codes))

    def states_of(self, pictures: Tensor) -> Tensor:
        chances = self.prior.classifier(pictures).float().sigmoid()
        return ((chances - 0.5) / (CERTAIN - 0.5)).clamp(-1, 1)

    def change(self, codes: Tensor, labels: Tensor, step: Step) -> Tensor:
        """N×D: what takes `codes`, which have these N×A labels, to the step's state."""
        prior, (code, detail) = self.prior, self.prior.standardised(codes)
        held = labels * ~prior.ties[step.attribute]
        column = torch.tensor([step.attribute], device=codes.device)
        wanted, unwanted = (held.index_fill(1, column, sign) for sign in (step.sign, -step.sign))
        region = prior.regions[step.attribute].expand(len(codes), 1, -1, -1)

        before = self.decoder.sketch(prior.restored(code))
        context = prior.context(before, region)
        old, new = prior.code_velocity(unwanted, context), prior.code_velocity(wanted, context)
        path = flow.invert(old, code, CODE_STEPS)
        offset = self._renewed(path.points[0], (1 - ANOTHER**2) ** 0.5 if self.variation else 1.0, 1.0)
        moved = flow.divert(flow.guided(new, old, step.guidance), path, offset)
        if not prior.detail:
            return moved * prior.std

        after, free = self.decoder.sketch(prior.restored(code + moved)), prior.per_number(region)
        path = flow.invert(prior.detail_velocity(unwanted, before), detail, DETAIL_STEPS)
        old, new = prior.detail_velocity(unwanted, after), prior.detail_velocity(wanted, after)
        offset = free * self._renewed(path.points[0], KEEP * self._still(before, after), FRESH)
        redrawn = flow.divert(flow.guided(new, old, 1 + (step.guidance - 1) * DG), path, offset, free)
        return torch.cat([moved, redrawn], 1) * prior.std

    def refitted(self, codes: Tensor, moved: Tensor) -> Tensor:
        """N×D `moved`, with detail that fits its sketch, as that of `codes` (1×D or N×D) fits theirs."""
        prior, numbers, count = self.prior, self.prior.layout.numbers, len(moved)
        if not prior.detail or (codes[:, :numbers] == moved[:, :numbers]).all():
            return moved
        before, after = (self.decoder.sketch(each[:, :numbers]) for each in (codes, moved))
        unknown = moved.new_zeros(count, prior.layout.attributes)
        velocity = prior.detail_velocity(unknown[: len(codes)], before)
        path = flow.invert(velocity, prior.standardised(codes)[1], REFIT_STEPS)
        offset = self._renewed(path.points[0], self._still(before, after), FRESH)
        redrawn = flow.divert(prior.detail_velocity(unknown, after), path, offset)
        return moved + torch.cat([torch.zeros_like(moved[:, :numbers]), redrawn], 1) * prior.std

    def _still(self, before: Tensor, after: Tensor) -> Tensor:
        """N×detail: 1 where the sketch's edges stayed, so that the old detail still fits, and 0 where they moved."""
        change = resized((after - before).mean(1, keepdim=True), before.shape[-1] // 2)
        moved = blur(blur((change - blur(blur(change))).square()))
        return self.prior.per_number((-moved / MOVED**2).exp())

    def _renewed(self, noise: Tensor, kept: Tensor | float, spread: float) -> Tensor:
        """What to add to `noise`, to keep that share of it and make up the rest anew. Every row gets the same."""
        fresh = torch.randn(noise.shape[1], generator=torch.Generator().manual_seed(self.variation)).to(noise.device)
        return (kept - 1) * noise + (1 - kept**2) ** 0.5 * spread * fresh

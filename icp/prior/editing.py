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
MOVED = 0.03  # a change this large in a picture's edges leaves about a third of the detail's noise there
FRESH = 0.7  # the spread of the noise that replaces it
ANOTHER = 0.6  # the share of the code's noise that a variation replaces
GUIDANCES = (1.25, 2.0, 3.0, 4.5, 6.5)
GROWTH = 1.8  # each of them makes the code's squared move at least about this many times as large
DETAIL_GUIDANCE = 2.25  # at least. It sharpens a thing, where the code's darkens it.
SURE, NEARLY = 5.0, 0.5  # the classifier's logit that is enough, and a gain that is not worth another attempt
FREE, DEAR = 10.0, 14.0  # the standardised code's squared move that costs nothing, and how much more costs one logit


class Step(NamedTuple):
    """Give the attribute of this number (`sign` 1) or take it away (−1)."""

    attribute: int
    sign: int


class Change(NamedTuple):
    """What to add to N codes, and the guidance that each took."""

    vectors: Tensor
    guidance: Tensor


class Origin(NamedTuple):
    """What all attempts at one edit share. `paths` lead back to noise from the codes, and then from any detail."""

    labels: Tensor
    sketch: Tensor
    context: Tensor
    paths: list[flow.Path]

    def rows(self, rows: Tensor) -> "Origin":
        return Origin(self.labels[rows], self.sketch[rows], self.context[rows], [p.rows(rows) for p in self.paths])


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

    def shown(self, before: Tensor, codes: Tensor, attribute: int) -> Tensor:
        """The pictures `before`, with those of `codes` within the attribute's reach."""
        reach = resized(self.prior.reach[attribute][None, None], before.shape[-1])
        return before.float().lerp(self.decoder.picture(codes), reach)

    def change(self, codes: Tensor, labels: Tensor, step: Step) -> Change:
        """What takes `codes`, which have these N×A labels, to the step's state.

        Too much guidance looks harsh, and pictures differ in what they need. So each gets the guidance that
        best weighs how sure the classifier is of its new state against how far its code has to move.
        """
        before, origin = self.decoder.picture(codes), self._origin(codes, labels, step)
        change = Change(torch.zeros_like(codes), codes.new_zeros(len(codes)))
        rows, best = torch.arange(len(codes), device=codes.device), torch.full_like(change.guidance, -torch.inf)
        # Each attempt shows the next one where edges move. The first is made for that alone.
        after = self.shown(before, codes + self._attempt(origin, step, GUIDANCES[0], 1.0), step.attribute)
        for guidance in GUIDANCES:
            vectors = self._attempt(origin.rows(rows), step, guidance, self._still(before[rows], after))
            after = self.shown(before[rows], codes[rows] + vectors, step.attribute)
            logits = step.sign * self.prior.classifier(after)[:, step.attribute].float()
            moves = (vectors / self.prior.std)[:, : self.prior.layout.numbers].square().sum(1)
            scores = logits.clamp(max=SURE) - _cost(moves)
            kept = rows[better := scores > best[rows]]
            change.vectors[kept], change.guidance[kept], best[kept] = vectors[better], guidance, scores[better]
            going = best[rows] < SURE - _cost(GROWTH * moves) - NEARLY
            rows, after = rows[going], after[going]
            if not len(rows):
                break
        return change

    def _origin(self, codes: Tensor, labels: Tensor, step: Step) -> Origin:
        prior, (code, detail) = self.prior, self.prior.standardised(codes)
        had = labels * ~prior.ties[step.attribute]
        had[:, step.attribute] = -step.sign
        sketch = self.decoder.sketch(prior.restored(code))
        context = prior.context(sketch, prior.reach[step.attribute].expand(len(codes), 1, -1, -1))
        paths = [flow.invert(prior.code_velocity(had, context), code, CODE_STEPS)]
        if prior.detail:
            paths.append(flow.invert(prior.detail_velocity(had, sketch), detail, DETAIL_STEPS))
        return Origin(had, sketch, context, paths)

    def _attempt(self, origin: Origin, step: Step, guidance: float, still: Tensor | float) -> Tensor:
        """N×D: the change under this guidance. `still` is how much of the detail's noise may stay, at most."""
        prior, wanted, path = self.prior, origin.labels.clone(), origin.paths[0]
        wanted[:, step.attribute] = step.sign
        new, old = (prior.code_velocity(each, origin.context) for each in (wanted, origin.labels))
        offset = self._renewed(path.points[0], (1 - ANOTHER**2) ** 0.5 if self.variation else 1.0, 1.0)
        moved = flow.divert(flow.guided(new, old, guidance), path, offset)
        if not prior.detail:
            return moved * prior.std

        sketch, path = self.decoder.sketch(prior.restored(path.points[-1] + moved)), origin.paths[1]
        free = prior.per_number(prior.reach[step.attribute][None, None])
        new, old = (prior.detail_velocity(each, sketch) for each in (wanted, origin.labels))
        offset = free * self._renewed(path.points[0], still * self._still(origin.sketch, sketch), FRESH)
        redrawn = flow.divert(flow.guided(new, old, max(guidance, DETAIL_GUIDANCE)), path, offset, free)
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

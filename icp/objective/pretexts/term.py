"""Synergy and solo where there is no target: the two views of each image must agree, by the run's pretext."""

from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor, nn

from ..codes import Batch, Codes, split
from ..methods import SOLVING
from ..parts import JOINT, Part
from ..terms.term import Losses, Scheduled, Term
from .pretext import Pretext, follow, follower_of


class Agreement(Term):
    """A batch holds the first view of every image, and then the second. Each solver has a pretext to itself."""

    replaces = SOLVING

    def __init__(
        self, kind: type[Pretext], encoder: nn.Module, parts: Sequence[Part], competition: bool, weight: Scheduled
    ) -> None:
        super().__init__()
        widths = {JOINT: sum(part.width for part in parts)} | {part.name: part.width for part in parts if competition}
        self.names, self.parts, self.weight, self.borrowed = list(widths), parts, weight, (encoder,)
        self.pretexts = nn.ModuleList(map(kind, widths.values()))
        self.follower = follower_of(encoder) if kind.averaged else None

    def before_step(self, step: int) -> None:
        self.weight.move_to(step)

    def forward(self, codes: Codes, batch: Batch) -> Losses:
        followed = self._followed(batch.images) if self.follower else {}
        losses: Losses = {}
        for name, pretext in zip(self.names, self._pretexts(), strict=True):
            # The heads read all processes' codes, so that their batch norm is that of one process.
            projections = pretext.projector(_both_views(codes.outputs[name], batch)).float()
            targets = pretext.follower(_both_views(followed[name], batch)) if pretext.follower else projections
            with torch.autocast(projections.device.type, enabled=False):
                loss = pretext(projections, targets.detach().float())
            losses["synergy" if name == JOINT else f"solo/{name}"] = loss, self.weight.value
        return losses

    def after_step(self) -> None:
        if self.follower:
            follow(self.follower, self.borrowed[0])
        for pretext in self._pretexts():
            pretext.after_step()

    def _pretexts(self) -> list[Pretext]:
        return [cast(Pretext, each) for each in self.pretexts]

    def _followed(self, images: Tensor) -> dict[str, Tensor]:
        assert self.follower
        means = {name: posterior.mean for name, posterior in split(self.follower(images), self.parts).items()}
        return {JOINT: torch.cat([*means.values()], 1), **means}


def _both_views(rows: Tensor, batch: Batch) -> Tensor:
    """This process's 2n×D -> 2×N×D of all processes."""
    return batch.gather(rows.unflatten(0, (2, -1)).transpose(0, 1)).transpose(0, 1)

"""Independence for a detail map, by a predictor that is solved at every step, and so cannot be outwitted.

Left to the learned predictor, the sketch hides its colours in a faint weave. The detail reads them from there, which
helps its own solver, and becomes a copy of the sketch.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from ...objective.codes import Batch, Codes
from ...objective.parts import Part
from ...objective.terms.term import Losses, Scheduled, Term
from .networks import DetailGrid


class Copying(Term):
    """From step `start`: the share of the detail that is a linear function of the sketch's colour in the same cell."""

    def __init__(self, parts: tuple[Part, ...], grid: DetailGrid, gamma: float, start: int) -> None:
        super().__init__()
        self.parts, self.borrowed = parts, (grid,)
        self.weight = Scheduled(lambda step: gamma * parts[1].width * (step >= start))

    def before_step(self, step: int) -> None:
        self.weight.move_to(step)

    def forward(self, codes: Codes, batch: Batch) -> Losses:
        first, second = (part.name for part in self.parts)
        with torch.autocast(batch.images.device.type, enabled=False):
            colours = F.avg_pool2d(codes.outputs[first].detach().float(), self.borrowed[0].cell, ceil_mode=True)
            share = explained(batch.gather(colours), self.borrowed[0](batch.gather(codes[second].float())))
        return {f"copying/{second}": (share, self.weight.value)}


def explained(inputs: Tensor, maps: Tensor) -> Tensor:
    """The mean R² of least squares from N×C×H×W inputs to each channel of N×K×H×W maps, alike in every cell."""
    known, wanted = ((each - each.mean(0)).transpose(0, 1).flatten(1) for each in (inputs, maps))
    axes: list[Tensor] = []
    for row in known:  # Gram–Schmidt, since a library's solver does not fit in a CUDA graph
        for axis in axes:
            row = row - (row @ axis) * axis
        axes.append(F.normalize(row, dim=0, eps=1e-2))
    return (F.normalize(wanted, eps=1e-3) @ torch.stack(axes, 1)).square().sum(1).mean()

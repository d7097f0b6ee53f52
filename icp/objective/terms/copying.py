"""Independence for a detail map, by a predictor that is solved at every step, and so cannot be outwitted.

Left to the learned predictor, the sketch hides its colours in a faint weave. The detail reads them from there, which
helps its own solver, and becomes a copy of the sketch.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from ...networks.residual import DetailGrid
from ..codes import Batch, Codes
from ..games import scale_gradient
from ..parts import Part
from .term import Losses, Scheduled, Term


class Copying(Term):
    """From step `start`: the share of the detail that is a linear function of the sketch's colour in the same cell.

    Until then, `solo` of the gradient of the detail's own solver reaches the detail. After it, none does.
    """

    def __init__(self, parts: tuple[Part, ...], grid: DetailGrid, gamma: float, solo: float, start: int) -> None:
        super().__init__()
        self.parts = parts
        self.borrowed = (grid,)  # a tuple, so that its buffer is saved only with the decoder
        self.weight = Scheduled(lambda step: gamma * parts[1].width if step >= start else 0.0)
        self.solo = Scheduled(lambda step: solo if step < start else 0.0)

    def before_step(self, step: int) -> None:
        self.weight.move_to(step)
        self.solo.move_to(step)

    def feed(self, solver: str, part: str, code: Tensor, generator: torch.Generator | None) -> Tensor:
        if solver == self.parts[1].name:
            return scale_gradient(code, self.solo.value)
        return code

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

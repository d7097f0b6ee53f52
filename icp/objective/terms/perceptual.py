"""A perceptual loss (Johnson et al., 2016). Squared error alone is lowest for a blur of all the likely pictures."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ...base.framing import FACE
from ...networks.perception import Perception
from ..codes import Batch, Codes
from ..parts import JOINT
from .term import Losses, Term

WINDOW = 64  # pixels. Each step compares one window, since the whole picture would cost more than the model.
PER_VALUE = 1 / 128  # at a weight of 1, this much for each value in an image makes it about as large as the pixel loss


class Perceptual(Term):
    """Compares the joint picture with the target, and the next solver's too: the only other one that people look at.

    On `faces`, half of the windows are on the face. If `shared`, each of the two gets half of the batch.
    """

    def __init__(self, perception: Perception, weight: float, faces: bool, shared: bool = False) -> None:
        super().__init__()
        self.perception, self.weight, self.faces, self.shared = perception, weight, faces, shared

    def forward(self, codes: Codes, batch: Batch) -> Losses:
        size = batch.target.shape[-1]
        side = min(WINDOW, size)
        draws = torch.rand(3, device=batch.target.device, generator=batch.generator)
        top, left = draws[:2] * (size - side + 1)
        if self.faces:
            top = torch.where(draws[2] < 0.5, min(FACE.down * size - side / 2, size - side), top)
            left = torch.where(draws[2] < 0.5, FACE.across * size - side / 2, left)
        with torch.no_grad():
            wanted = self.perception(window(batch.target, top, left, side))
        weight = self.weight * PER_VALUE * batch.target[0].numel()
        losses: Losses = {}
        names = list(codes.outputs)[:2]
        for number, name in enumerate(names):
            count = len(batch.target)
            rows = slice(number * count // len(names), (number + 1) * count // len(names))
            rows = rows if self.shared and count >= len(names) else slice(None)
            found = self.perception(window(codes.outputs[name][rows], top, left, side))
            loss = distance(found, [maps[rows] for maps in wanted])
            losses["perceptual" if name == JOINT else f"perceptual/{name}"] = loss, weight
        return losses


def window(images: Tensor, top: Tensor, left: Tensor, side: int) -> Tensor:
    """A side×side cut whose corner is given by tensors, so that it can move under a captured CUDA graph."""
    if images.device.type == "cpu":  # where a plain slice is faster
        return images.permute(0, 2, 3, 1).narrow(1, int(top), side).narrow(2, int(left), side).permute(0, 3, 1, 2)
    line = torch.arange(side, device=images.device)
    return images.index_select(2, line + top.long()).index_select(3, line + left.long())


def distance(found: Sequence[Tensor], wanted: Sequence[Tensor]) -> Tensor:
    """The sum over the maps of their mean squared difference, as a share of the wanted map's variance."""
    shares = [
        _MeanSquare.apply(ours - theirs) / (theirs[:8].float().var() + 1e-3)
        for ours, theirs in zip(found, wanted, strict=True)
    ]
    return torch.stack(shares).sum()


class _MeanSquare(torch.autograd.Function):
    """Autocast would keep float32 copies of these large maps."""

    @staticmethod
    def forward(ctx: Any, difference: Tensor) -> Tensor:
        ctx.save_for_backward(difference)
        return (difference * difference).sum((1, 2, 3)).float().sum() / difference.numel()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        (difference,) = ctx.saved_tensors
        return difference * (gradient * (2 / difference.numel()))

"""A loss on local structure: SSIM's contrast and structure factor (Wang et al., 2004), as in Zhao et al. (2017).

Squared error spends a code on the strongest edges. This counts an error against the contrast around it, so that skin
and dark hair keep their faint texture too.
"""

import torch
from torch import Tensor

from ..codes import Batch, Codes
from ..parts import JOINT
from .perceptual import PER_VALUE, WINDOW, window
from .term import Losses, Term

PATCH, STRIDE = 7, 2
FLOOR = 2 * 0.03**2  # below this variance, a patch counts as flat


class Structure(Term):
    """Compares the joint picture with the target, on one random window a step."""

    def __init__(self, weight: float) -> None:
        super().__init__()
        self.weight = weight

    def forward(self, codes: Codes, batch: Batch) -> Losses:
        size, device = batch.target.shape[-1], batch.target.device
        side = min(WINDOW, size)
        # Corners past the ends are pulled in, or the border would hardly ever be in a window.
        corner = (torch.rand(2, device=device, generator=batch.generator) * size - side / 2).clamp(0, size - side)
        found, wanted = (window(each, corner[0], corner[1], side) for each in (codes.outputs[JOINT], batch.target))
        with torch.autocast(device.type, enabled=False):
            return {"structure": (dissimilarity(found, wanted), self.weight * PER_VALUE * batch.target[0].numel())}


def dissimilarity(found: Tensor, wanted: Tensor) -> Tensor:
    """Of two N×C×S×S batches: the mean over patches of var(a − b) / (var(a) + var(b) + a floor)."""
    line = torch.arange(found.shape[-1], device=found.device)
    starts = line[: len(line) - PATCH + 1 : STRIDE, None]
    mean = ((line >= starts) & (line < starts + PATCH)) / PATCH

    def variance(planes: Tensor) -> Tensor:
        return mean @ planes.square() @ mean.T - (mean @ planes @ mean.T).square()

    a, b = found.float().contiguous(), wanted.contiguous()
    apart = variance(a - b)
    return (2 * apart / (variance(a + b) + apart + FLOOR)).mean()

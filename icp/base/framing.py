"""Where things lie in an aligned face picture: CelebA's framing, cut to its centre square."""

from typing import NamedTuple

import torch
from torch import Tensor


class Oval(NamedTuple):
    """A centre and two half-axes, as shares of the picture's side."""

    across: float
    down: float
    half_width: float
    half_height: float

    def mask(self, side: int, hardness: int = 2) -> Tensor:
        """side×side: 1 at the centre, a half on the outline, and 0 far outside."""
        line = (torch.arange(side) + 0.5) / side
        rows, columns = (line[:, None] - self.down) / self.half_height, (line - self.across) / self.half_width
        return 0.5 ** (rows.square() + columns.square()).pow(hardness)


FACE = Oval(0.5, 0.62, 0.25, 0.29)
BORDER = 0.2  # how much the border matters, beside the face


def importance(side: int) -> Tensor:
    """side×side weights with a mean of 1. People look at the face, and hardly at what is around it."""
    weights = BORDER + FACE.mask(side)
    return weights / weights.mean()

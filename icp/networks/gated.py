"""The first stage of the `gated` networks, at any width and depth: a code that draws the picture without its detail."""

from math import ceil

from torch import Tensor, nn

from .layers import Centre, ToGrid, ToPixels, ToVector, Trim
from .sketch import Residual, Sketch, damp_blocks


def _blocks(width: int, count: int) -> list[nn.Module]:
    return [Residual(width) for _ in range(count)]


class GatedSketcher(nn.Module):
    """N×numbers -> N×C×H×W. `plan` gives maps with a cell for each 8×8 pixels, and `draw` makes their picture."""

    def __init__(self, numbers: int, size: int, channels: int, width: int, depth: int) -> None:
        super().__init__()
        side, seed, self.planned = ceil(size / 16), 3 * width // 4, 3 * width // 2
        self.plan = nn.Sequential(
            *(nn.Linear(numbers, seed * side**2), nn.SiLU(), ToGrid(side)),
            *(nn.Conv2d(seed, 2 * width, 3, padding=1), *_blocks(2 * width, depth), nn.SiLU()),
            *(nn.ConvTranspose2d(2 * width, self.planned, 4, 2, 1), *_blocks(self.planned, depth // 2), nn.SiLU()),
        )
        self.draw = nn.Sequential(
            nn.ConvTranspose2d(self.planned, width // 2, 4, 2, 1), nn.SiLU(), ToPixels(width // 2, channels), Trim(size)
        )

    def forward(self, codes: Tensor) -> Tensor:
        return self.draw(self.plan(codes))


class GatedSketch(Sketch):
    """`gated_detail` adds the second stage, for a code that has numbers to spare for it."""

    scalable = True

    def encoder(self, features: int) -> nn.Module:
        side, width = ceil(self.size / 32), self.width
        middle = 3 * width // 2
        return nn.Sequential(
            Centre(32 * side),
            *(nn.Conv2d(self.channels, width // 2, 4, 4), nn.SiLU()),
            *(nn.Conv2d(width // 2, width, 4, 2, 1), nn.SiLU()),
            *(nn.Conv2d(width, middle, 4, 2, 1), *_blocks(middle, self.depth // 2), nn.SiLU()),
            *(nn.Conv2d(middle, 2 * width, 3, 2, 1), nn.SiLU()),
            *(ToVector(), nn.Linear(2 * width * side**2, features)),
        )

    def decoder(self, width: int, solo: bool = False) -> nn.Module:
        return GatedSketcher(width, self.size, self.channels, self.width, self.depth)

    def initialise(self, encoder: nn.Module, decoders: nn.Module, colour: Tensor, log_variances: Tensor) -> None:
        super().initialise(encoder, decoders, colour, log_variances)
        damp_blocks(encoder)

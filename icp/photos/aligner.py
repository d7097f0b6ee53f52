"""A small network that looks at a rough square around a face, and says how to move it onto CelebA's framing.

A detector's box jumps when a few pixels change. Asked again and again, this settles on one square from any rough start.
`benchmarks/aligner.py` trains it.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from .frames import sample, square_grid

WEIGHTS = Path(__file__).with_name("aligner.safetensors")
SIDE = 32
UNIT = 0.2  # of its moves, so that its outputs are about 1
ROUNDS = 5
NUDGES = ((0, 0), (0.16, 0.1), (-0.16, 0.1), (0.16j, -0.1), (-0.16j, -0.1), (0, 0.25j), (0, -0.25j))  # shifts and turns


class Bar(NamedTuple):
    """A face's looks from all sides end at most `astray`, and their logit is at least `sure`."""

    astray: float
    sure: float


STRICT = Bar(0.1, 5.0)  # of 78 held-out faces, the worst had 0.08 and 5.8
LENIENT = Bar(0.14, 2.5)


class Aligner(nn.Sequential):
    def __init__(self) -> None:
        layers: list[nn.Module] = [nn.InstanceNorm2d(1, eps=1e-3)]
        for inputs, outputs, stride in ((1, 24, 2), (24, 32, 1), (32, 48, 2), (48, 48, 1), (48, 64, 2)):
            layers += [nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.SiLU()]
        super().__init__(*layers, nn.Flatten(), nn.Linear(64 * 16, 64), nn.SiLU(), nn.Linear(64, 5))

    def judge(self, views: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Of N×1×32×32: the complex shift and log of the turn that lead to the face, and the logit that it is one."""
        output = self(views)
        shift, turn = (UNIT * torch.complex(output[:, column], output[:, column + 1]) for column in (0, 2))
        return shift, turn, output[:, 4]


def look(images: Tensor, centre: Tensor, across: Tensor) -> Tensor:
    """N×1×32×32: a square of each grey image, whose own sides are at −1 and 1."""
    points = centre[:, None, None] + across[:, None, None] * square_grid(2 * SIDE)
    return F.avg_pool2d(sample(images, torch.view_as_real(points)), 2)


@torch.no_grad()
def settle(patches: Tensor, size: float, bar: Bar = STRICT) -> tuple[Tensor, Tensor, Tensor]:
    """From the middle `size` of N×1×H×W patches: each face's `centre` and `across`, and whether it is one."""
    centre = torch.zeros(len(patches), dtype=torch.complex64)
    across = centre + size
    for _ in range(ROUNDS):
        views = look(patches, centre, across)
        shift, turn, _ = (each.chunk(2) for each in _trained().judge(torch.cat([views, views.flip(3)])))
        centre = centre + across * (shift[0] - shift[1].conj()) / 2
        across = across * ((turn[0] + turn[1].conj()) / 2).exp()
    return centre, across, _is_face(patches, centre, across, bar)


def _is_face(patches: Tensor, centre: Tensor, across: Tensor, bar: Bar) -> Tensor:
    """The logit alone is fooled by a rocket. But only on a face do looks from all sides lead back to one place."""
    shifts, turns = torch.tensor(NUDGES).T.repeat(1, len(patches))
    patches, centre, across = (each.repeat_interleave(len(NUDGES), 0) for each in (patches, centre, across))
    shift, turn, logit = _trained().judge(look(patches, centre + across * shifts, across * turns.exp()))
    astray = (shifts + turns.exp() * shift).abs() + (turns + turn).abs()
    return (astray.view(-1, len(NUDGES)).mean(1) < bar.astray) & (logit.view(-1, len(NUDGES)).mean(1) > bar.sure)


@cache
def _trained() -> Aligner:
    with torch.random.fork_rng(devices=[]):
        network = Aligner().eval()
    network.load_state_dict(load_file(WEIGHTS))
    return network

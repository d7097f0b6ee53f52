"""Flow matching (Lipman et al., 2023) along a quarter circle, from noise at time 0 to standardised codes at time 1.

On this path (Salimans and Ho, 2022) a standard normal has no velocity at all. Codes are nearly that, so a network
learns only how they differ from it, and a few Euler steps follow the flow closely.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

QUARTER = math.pi / 2
Velocity = Callable[[Tensor, Tensor], Tensor]  # N points and their N times -> N velocities


class Path(NamedTuple):
    """The way back from some codes: `points` and `velocities` at even times, from the noise to the codes."""

    points: list[Tensor]
    velocities: list[Tensor]

    def rows(self, rows: Tensor) -> "Path":
        return Path([each[rows] for each in self.points], [each[rows] for each in self.velocities])


def errors(velocity: Velocity, codes: Tensor, generator: torch.Generator) -> Tensor:
    """The squared error of each number's velocity, at a random time. Early times, which choose the content, lead."""
    noise = torch.randn(codes.shape, device=codes.device, generator=generator)
    times = (torch.randn(len(codes), device=codes.device, generator=generator) - 0.3).sigmoid()
    angles = (times * QUARTER).view(-1, *[1] * (codes.ndim - 1))
    found = velocity(angles.sin() * codes + angles.cos() * noise, times)
    return (found.float() - (angles.cos() * codes - angles.sin() * noise)).square()


def follow(velocity: Velocity, noise: Tensor, steps: int) -> Tensor:
    """From noise to codes."""
    for step in range(steps):
        noise = noise + QUARTER / steps * velocity(noise, _time(noise, step, steps))
    return noise


def invert(velocity: Velocity, codes: Tensor, steps: int) -> Path:
    """From codes to the noise that leads to them."""
    points, velocities = [codes], list[Tensor]()
    for step in reversed(range(steps)):
        velocities.insert(0, velocity(points[0], _time(codes, step, steps)))
        points.insert(0, points[0] - QUARTER / steps * velocities[0])
    return Path(points, velocities)


def divert(velocity: Velocity, path: Path, offset: Tensor, free: Tensor | float = 1.0) -> Tensor:
    """How far from its codes `path` ends under another velocity, when it starts `offset` away.

    Only the difference from the path's own velocity counts, at the very points where that was taken. So with no
    offset and the same velocity the answer is exactly 0, however coarse the steps. `free` weighs what may move.
    """
    steps = len(path.velocities)
    for step, (point, own) in enumerate(zip(path.points[1:], path.velocities, strict=True)):
        offset = offset + QUARTER / steps * free * (velocity(point + offset, _time(point, step, steps)) - own)
    return offset


def guided(both: Velocity, guidance: Tensor | float) -> Velocity:
    """Guidance (Ho and Salimans, 2022): above 1, it goes past what is wanted, away from what is not.

    `both` takes 2N rows, so that one pass does: the first N under the wanted labels, and the rest under the unwanted.
    """

    def velocity(points: Tensor, times: Tensor) -> Tensor:
        wanted, unwanted = both(points.repeat(2, 1), times.repeat(2)).chunk(2)
        return unwanted + guidance * (wanted - unwanted)

    return velocity


def _time(points: Tensor, step: int, steps: int) -> Tensor:
    return points.new_full((len(points),), (step + 0.5) / steps)

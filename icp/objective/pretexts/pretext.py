"""What a pretext is, and what several of them share."""

import copy
from typing import ClassVar, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

HIDDEN, PROJECTED = 256, 128
MOMENTUM = 0.98  # a moving average follows the last fifty steps or so

Network = TypeVar("Network", bound=nn.Module)


class Pretext(nn.Module):
    """The loss of one solver, with the heads and state that it needs. None of them is part of the finished model.

    Rows are 2×N×D: each image's first view, and its second. Those that reach `forward` are of all processes.
    """

    averaged: ClassVar[bool] = False  # whether its targets come from a moving average of the encoder and the projector
    projected: ClassVar[int] = PROJECTED

    def __init__(self, width: int) -> None:
        super().__init__()
        self.projector = head(width, self.projected)
        self.follower = follower_of(self.projector) if self.averaged else None

    def forward(self, projections: Tensor, targets: Tensor) -> Tensor:
        """`targets` have no gradient. They are the average's projections or, without one, the same as `projections`."""
        raise NotImplementedError

    def after_step(self) -> None:
        if self.follower:
            follow(self.follower, self.projector)


class Head(nn.Sequential):
    """It takes both views in one pass."""

    def forward(self, views: Tensor) -> Tensor:
        return super().forward(views.flatten(0, 1)).unflatten(0, (2, -1))


def head(inputs: int, outputs: int, hidden: int = HIDDEN) -> Head:
    return Head(nn.Linear(inputs, hidden, bias=False), nn.BatchNorm1d(hidden), nn.ReLU(), nn.Linear(hidden, outputs))


def follower_of(network: Network) -> Network:
    return copy.deepcopy(network).requires_grad_(False)


def follow(follower: nn.Module, leader: nn.Module) -> None:
    for behind, ahead in zip(follower.parameters(), leader.parameters(), strict=True):
        behind.lerp_(ahead, 1 - MOMENTUM)


def negative_cosine(predictions: Tensor, targets: Tensor) -> Tensor:
    """Between each view's prediction and the other view's target: −1 at best."""
    return -torch.sum(F.normalize(predictions, dim=2) * F.normalize(targets.flip(0), dim=2), 2).mean()

"""Laying a picture onto the mean one, so that what was learned from many pictures lands on the right place in each."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

from ..base.appearance import blur
from .labels import resized
from .reader import SIDE

GRID = 64  # cells along the side of the maps that are compared
ROUNDS = 8
STIFFNESS = (1e-4, 1e-2, 1e-2, 4e-2, 4e-2, 4e-2)  # against a shift, a linear change and a quadratic one
KNOTS, SUPPLE = 13, 3e-4  # along the side of a flow that congeals pictures, and the cost of its bending
PRESENT, PLACED = 0.88, 0.3  # the shares of pictures that have a steady part at all, and that have it in one place


def steady_parts(parts: Tensor) -> Tensor:
    """N×K×H×W memberships -> K booleans: the parts that nearly all pictures have in one place, as faces have eyes."""
    present = (parts.sum((2, 3)) > 2).float().mean(0)
    return (present > PRESENT) & (parts.mean(0).amax((1, 2)) > PLACED)


def landmarks(pictures: Tensor, parts: Tensor) -> Tensor:
    """N×(K+1)×64×64: what is compared, of N pictures and their K steady parts. The last has dark and light spots."""
    shade = (resized(pictures.mean(1, keepdim=True), GRID) + 0.05).log()
    spots = blur(shade) - resized(blur(resized(shade, GRID // 4)), GRID)
    return torch.cat([F.interpolate(parts, GRID, mode="bicubic"), 2 * (3 * spots).tanh()], 1)


def subject(mean: Tensor) -> Tensor:
    """1×64×64 in [0, 1]: where the steady parts of the mean `landmarks` lie, and what they enclose."""
    steady = (2 * mean[None, :-1].sum(1) - 0.5).clamp(0, 1)
    return blur(-F.max_pool2d(-F.max_pool2d(steady, 21, 1, 10), 21, 1, 10))


def register(maps: Tensor, mean: Tensor) -> Tensor:
    """N×128×128×2: the smooth flow, in pixels, that warps each picture onto the mean one. Both are `landmarks`.

    It is quadratic in the position, and is fitted by Gauss–Newton steps (Lucas and Kanade, 1981) on the steady parts.
    """
    weights = subject(mean)
    down, across = torch.gradient(mean, spacing=SIDE / GRID, dim=(1, 2))
    slopes = torch.stack([across, down]) * weights
    jacobian = torch.einsum("dchw,hwb->dbchw", slopes, _basis(GRID)).flatten(0, 1).flatten(1)
    curvature = jacobian @ jacobian.T
    stiffness = torch.tensor(STIFFNESS).repeat(2) * curvature[0, 0] + 1e-6
    inverse = (curvature + stiffness.diag()).inverse()
    terms = torch.zeros(len(maps), len(stiffness))
    for _ in range(ROUNDS):
        errors = (warp(maps, _flow(terms, GRID), "bilinear") - mean) * weights
        terms -= (errors.flatten(1) @ jacobian.T + terms * stiffness) @ inverse
    return _flow(terms, SIDE)


def warp(maps: Tensor, flow: Tensor, mode: str = "bicubic") -> Tensor:
    """Each place of N×C×H×W maps comes from where the N×H×W×2 `flow` points, in 128ths of the side."""
    grid = _basis(flow.shape[1])[..., 1:3] + flow * (2 / SIDE)
    return F.grid_sample(maps, grid, mode, padding_mode="border", align_corners=False)


def inverted(flow: Tensor) -> Tensor:
    """The flow that undoes a smooth N×H×W×2 one."""
    found = -flow
    for _ in range(3):
        found = -warp(flow.permute(0, 3, 1, 2), found, "bilinear").permute(0, 2, 3, 1)
    return found


@torch.enable_grad()
def congeal(maps: Tensor, even: Callable[[Tensor], Tensor]) -> Tensor:
    """N×128×128×2: smooth flows that lay N×128×128 maps on one another (Learned-Miller, 2006).

    Each is drawn towards the `even` mean of all, from a blurred view to a sharp one. The first leads at the start.
    """
    knots = torch.zeros(len(maps), 2, KNOTS, KNOTS, requires_grad=True)
    optimiser = torch.optim.Adam([knots], 0.25)
    for side, rounds in ((SIDE // 2, 40), (SIDE, 25)):
        seen = blur(resized(maps[:, None], side))
        for number in range(rounds):
            flow = F.interpolate(knots, side, mode="bilinear", align_corners=True).permute(0, 2, 3, 1)
            moved = warp(seen, flow, "bilinear")
            mean = even(moved[: 1 if side < SIDE and number < rounds // 2 else None].mean(0)).detach()
            agreement = F.cosine_similarity(moved.flatten(1), mean.flatten()[None]).sum()
            bending = sum(knots.diff(dim=axis).square().sum() for axis in (2, 3))
            optimiser.zero_grad()
            (SUPPLE * bending - agreement).backward()
            optimiser.step()
    return F.interpolate(knots.detach(), SIDE, mode="bilinear", align_corners=True).permute(0, 2, 3, 1)


def rigid(flow: Tensor) -> Tensor:
    """The affine flow nearest to a smooth N×128×128×2 one, around the picture's middle."""
    basis = _basis(SIDE)[..., :3]
    middle = slice(3 * SIDE // 8, 5 * SIDE // 8), slice(SIDE // 4, 3 * SIDE // 4)
    terms = basis[middle].flatten(0, 1).pinverse() @ flow[:, *middle].flatten(1, 2)
    return basis @ terms[:, None]


def _flow(terms: Tensor, side: int) -> Tensor:
    return torch.einsum("ndb,hwb->nhwd", terms.unflatten(1, (2, -1)), _basis(side))


def _basis(side: int) -> Tensor:
    """side×side×6: 1, x, y and their products, with x and y between −1 and 1."""
    line = (torch.arange(side) + 0.5) * (2 / side) - 1
    y, x = torch.meshgrid(line, line, indexing="ij")
    return torch.stack([torch.ones_like(x), x, y, x * x, x * y, y * y], 2)

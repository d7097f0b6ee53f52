"""Simple measurements of aligned faces, N×3×H×W in [0, 1], from which the retouchings are put together."""

from functools import cache

import torch
from torch import Tensor
from torch.nn import functional as F

from ...base.framing import Oval
from ...networks.layers import average_to

CHEEKS = (Oval(0.375, 0.635, 0.05, 0.03), Oval(0.625, 0.635, 0.05, 0.03))
CROWN = (Oval(0.5, 0.13, 0.13, 0.05),)
MOUTH = Oval(0.5, 0.745, 0.16, 0.12)  # with the tip of the nose
# Where there is nearly always skin, hair and background.
SAMPLED = (
    (Oval(0.5, 0.62, 0.18, 0.24),),
    (Oval(0.5, 0.14, 0.17, 0.07), Oval(0.27, 0.3, 0.045, 0.1), Oval(0.73, 0.3, 0.045, 0.1)),
    (Oval(0.0, 0.0, 0.13, 0.4), Oval(1.0, 0.0, 0.13, 0.4)),
)
DARK = 0.03  # added before a division, so that black pixels give no huge ratios


@cache
def _area(ovals: tuple[Oval, ...], side: int, device: torch.device, hardness: int) -> Tensor:
    return torch.stack([oval.mask(side, hardness) for oval in ovals]).amax(0).to(device)


def area(faces: Tensor, *ovals: Oval, hardness: int = 3) -> Tensor:
    """H×W: 1 inside any of the ovals, and 0 outside."""
    return _area(ovals, faces.shape[-1], faces.device, hardness)


def colour(faces: Tensor, *ovals: Oval) -> Tensor:
    """N×C×1×1: the mean colour inside the ovals."""
    weights = area(faces, *ovals).flatten()
    return (faces.flatten(2) @ weights / weights.sum())[..., None, None] + DARK


def lightness(faces: Tensor, *ovals: Oval) -> Tensor:
    """N: how light it is inside the ovals, as a multiple of the cheeks."""
    return colour(faces, *ovals).mean((1, 2, 3)) / colour(faces, *CHEEKS).mean((1, 2, 3))


def layers(faces: Tensor) -> Tensor:
    """N×3×H×W: each pixel's chance of being skin, hair or something else.

    Each kind's colours are sampled where it nearly always lies, and weighed against where it usually lies.
    """
    coarse, fine = (average_to(faces + DARK, side) for side in (20, 64))
    known = _traits(coarse)
    skin, hair, rest = (area(coarse, *ovals).flatten().expand(len(faces), -1) for ovals in SAMPLED)
    skinlike = (_ties(known, known) @ F.normalize(skin, 1)[..., None])[..., 0]
    hair = hair * (-12 * skinlike).exp()  # a high forehead is no hair
    alike = _ties(_traits(fine), known) @ F.normalize(torch.stack([skin, hair, rest], 2), 1, 1)
    face = area(fine, Oval(0.5, 0.6, 0.255, 0.34), Oval(0.5, 0.98, 0.22, 0.2), hardness=2)
    head = area(fine, Oval(0.5, 0.6, 0.45, 0.62), hardness=5) * (
        1 - area(fine, Oval(0.5, 0.68, 0.225, 0.31), hardness=5)
    )
    usual = torch.stack([face + 0.3 * head, head, (1 - 0.6 * head) * (1 - face)], 2).flatten(0, 1)
    chances = F.normalize(((alike + 0.01) * (usual + 0.004)).square(), 1, -1)
    return F.interpolate(chances.mT.unflatten(2, (64, 64)), faces.shape[2:], mode="bilinear")


def _ties(some: Tensor, others: Tensor) -> Tensor:
    """exp(−distance²) between each of some and each of the others."""
    ties = torch.baddbmm(-some.square().sum(2, keepdim=True), some, others.mT, alpha=2)
    return ties.sub_(others.square().sum(2)[:, None]).clamp_(min=-20).exp_()


def _traits(faces: Tensor) -> Tensor:
    """N×(H·W)×3: each pixel's lightness and hue, in units within which two pixels are alike."""
    roots = faces.sqrt()
    grey = roots.mean(1, keepdim=True)
    return (grey / 0.28 + (roots - grey) / 0.08).flatten(2).mT


def mean_colour(faces: Tensor, weights: Tensor) -> Tensor:
    """N×C×1×1, given N×1×H×W weights."""
    return ((faces + DARK) * (weights + 1e-4)).sum((2, 3), keepdim=True) / (weights + 1e-4).sum((2, 3), keepdim=True)


def soften(maps: Tensor, reach: int = 1) -> Tensor:
    return F.avg_pool2d(maps, 2 * reach + 1, 1, reach, count_include_pad=False)


def marks(faces: Tensor) -> Tensor:
    """N×1×64×64: the light and dark marks of each face, whatever its colour and lighting."""
    small = (average_to(faces[:, 1:2], 64) + 3 * DARK).log()
    return (small - F.avg_pool2d(small, 9, 1, 4, count_include_pad=False)).clamp(-0.2, 0.2)


def mouth_places(found: Tensor, reach: int = 6) -> Tensor:
    """From `marks`, N×2: how far right and down each mouth lies from the usual place, as a share of the side.

    The eyes of aligned faces stay put, so this mostly tells how the head is turned.
    """
    usual = found.mean(0, keepdim=True)
    pattern = ((usual + usual.flip(-1)) * area(usual, MOUTH))[..., 36:58, 20:44]
    fit = F.conv2d(found[..., 36 - reach // 2 : 58 + reach // 2, 20 - reach : 44 + reach], pattern - pattern.mean())
    aside = torch.linspace(-1, 1, fit.shape[-1]).square()  # a large turn is rare, so it needs a clearly better fit
    best = (fit - 0.3 * fit.amax((2, 3), keepdim=True).abs() * aside).flatten(1).argmax(1)
    return torch.stack([best % fit.shape[-1] - reach, best // fit.shape[-1] - reach // 2], 1) / 64


def moved(pictures: Tensor, by: Tensor) -> Tensor:
    """Each picture shifted right and down by its row of `by`, N×2 shares of the side."""
    maps = torch.cat([torch.eye(2, device=by.device).expand(len(by), 2, 2), -2 * by[..., None]], 2)
    grid = F.affine_grid(maps, list(pictures.shape), align_corners=False)
    return F.grid_sample(pictures, grid, mode="nearest", padding_mode="border", align_corners=False)

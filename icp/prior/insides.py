"""How a gap looks, open and shut, as a mouth shows teeth or lips: the mean of many, each stretched to a square."""

from collections.abc import Callable

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from . import registration
from .lenses import edges, find_lens
from .reader import SIDE
from .seams import find_seam
from .usual import usual_colours

RIM = 0.25  # of a gap's height: how much of each side the square takes in
AROUND = (1.3, 12)  # what the square of a shut gap takes in: half its width, in those of its seam, and cells each way
HEIGHTS = (0.17, 0.3)  # of the gaps that are used, over their widths
FRONTAL = 2.0  # cells by which their middles may lie off the picture's
USUAL = 4  # times as many as make the mean are the most usual gaps, among which those are chosen


def find_inside(
    pictures: Tensor, odds: np.ndarray, place: np.ndarray, count: int, even: Callable[[Tensor], Tensor]
) -> Tensor | None:
    """3×129×128: the mean of `count` gaps of N×3×128×128 uint8 pictures, and a last row of the usual colour.

    A mean of any gaps would be one smooth band. So it is of those whose upright lines agree, laid on one another.
    """
    usual = usual_colours(pictures / 255) + 0.01
    found = []
    for picture, colour in zip(pictures, usual, strict=True):
        square = _stretched(picture.permute(1, 2, 0).numpy() / np.float32(255), odds, place)
        if square is not None:
            found.append(torch.tensor(square).permute(2, 0, 1).clamp(min=0.02) / colour)
    if len(found) < count:
        return None

    squares = torch.stack(found)
    shades = squares.mean(1).flatten(1)
    shades = shades - shades.mean(1, keepdim=True)
    squares = squares[F.cosine_similarity(shades, shades.mean(0)[None]).argsort(descending=True)[: USUAL * count]]
    lines = torch.stack([_upright_lines(each) for each in squares])
    points = even(lines).flatten(1)
    points = points / (points.norm(dim=1, keepdim=True) + 1e-6).sqrt()
    scores, nearest = (points @ points.T).topk(count, 1)
    members = nearest[scores.mean(1).argmax()]
    mean = even(registration.warp(squares[members], registration.congeal(lines[members], even)).mean(0))
    colour = usual.median(0).values
    return torch.cat([mean * colour, colour.expand(3, 1, SIDE)], 1)


def find_sides(pictures: Tensor, place: np.ndarray, count: int, even: Callable[[Tensor], Tensor]) -> Tensor | None:
    """3×128×128: what lies `AROUND` the seam of at least `count` such pictures, as a log of their usual colour."""
    across, down = (np.linspace(-each, each, SIDE) for each in AROUND)
    found = []
    for picture, colour in zip(pictures, usual_colours(pictures / 255), strict=True):
        pixels = picture.permute(1, 2, 0).numpy() / np.float32(255)
        if seam := find_seam(pixels, place):
            columns = (seam.left + seam.right + across * (seam.right - seam.left)) / 2
            rows = seam.row(columns.clip(seam.left, seam.right)) + down[:, None]
            columns, rows = ((each - 0.5).astype(np.float32) for each in np.broadcast_arrays(columns, rows))
            square = cv2.remap(pixels, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            found.append(((torch.tensor(square).permute(2, 0, 1) + 0.04) / (colour + 0.04)).log())
    return even(torch.stack(found).mean(0)) if len(found) >= count else None


def _stretched(picture: np.ndarray, odds: np.ndarray, place: np.ndarray) -> np.ndarray | None:
    lens = find_lens(picture, odds, place)
    if lens is None:
        return None
    middle, width = (lens[0] + lens[1]) / 2, lens[1] - lens[0]
    if abs(middle - SIDE / 2) > FRONTAL or not HEIGHTS[0] * width < lens[5] - lens[4] < HEIGHTS[1] * width:
        return None
    along = np.linspace(-1, 1, SIDE, dtype=np.float32)
    top, bottom = edges(lens[None], along)
    rows = top + np.linspace(-RIM, 1 + RIM, SIDE, dtype=np.float32)[:, None] * (bottom - top)
    columns = np.broadcast_to(middle + along * width / 2, rows.shape)
    return cv2.remap(picture, columns - 0.5, rows - 0.5, cv2.INTER_CUBIC)


def _upright_lines(square: Tensor) -> Tensor:
    """128×128, and 0 near the edges."""
    shade = square.mean(0).log().numpy()
    fine, coarse = (cv2.GaussianBlur(shade, (0, 0), spread, sigmaY=8) for spread in (2, 7))
    return F.pad(torch.tensor(fine - coarse)[30:-33, 24:-24], (24, 24, 30, 33))

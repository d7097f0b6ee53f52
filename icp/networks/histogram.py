"""A picture's colours as features. Pretrained trunks learn from recoloured views, and so say little of colour."""

import torch
from torch import Tensor

LEVELS = 4  # of each of red, green and blue
BINS = LEVELS**3
ACROSS = 32  # pixels along each side are enough


def histogram(images: Tensor) -> Tensor:
    """N×C×H×W in [0, 1] -> N×BINS of length 1: the root of each colour's share. A pixel is shared between bins."""
    step = max(1, images.shape[-1] // ACROSS)
    pixels = images[..., ::step, ::step].expand(-1, 3, -1, -1).flatten(2)
    levels = torch.arange(LEVELS, device=images.device)
    red, green, blue = (1 - (pixels[..., None] * (LEVELS - 1) - levels).abs()).clamp(min=0).unbind(1)
    counts = (red[..., None] * green[..., None, :]).flatten(2).transpose(1, 2) @ blue
    return (counts.flatten(1) / pixels.shape[2] + 1e-8).sqrt()

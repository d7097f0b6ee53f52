"""Turning the sketch's code so that each of its axes does one thing. It uses no labels, and changes no picture.

The bottleneck leaves the axes near the principal components, each of which moves hair, skin and background at once.
Any other whitened basis draws the same pictures, so one is chosen as in a factor analysis: for effects that are local.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from ..base.appearance import appearance
from ..networks.residual import ResidualEncoder

LIVE = 0.05  # the variance of a dimension's means, below which it is left as it is
# Dimensions are turned in bands of like strength, which end at these shares of them. All at once, hair would be cut up.
BANDS = (0.15, 0.365)
EDGES = 2.0  # the weight of an effect on edges, beside that on each colour
TURNS = 150
ROWS_EACH = 4  # pictures for each dimension, at least


@torch.no_grad()
def align(encoder: ResidualEncoder, batches: Iterable[Tensor], mirror: bool) -> None:
    """With `mirror`, each new dimension either keeps or flips its sign in a mirrored picture, as a turn does."""
    width, found = encoder.decoder.width, []
    for images in batches:
        views = torch.stack([images, images.flip(3)][: 1 + mirror], 1).flatten(0, 1)
        found.append((encoder.first(views).float().cpu(), appearance(views).cpu()))
    features, pictures = (torch.cat(column) for column in zip(*found, strict=True))
    means = features[:, :width]
    live = (means.var(0) > LIVE).nonzero()[:, 0]
    if len(live) < 2 or len(means) < ROWS_EACH * (1 + mirror) * len(live):
        return
    matrix = torch.eye(width)
    matrix[live[:, None], live] = basis(means[:, live], pictures, mirror).T
    head, entry = [*encoder.first.children()][-1], encoder.decoder.sketch.plan[0]
    assert isinstance(head, nn.Linear) and isinstance(entry, nn.Linear)
    _fold(head, entry, matrix.to(head.weight.device), features.to(head.weight.device))


def basis(codes: Tensor, pictures: Tensor, mirror: bool) -> Tensor:
    """D×D, whose columns read the new dimensions off N×D codes, given the `appearance` of their pictures.

    With `mirror`, rows come in mirrored pairs.
    """
    codes, pixels = codes - codes.mean(0), pictures - pictures.mean(0)
    variances, axes = torch.linalg.eigh(codes.T.cov())
    whiten = axes / variances.clamp(min=1e-3 * float(variances[-1])).sqrt()
    spread = pixels.std(0)
    pixels /= spread + spread.mean((1, 2), keepdim=True) / 10 + 1e-6
    pixels[:, -1] *= EDGES
    pixels = pixels.flatten(1)
    spaces = [whiten]
    if mirror:
        pairs = (codes @ whiten).unflatten(0, (-1, 2))
        agreement = pairs[:, 0].T @ pairs[:, 1]
        signs, axes = torch.linalg.eigh(agreement + agreement.T)
        spaces = [whiten @ axes[:, chosen] for chosen in (signs > 0, signs <= 0) if chosen.any()]
    columns: list[Tensor] = []
    for space in spaces:
        effects = (codes @ space).T @ pixels / len(codes)
        axes = torch.linalg.eigh(effects @ effects.T).eigenvectors.flip(1)
        # Those that flip are few, and the turn and the light part only if the first band is narrower too.
        count = len(whiten) / (2 if columns else 1)
        for band in axes.tensor_split([int(share * count + 0.5) for share in BANDS], 1):
            columns.append(space @ band @ most_local((band.T @ effects).unflatten(1, pictures.shape[1:])))
    joined = torch.cat(columns, 1)
    effects = (codes @ joined).T @ pixels
    return joined[:, effects.norm(dim=1).argsort(descending=True)]


def most_local(effects: Tensor) -> Tensor:
    """The K×K rotation under which K×C×H×W effects each touch the fewest pixels, by the ratio of their L1 to L2."""
    rotation, momentum = torch.eye(len(effects)), torch.zeros(())
    for turn in range(TURNS if len(effects) > 1 else 0):
        turned = torch.einsum("kj,kchw->jchw", rotation, effects)
        sizes = (turned.square().sum(1, keepdim=True) + 1e-5).sqrt()
        l1, l2 = sizes.mean((2, 3), keepdim=True), sizes.square().mean((2, 3), keepdim=True).sqrt()
        slope = turned.flatten(1) @ (turned * (1 / (sizes * l2) - l1 / l2**3)).flatten(1).T
        momentum = 0.8 * momentum + slope - slope.T
        pace = 0.2 * len(effects) ** 0.5 * (1 - turn / TURNS)
        rotation = rotation @ torch.matrix_exp(-pace * momentum / (momentum.norm() + 1e-9))
    return rotation


def _fold(head: nn.Linear, entry: nn.Linear, matrix: Tensor, features: Tensor) -> None:
    """Make the encoder give `matrix` times its centred means, and the decoder undo that.

    Each log-variance becomes that of its new dimension alone, to first order around the mean picture's.
    """
    width = len(matrix)
    centre, log_variance = features.mean(0).tensor_split([width])
    head.weight[:width], head.bias[:width] = matrix @ head.weight[:width], matrix @ (head.bias[:width] - centre)
    entry.bias.add_(entry.weight @ centre)
    entry.weight.copy_(entry.weight @ matrix.inverse())
    if len(log_variance):
        variances = matrix.square() * log_variance.exp()
        shares = variances / variances.sum(1, keepdim=True)
        head.weight[width:] = shares @ head.weight[width:]
        head.bias[width:] = shares @ (head.bias[width:] - log_variance) + variances.sum(1).log()

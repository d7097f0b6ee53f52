"""Training the painter against a discriminator, on pairs of pictures that differ in one label and agree in the rest.

The discriminator reads a frozen ResNet-18's features (Sauer et al., 2021), so it is a good judge from the first steps.
Paint costs more than shade or movement, so the painter keeps the picture's own pixels wherever they will do.
"""

import copy
from typing import NamedTuple

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_conv_bn_eval

from ..networks import pretrained
from .augmentation import random_views, relit, sampled
from .labels import resized
from .painter import Painter, Strokes

REPOSITORY = "timm/resnet18.a1_in1k"
PAIRS = 4  # in a batch
PAINTER_RATE, DISCRIMINATOR_RATE, AVERAGING = 1.2e-3, 1e-3, 0.99
COMPANION = 0.4  # the correlation from which a label is a part of another, as an open mouth is of a smile
PARTNERS, UNMATCHED = 40, 0.1  # the most alike pictures, one of which is drawn; the share of pairs drawn at random
USUAL = 0.75  # the share of an attribute's pictures that it learns from. The rest, such as dark glasses, hide too much.
PAINT_COST, CHANGE_COST, SHADE_COST, BENDING_COST, FEATURE_COST = 0.5, 2.0, 0.5, 1.0, 0.5


class Pairs(NamedTuple):
    """The `rows` with an attribute's rarer value, which is `sign`, and the `others`, with N×PARTNERS that match."""

    sign: int
    rows: Tensor
    others: Tensor
    partners: Tensor


def find_pairs(pictures: Tensor, labels: Tensor, attribute: int, region: Tensor) -> Pairs:
    """Of N×3×32×32 pictures in [0, 1], their N×A labels, and the attribute's 32×32 region."""
    sign = 1 if (labels[:, attribute] > 0).sum() < 2 * (labels[:, attribute] < 0).sum() else -1
    rows, others = ((labels[:, attribute] == each).nonzero()[:, 0] for each in (sign, -sign))
    shade = (pictures.mean(1) + 0.05).log()
    shade = shade - shade[:, 8:24, 8:24].flatten(1).quantile(0.7, 1)[:, None, None]
    strangeness = ((shade[rows] - shade[rows].median(0).values).square() * region).sum((1, 2))
    rows = rows[strangeness <= strangeness.quantile(USUAL)]

    together = labels.float().T.corrcoef()[attribute].nan_to_num().abs()
    # A common label is no part of a rare one, however well they go together: most men have no beard.
    shares = (labels > 0).float().mean(0)
    rarity = torch.minimum(shares, 1 - shares)
    held = (together < COMPANION) | (rarity > 2 * rarity[attribute])
    described = torch.cat([labels[:, held] * (0.3 + 2 * together[held]), (shade * (1 - region)).flatten(1) / 8], 1)
    nearest = [torch.cdist(described[chunk], described[others]) for chunk in rows.split(512)]
    partners = torch.cat([each.topk(min(PARTNERS, len(others)), largest=False).indices for each in nearest])
    return Pairs(sign, rows, others, others[partners])


class Features(nn.Module):
    """N×3×H×W in [0, 1] -> the pixels, and the maps of the ResNet's first three stages."""

    def __init__(self) -> None:
        super().__init__()
        network = pretrained.create("resnet18").eval()
        network.load_state_dict(load_file(pretrained.download(REPOSITORY, pretrained.WEIGHTS)), strict=False)
        for module in list(network.modules()):
            for convolution, norm in (("conv1", "bn1"), ("conv2", "bn2")):
                if hasattr(module, convolution):
                    fused = fuse_conv_bn_eval(getattr(module, convolution), getattr(module, norm))
                    setattr(module, convolution, fused)
                    setattr(module, norm, nn.Identity())
        stem = nn.Sequential(*map(network.get_submodule, ("conv1", "act1", "maxpool", "layer1")))
        self.stages = nn.ModuleList([stem, *map(network.get_submodule, ("layer2", "layer3"))])
        self.eval().requires_grad_(False).to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, pictures: Tensor) -> list[Tensor]:
        maps = ((pictures - 0.45) / 0.225).contiguous(memory_format=torch.channels_last)
        found = [maps]
        for stage in self.stages:
            maps = stage(maps)
            found.append(maps * (maps.square().mean(1, keepdim=True) + 1e-3).rsqrt())
        return found


class Discriminator(nn.Module):
    """For each level of `Features`, N×2×H×W logits: of a real picture that lacks the subject, and of one with it."""

    def __init__(self, subjects: int) -> None:
        super().__init__()

        def head(*layers: nn.Conv2d) -> nn.Sequential:
            steps = [each for layer in layers for each in (layer, nn.LeakyReLU(0.2))]
            return nn.Sequential(*steps, nn.Conv2d(layers[-1].out_channels, 2 * subjects, 1))

        self.heads = nn.ModuleList(
            [
                head(nn.Conv2d(3, 16, 4, 2, 1), nn.Conv2d(16, 32, 4, 2, 1), nn.Conv2d(32, 48, 4, 2, 1)),
                head(nn.Conv2d(64, 64, 3, 2, 1), nn.Conv2d(64, 64, 1)),
                head(nn.Conv2d(128, 64, 1), nn.Conv2d(64, 64, 3, padding=1)),
                head(nn.Conv2d(256, 96, 1), nn.Conv2d(96, 96, 3, padding=1)),
            ]
        )
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, levels: list[Tensor], subject: int) -> list[Tensor]:
        return [
            head(maps)[:, 2 * subject : 2 * subject + 2].float() for head, maps in zip(self.heads, levels, strict=True)
        ]


class PainterTraining(nn.Module):
    """`pictures` are N×3×128×128 uint8. `average` follows the painter's weights, and is the one to keep."""

    def __init__(self, painter: Painter, pictures: Tensor, labels: Tensor, fast: torch.autocast) -> None:
        super().__init__()
        self.painter, self.pictures, self.fast = painter, pictures, fast
        self.average = copy.deepcopy(painter).requires_grad_(False)
        self.features = Features().to(painter.reach.device)
        self.discriminator = Discriminator(len(painter.attributes)).to(painter.reach.device)
        small = torch.cat([resized(chunk / 255, 32) for chunk in pictures.split(64)])
        subjects = zip(painter.attributes.tolist(), painter.reach.cpu(), strict=True)
        self.pairs = [find_pairs(small, labels, attribute, region) for attribute, region in subjects]
        self.optimisers = [
            torch.optim.Adam(each.parameters(), betas=(0.5, 0.99), fused=True) for each in (painter, self.discriminator)
        ]

    @torch.enable_grad()
    def step(self, number: int, steps: int) -> dict[str, float]:
        subject, generator = number % len(self.pairs), torch.Generator().manual_seed(number)
        pace = min(1, (number + 1) / 40, 2.5 * (1 - number / steps) + 0.05)
        for optimiser, rate in zip(self.optimisers, (PAINTER_RATE, DISCRIMINATOR_RATE), strict=True):
            optimiser.param_groups[0]["lr"] = pace * rate
            optimiser.zero_grad()

        real, signs = self._batch(subject, generator)
        # The ResNet's strides would print their grid on the paint, if it always lay in one place.
        top, left = torch.randint(4, (2,), generator=generator).tolist()
        with self.fast:
            strokes = self.painter(real, subject, -signs)
        fake = strokes.on(real)
        with self.fast:
            seen, made = (self.features(F.pad(x, (left, -left, top, -top), "replicate")) for x in (real, fake))
            of_real, of_fake = (self.discriminator(each, subject) for each in (seen, made))

        judging, fooling = _contest(of_real, of_fake, signs, self.painter.allowed(subject))
        costs = _costs(strokes, real, fake) + FEATURE_COST * (seen[2] - made[2]).float().square().mean()
        judging.backward(inputs=list(self.discriminator.parameters()), retain_graph=True)
        (fooling + costs).backward(inputs=list(self.painter.parameters()))
        for network, optimiser in zip((self.painter, self.discriminator), self.optimisers, strict=True):
            nn.utils.clip_grad_norm_(network.parameters(), 5.0)
            optimiser.step()
        with torch.no_grad():
            for average, own in zip(self.average.parameters(), self.painter.parameters(), strict=True):
                average.lerp_(own, 1 - min(AVERAGING, number / (number + 10)))
        return {"judging": judging.item(), "fooling": fooling.item(), "costs": costs.item()}

    def _batch(self, subject: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """Windows of some pairs, and the label that each has."""
        pairs, device = self.pairs[subject], self.painter.reach.device
        chosen, partner, anyone = (
            torch.randint(count, (PAIRS,), generator=generator) for count in (*pairs.partners.shape, len(pairs.others))
        )
        unmatched = torch.rand(PAIRS, generator=generator) < UNMATCHED
        rows = torch.cat([pairs.rows[chosen], pairs.others[anyone].where(unmatched, pairs.partners[chosen, partner])])
        grid = random_views(len(rows), (0.92, 1.05), 0.04, 0.06, generator)[:, *self.painter.window(subject)]
        windows = relit(sampled(self.pictures[rows] / 255, grid, mode="bicubic"), 0.4, generator)
        return windows.to(device), torch.tensor([pairs.sign, -pairs.sign], device=device).repeat_interleave(PAIRS)


def _contest(of_real: list[Tensor], of_fake: list[Tensor], signs: Tensor, allowed: Tensor) -> tuple[Tensor, Tensor]:
    """The losses of the discriminator and of the painter. Each fake was to get the opposite of its real one's sign.

    Every place is judged as real or not. The two deep levels also judge the whole window, for its label.
    """
    rows, own = torch.arange(len(signs)), (signs > 0).long()
    judging = fooling = torch.zeros((), device=signs.device)
    for level, (real, fake) in enumerate(zip(of_real, of_fake, strict=True)):
        weights = F.adaptive_avg_pool2d(allowed, (real.shape[2], real.shape[3]))[0]
        weights = weights / weights.sum() / len(signs)
        right, wrong, made = real[rows, own], real[rows, 1 - own], fake[rows, 1 - own]
        judging = judging + ((F.softplus(-right) + F.softplus(made)) * weights).sum()
        fooling = fooling + (F.softplus(-made) * weights).sum()
        if level >= 2:
            right, wrong, made = ((each * weights).sum((1, 2)) * len(signs) for each in (right, wrong, made))
            judging = judging + (F.softplus(-right) + F.softplus(wrong)).mean()
            fooling = fooling + F.softplus(-made).mean() / 2
    return judging / len(of_real), fooling / len(of_real)


def _costs(strokes: Strokes, real: Tensor, fake: Tensor) -> Tensor:
    bending = sum(strokes.flow.diff(dim=axis).square().mean() for axis in (2, 3))
    change = (strokes.alpha * (strokes.paint - real)).abs().mean() + (fake - fake.clamp(0, 1)).abs().mean()
    shade = strokes.gain.abs().mean()
    return PAINT_COST * strokes.alpha.mean() + CHANGE_COST * change + SHADE_COST * shade + BENDING_COST * bending

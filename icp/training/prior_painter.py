"""Training the painter: first on rough edits, and then more and more against a discriminator.

Paint costs more than shade or movement, so the painter keeps the picture's own pixels wherever they will do.
"""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..base.appearance import blur
from ..prior.augmentation import random_views, relit, sampled
from ..prior.discriminator import Discriminator, Features, contest
from ..prior.painter import Painter, Strokes
from ..prior.pairs import Pairs
from .optim import Muon

PAIRS = 4  # in a batch
PAINTER_RATE, DISCRIMINATOR_RATE, AVERAGING = 2.5e-3, 1e-3, 0.997
ROUGH_STEPS = 150  # for each subject, before the discriminator joins
ROUGH_WEIGHT, LEAST_ROUGH = 40.0, 2.0  # at first, and after as many steps again
UNDOING = 60.0
PAINT_COST, CHANGE_COST, SHADE_COST, BENDING_COST, FEATURE_COST = 0.4, 1.0, 0.5, 1.0, 0.3
WEAVE_COST = 15.0  # of new fine detail. It passes for texture at the painter's size, and is blotches in a large photo.


class PainterTraining(nn.Module):
    """`pictures` are N×3×128×128 uint8. `average` follows the painter's weights, and is the one to keep.

    The subjects that are `one_way` have patterns for their rarer value, so the painter learns only to take that away.
    It then also undoes the rough edits that add it, for which the right answer is known.
    """

    def __init__(self, painter: Painter, pictures: Tensor, labels: Tensor, one_way: list[bool], bf16: bool) -> None:
        super().__init__()
        self.painter, self.device = painter, painter.reach.device
        self.one_way = one_way
        self.fast = torch.autocast(self.device.type, torch.bfloat16, enabled=bf16)
        self.average = copy.deepcopy(painter).requires_grad_(False)
        self.features = Features().to(self.device)
        self.discriminator = Discriminator(len(painter.attributes)).to(self.device)
        small = torch.cat([F.avg_pool2d(chunk / 255, 4) for chunk in pictures.split(64)])
        subjects = zip(painter.attributes.tolist(), painter.reach.cpu(), strict=True)
        self.pairs = [Pairs(pictures, small, labels, attribute, region) for attribute, region in subjects]
        self.optimisers: list[torch.optim.Optimizer] = [
            Muon(
                [{"params": list(painter.parameters()), "lr": torch.zeros((), device=self.device)}], 0.02, bf16, False
            ),
            torch.optim.Adam(self.discriminator.parameters(), betas=(0.5, 0.99), fused=True),
        ]

    @torch.enable_grad()
    def step(self, number: int, done: float) -> dict[str, float]:
        """`done` is the share of the training that lies behind."""
        subject, generator = number % len(self.pairs), torch.Generator().manual_seed(number)
        pace = min(1, (number + 1) / 40, 2 * (1 - done) + 0.05)
        self.optimisers[0].param_groups[0]["lr"].fill_(pace * PAINTER_RATE)
        self.optimisers[1].param_groups[0]["lr"] = pace * DISCRIMINATOR_RATE
        self.zero_grad()

        batch, rough, signs = self._batch(subject, generator)
        count = PAIRS if self.one_way[subject] else 2 * PAIRS
        real, wanted = torch.cat([batch[:count], rough[count:]]), torch.cat([rough[:count], batch[count:]])
        with self.fast:
            strokes = self.painter(real, subject, torch.cat([-signs[:count], signs[count:]]))
        fake, age = strokes.on(real), number / (ROUGH_STEPS * len(self.pairs))
        weight = max(LEAST_ROUGH, ROUGH_WEIGHT * min(1, 2 - age))
        errors = (fake - wanted).abs().mean((1, 2, 3))
        terms = {"rough": (weight * errors[:count].sum() + UNDOING * errors[count:].sum()) / len(errors)}
        terms["costs"] = _costs(strokes, real, fake)
        if age < 1.5:
            terms["guide"] = _guide(strokes, real, wanted)
        if age >= 1:
            terms["fooling"] = self._fooling(batch, fake[:count], signs, subject, generator)
        torch.stack(list(terms.values())).sum().backward(inputs=list(self.painter.parameters()))
        for network, optimiser in zip((self.painter, self.discriminator), self.optimisers, strict=True):
            nn.utils.clip_grad_norm_(network.parameters(), 5.0)
            optimiser.step()
        with torch.no_grad():
            for average, own in zip(self.average.parameters(), self.painter.parameters(), strict=True):
                average.lerp_(own, 1 - min(AVERAGING, number / (number + 10)))
        return {name: each.item() for name, each in terms.items()}

    def _fooling(self, real: Tensor, fake: Tensor, signs: Tensor, subject: int, generator: torch.Generator) -> Tensor:
        """The painter's loss before the discriminator, which gets its own gradients here."""
        # The ResNet's strides would print their grid on the paint, if it always lay in one place.
        top, left = torch.randint(4, (2,), generator=generator).tolist()
        with self.fast:
            seen, made = (self.features(F.pad(each, (left, -left, top, -top), "replicate")) for each in (real, fake))
            of_real, of_fake = (self.discriminator(each, subject) for each in (seen, made))
        judging, fooling = contest(of_real, of_fake, signs, self.painter.allowed(subject))
        judging.backward(inputs=list(self.discriminator.parameters()), retain_graph=True)
        return fooling + FEATURE_COST * (seen[2][: len(fake)] - made[2]).float().square().mean()

    def _batch(self, subject: int, generator: torch.Generator) -> tuple[Tensor, Tensor, Tensor]:
        """Windows of some pairs, those of their rough edits, and the label that each has."""
        real, rough, signs = self.pairs[subject].draw(PAIRS, generator)
        grid = random_views(len(real), (0.92, 1.05), 0.04, 0.06, generator)[:, *self.painter.window(subject)]
        real, change = sampled(real, grid, mode="bicubic"), sampled(rough - real, grid)
        state = generator.get_state()
        real, rough = (relit(each, 0.4, generator.set_state(state)).to(self.device) for each in (real, real + change))
        return real, rough, signs.to(self.device)


def _guide(strokes: Strokes, real: Tensor, rough: Tensor) -> Tensor:
    """Paint that is hidden learns nothing, and bad paint gets hidden. So at first each is taught alone."""
    change = (rough - real).abs().mean(1, keepdim=True) / (real.mean((1, 2, 3), keepdim=True) + 0.1)
    wanted = (5 * blur(change)).clamp(max=1)
    return 5 * (strokes.alpha - wanted).square().mean() + 20 * (wanted * (strokes.paint - rough).abs()).mean()


def _costs(strokes: Strokes, real: Tensor, fake: Tensor) -> Tensor:
    bending = sum(strokes.flow.diff(dim=axis).square().mean() for axis in (2, 3))
    change = (strokes.alpha * (strokes.paint - real)).abs().mean() + (fake - fake.clamp(0, 1)).abs().mean()
    shade = strokes.gain.abs().mean()
    with torch.no_grad():
        under = strokes._replace(alpha=torch.zeros_like(strokes.alpha)).on(real)
        kept = (1 - blur(strokes.alpha)) * (under - blur(under))
    weave = (fake - blur(fake) - kept).abs().mean()
    paint = PAINT_COST * strokes.alpha.mean() + WEAVE_COST * weave
    return paint + CHANGE_COST * change + SHADE_COST * shade + BENDING_COST * bending

"""Finding how each attribute shows in aligned training pictures: as a colour, a growth, an overlay or a movement."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..base import filters
from . import registration
from .clustering import spherical_k_means
from .labels import centred, resized
from .reader import SIDE
from .retoucher import QUANTILES, Pattern, Retoucher

FEWEST = 24  # pictures in a pattern, so that it is of none of them
STYLES = 3  # patterns of an attribute, at most
RARE = 0.25  # a thing that is added is in a smaller share of the pictures
GROWS = 0.15  # the share of its region that a surface must gain
DARKENS = 0.85  # the share of an overlay's effect that takes light away
HIDES = 0.3  # the mean density over the subject's dark spots, such as eyes, from which an overlay hides them
COMPANION = 0.4  # the correlation from which two labels go together
EXPLAINS = 0.4  # the share of a movement's effect that its flow must explain


class Aligned(NamedTuple):
    """N×3×128×128 uint8 pictures on the mean one, with the reader's N×S×64×64 surfaces and N×A logits."""

    pictures: Tensor
    surfaces: Tensor
    logits: Tensor
    labels: Tensor


def find_patterns(
    retoucher: Retoucher, aligned: Aligned, regions: Tensor, surface_of: Tensor, wanted: list[bool], mirror: bool
) -> list[Pattern]:
    """For the `wanted` attributes, each one's best first. With `mirror`, a pattern has both sides alike."""
    finder = Finder(retoucher, aligned, resized(regions[:, None], SIDE)[:, 0], mirror)
    found: list[Pattern] = []
    for attribute, column in enumerate(aligned.labels.T):
        having, lacking = int((column > 0).sum()), int((column < 0).sum())
        if not wanted[attribute] or min(having, lacking) < 2 * FEWEST:
            continue
        own: list[Pattern] = []
        if surface_of[attribute] >= 0:
            own = [*finder.palettes(attribute, int(surface_of[attribute]))]
        elif min(having, lacking) < RARE * (having + lacking):
            sign = 1 if having < lacking else -1
            own = [*finder.growths(attribute, sign)] or [*finder.overlays(attribute, sign)]
        else:
            own = [*finder.movements(attribute, wanted)]
        found += own
    return found


class Finder:
    def __init__(self, retoucher: Retoucher, aligned: Aligned, regions: Tensor, mirror: bool) -> None:
        self.aligned, self.regions, self.mirror = aligned, regions, mirror
        self.subject = resized(registration.subject(retoucher.landmarks)[None], SIDE)[0, 0]
        self.spots = (-resized(retoucher.landmarks[None, -1:], SIDE)[0, 0]).relu().square() * self.subject
        self.generator = torch.Generator().manual_seed(0)
        self.colours = [_palettes(aligned.pictures, each) for each in aligned.surfaces.unbind(1)]

    def palettes(self, attribute: int, surface: int) -> Iterator[Pattern]:
        """The colours of the pictures in which the colour is plainest, and then those of more and more usual ones."""
        rows, palettes = self.colours[surface]
        has, means = self.aligned.labels[rows, attribute] > 0, (palettes.mean(1) + 0.05).log()
        if not FEWEST <= has.sum() <= len(has) - FEWEST:
            return
        direction = torch.linalg.solve(means.T.cov() + 1e-4 * torch.eye(3), means[has].mean(0) - means[~has].mean(0))
        ranked = palettes[has][(means[has] @ direction).argsort(descending=True)]
        size = max(FEWEST, len(ranked) // 6)
        for start in (size // 2, 0, 2 * size):
            if len(group := ranked[start : start + size]) >= FEWEST:
                yield Pattern("palette", attribute, 1, group.mean(0), surface)

    def growths(self, attribute: int, sign: int) -> Iterator[Pattern]:
        """If the attribute is more of a surface, as bangs are of hair: the shapes that it takes."""
        region = resized((self.regions[attribute] * self.subject)[None, None], SIDE // 2)[0, 0]
        having, lacking = self._clearest(attribute, sign), self.aligned.labels[:, attribute] == -sign
        for surface, masks in enumerate(self.aligned.surfaces.unbind(1)):
            if ((masks[having].mean(0) - masks[lacking].mean(0)) * region).sum() <= GROWS * region.sum():
                continue
            points = F.normalize(((masks[having] - 0.5) * region).flatten(1))
            groups = (points @ spherical_k_means(points, STYLES + 1, self.generator).T).argmax(1)
            shapes = [masks[having][groups == each] for each in groups.unique()]
            means = [each.mean(0) for each in shapes if len(each) >= FEWEST]
            for mean in sorted(means, key=lambda mean: -float((mean * region).sum()))[:STYLES]:
                yield Pattern("growth", attribute, sign, resized(mean[None, None], SIDE)[0], surface)
            return

    def overlays(self, attribute: int, sign: int) -> Iterator[Pattern]:
        """If the attribute is a dark thing on the subject, such as glasses or a beard: its commonest styles."""
        having, region = self._clearest(attribute, sign), self.regions[attribute]
        logs, plain = self._logs(having), self._logs(self._plain_like(having, attribute, sign)).mean(0)
        effect = (logs.mean(0) - plain).mean(0) * region * self.subject
        if effect.clamp(max=0).square().sum() < DARKENS * effect.square().sum():
            return
        found = []
        for members in self._styles(logs - plain, region):
            others = self._logs(self._plain_like(having[members], attribute, sign))
            values = self._overlay(logs[members], others, region)
            density = values[:3].mean(0)
            if (density * self.spots * region).sum() < HIDES * (self.spots * region).sum():
                found.append((float(density.flatten().topk(SIDE).values.mean()), values))
        for _, values in sorted(found, key=lambda each: -each[0])[:STYLES]:
            yield Pattern("overlay", attribute, sign, values)

    def movements(self, attribute: int, wanted: list[bool]) -> Iterator[Pattern]:
        """If the subject moves, as it does to smile. An open mouth moves otherwise than a closed one, so there is
        a movement for each value of the label that goes most with this one."""
        labels = self.aligned.labels
        together = labels.float().T.corrcoef()[attribute].nan_to_num().abs()
        companions = together * torch.tensor(wanted) * (torch.arange(len(wanted)) != attribute)
        companion = int(companions.argmax())
        held = together < COMPANION
        held[attribute] = True
        for given in [(companion, -1), (companion, 1)] if companions[companion] > COMPANION else [None]:
            rows = torch.arange(len(labels)) if given is None else (labels[:, given[0]] == given[1]).nonzero()[:, 0]
            if min((labels[rows, attribute] == each).sum() for each in (-1, 1)) < FEWEST:
                continue
            means = self._means_by_label(rows, attribute, held)
            for sign in (1, -1):
                values, explained = self._movement(means[-sign], means[sign], attribute)
                if explained > EXPLAINS:
                    yield Pattern("movement", attribute, sign, values, given=given)

    def _clearest(self, attribute: int, sign: int) -> Tensor:
        """The rows with this label, but for the third in which the reader sees it least."""
        rows = (self.aligned.labels[:, attribute] == sign).nonzero()[:, 0]
        order = (sign * self.aligned.logits[rows, attribute]).argsort(descending=True)
        return rows[order[: min(600, max(FEWEST, 2 * len(rows) // 3))]]

    def _plain_like(self, rows: Tensor, attribute: int, sign: int) -> Tensor:
        """Rows that surely lack the attribute, and have the other labels of `rows` as far as can be."""
        labels, shown = self.aligned.labels.float(), sign * self.aligned.logits[:, attribute]
        lacking = labels[:, attribute] == -sign
        plain = (lacking & (shown <= shown[lacking].quantile(0.6))).nonzero()[:, 0]
        return plain[(labels[plain] @ labels[rows].mean(0)).argsort(descending=True)[: 3 * FEWEST]]

    def _logs(self, rows: Tensor) -> Tensor:
        """N×3×128×128: the log of the pictures, over their subject's usual colour."""
        logs = (self.aligned.pictures[rows] / 255 + 0.04).log()
        inside = self.subject[::4, ::4] > 0.9 * self.subject.max()
        return logs - logs[..., ::4, ::4][..., inside].median(2).values[..., None, None]

    def _even(self, maps: Tensor) -> Tensor:
        return (maps + maps.flip(-1)) / 2 if self.mirror else maps

    def _styles(self, differences: Tensor, region: Tensor) -> Iterator[Tensor]:
        """Groups of rows whose edges are most alike within the region."""
        grey = differences.mean(1, keepdim=True)
        edges = resized(grey, SIDE // 2) - resized(resized(grey, SIDE // 8), SIDE // 2)
        points = F.normalize((self._even(edges) * resized((region * self.subject)[None, None], SIDE // 2)).flatten(1))
        likeness, free = points @ points.T, torch.ones(len(points), dtype=torch.bool)
        for _ in range(min(4 * STYLES, len(points) // FEWEST)):
            scores, nearest = likeness.masked_fill(~free, -1).topk(FEWEST, 1)
            members = nearest[scores.mean(1).masked_fill(~free, -2).argmax()]
            free[members] = False
            yield members

    def _overlay(self, logs: Tensor, others: Tensor, region: Tensor) -> Tensor:
        """The median of some pictures, each warped closely onto their mean, over the mean of `others`."""
        mean = _outlines(self._even(logs.mean(0)))
        fitted = []
        for each in logs:
            flow = filters.blurred(filters.optical_flow(mean, _outlines(each)), 2)
            fitted.append(torch.tensor(filters.warped(each.permute(1, 2, 0).contiguous().numpy(), flow)))
        median = self._even(torch.stack(fitted).median(0).values.permute(2, 0, 1))
        plain = self._even(others.mean(0))
        density = (plain - median).relu() * region

        # Faint differences are those between any two groups of pictures.
        peak = float(density.mean(0).flatten().topk(SIDE).values.mean())
        density *= torch.tensor(filters.ramp(density.mean(0).numpy(), 0.15 * peak, 0.45 * peak))
        grains = [(each - F.avg_pool2d(each, 3, 1, 1)).mean(1).abs().median(0).values for each in (logs, others)]
        roughness = F.avg_pool2d(self._even(grains[0] - grains[1]).relu()[None], 7, 1, 3)
        return torch.cat([density, roughness * (density.mean(0) > 0), plain.mean(0, keepdim=True)])

    def _means_by_label(self, rows: Tensor, attribute: int, held: Tensor) -> dict[int, Tensor]:
        """The mean log picture of these rows for each value of a label, with the `held` ones alike in both."""
        labels = self.aligned.labels[rows]
        design = centred(labels[:, held])
        own = (held.nonzero()[:, 0] == attribute).float()
        slope = design @ torch.linalg.solve(design.T @ design + torch.eye(len(own)), own)
        mean = effect = torch.zeros(())
        for chunk, weights in zip(rows.split(128), slope.split(128), strict=True):
            logs = self._logs(chunk)
            mean, effect = mean + logs.sum(0) / len(rows), effect + torch.einsum("n,nchw->chw", weights, logs)
        return {sign: self._even(mean + (sign - labels[:, attribute].float().mean()) * effect) for sign in (-1, 1)}

    def _movement(self, before: Tensor, after: Tensor, attribute: int) -> tuple[Tensor, float]:
        """A movement's values between two mean log pictures, and the share of their change that its flow explains."""
        region = filters.blurred(self.regions[attribute].numpy(), 2)
        flow = filters.blurred(filters.optical_flow(_outlines(after, 3), _outlines(before, 3), 5), 1.5)
        flow *= region[..., None]
        if self.mirror:
            flow = (flow + flow[:, ::-1] * np.float32([-1, 1])) / 2
        old, new = before.mean(0).numpy(), after.mean(0).numpy()
        shading = (new - filters.warped(old, flow)) * region
        explained = 1 - np.square(shading).sum() / (np.square((new - old) * region).sum() + 1e-9)
        return torch.tensor(np.dstack([flow, shading, old])).permute(2, 0, 1).contiguous(), float(explained)


def _outlines(logs: Tensor, contrast: float = 1.0) -> np.ndarray:
    """A 3×H×W log picture, as optical flow takes it."""
    shade = logs.mean(0).numpy()
    return 0.5 + 0.6 * contrast * (shade - filters.blurred(shade, 4))


def _palettes(pictures: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
    """The rows that have enough of a surface, and its M×7×3 colours in each."""
    rows = ((masks > 0.9).sum((1, 2)) >= 100).nonzero()[:, 0]
    found = torch.zeros(len(rows), len(QUANTILES), 3)
    for palette, row in zip(found, rows, strict=True):
        colours = pictures[row, :, ::2, ::2][:, masks[row] > 0.9] / 255
        ranked = F.avg_pool1d(colours[:, colours.mean(0).argsort()], 5, 1)
        palette.copy_(ranked[:, (torch.tensor(QUANTILES) * ranked.shape[1]).long()].T)
    return rows, found

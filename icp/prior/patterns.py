"""Finding how each attribute shows in aligned training pictures: as a colour, a growth, an overlay or a movement."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..base import filters
from . import registration
from .clustering import spherical_k_means
from .gaps import find_gap
from .insides import find_inside, find_sides
from .labels import area_under_curve, centred, resized, widened
from .reader import SIDE
from .retoucher import QUANTILES, Pattern, Retoucher
from .usual import usual_colours

FEWEST = 24  # pictures in a pattern, so that it is of none of them
STYLES = 3  # patterns of an attribute, at most
RARE = 0.25  # a thing that is added is in a smaller share of the pictures
PLAIN = 0.92  # the area under the ROC curve from which a colour is plain
GROWS = 0.15  # the share of its region that a surface must gain
DARKENS = 0.7  # the share of an overlay's effect that takes light away
HIDES = 0.3  # the mean density over the subject's dark spots, such as eyes, from which an overlay hides them
CRISP = 0.72  # the share of its effect that lies in thin lines, from which it is a rigid thing
FAINTEST = 0.07  # of its lines, beside the darkest
COMPANION = 0.4  # the correlation from which two labels go together
GAPES = 25.0  # pixels that a gap has at least, on average
EXPLAINS = 0.2  # the share of a movement's effect that its flow must explain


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
    finder = Finder(retoucher, aligned, regions, mirror)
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
            own = [*finder.movements(attribute)]
        found += own
    return found


class Finder:
    def __init__(self, retoucher: Retoucher, aligned: Aligned, regions: Tensor, mirror: bool) -> None:
        self.aligned, self.mirror = aligned, mirror
        self.regions, self.reach = (resized(each[:, None], SIDE)[:, 0] for each in (regions, widened(regions)))
        self.subject = resized(registration.subject(retoucher.landmarks)[None], SIDE)[0, 0]
        self.spots = (-resized(retoucher.landmarks[None, -1:], SIDE)[0, 0]).relu().square() * self.subject
        self.generator = torch.Generator().manual_seed(0)
        self.colours = [_palettes(aligned.pictures, each) for each in aligned.surfaces.unbind(1)]

    def palettes(self, attribute: int, surface: int) -> Iterator[Pattern]:
        """The colours of the pictures in which the colour is plainest, and then those of more and more usual ones."""
        rows, palettes = self.colours[surface]
        has = self.aligned.labels[rows, attribute] > 0
        means = (palettes[:, :-1].mean(1) + 0.05).log()
        if not FEWEST <= has.sum() <= len(has) - FEWEST:
            return
        direction = torch.linalg.solve(means.T.cov() + 1e-4 * torch.eye(3), means[has].mean(0) - means[~has].mean(0))
        ranked = palettes[has][(means[has] @ direction).argsort(descending=True)]
        size = max(FEWEST, len(ranked) // 6)
        # A colour that lies between others, as brown does, is plainest where it is oddest.
        told = area_under_curve(means[has] @ direction, means[~has] @ direction)
        for start in (0, size, 3 * size) if told > PLAIN else (size, 3 * size, 0):
            if len(group := ranked[start : start + size]) >= FEWEST:
                yield Pattern("palette", attribute, 1, group.mean(0), surface)

    def growths(self, attribute: int, sign: int) -> Iterator[Pattern]:
        """If the attribute is more of a surface, as bangs are of hair: the shapes that it takes, the fullest first."""
        region = resized((self.regions[attribute] * self.subject)[None, None], SIDE // 2)[0, 0]
        having, lacking = self._clearest(attribute, sign), self.aligned.labels[:, attribute] == -sign
        for surface, masks in enumerate(self.aligned.surfaces.unbind(1)):
            if ((masks[having].mean(0) - masks[lacking].mean(0)) * region).sum() <= GROWS * region.sum():
                continue
            near = resized(F.max_pool2d(self.regions[attribute][None, None], 9, 1, 4), SIDE // 2)[0, 0]
            points = ((masks[having] - masks[having].mean(0)) * near * region.sqrt()).flatten(1)
            groups = (points @ spherical_k_means(F.normalize(points), 2 * STYLES, self.generator).T).argmax(1)
            styles = [having[groups == each] for each in groups.unique() if (groups == each).sum() >= FEWEST]
            for rows in sorted(styles, key=lambda rows: -float((masks[rows].mean(0) * region).sum()))[:STYLES]:
                own, logs = resized(masks[rows][:, None], SIDE)[:, 0], self._logs(rows).mean(1)
                logs = logs - ((logs * own).sum((1, 2)) / own.sum((1, 2)))[:, None, None]
                shading = (logs * own**4).sum(0) / ((own**4).sum(0) + 2)
                grows = own.mean(0) - resized(masks[lacking].mean(0)[None, None], SIDE)[0, 0]
                maps = torch.stack([own.mean(0), grows * self.reach[attribute], shading])
                yield Pattern("growth", attribute, sign, torch.cat([maps, _grain(logs, own**4)]), surface)
            return

    def overlays(self, attribute: int, sign: int) -> Iterator[Pattern]:
        """If the attribute is a dark thing on the subject: a rigid one of thin lines, or a rough one, as a beard is."""
        having, region = self._clearest(attribute, sign), self.reach[attribute]
        logs, others = self._logs(having), self._logs(self._plain_like(having, attribute, sign))
        differences = others.mean(0) - logs
        effect = differences.mean((0, 1)) * region * self.subject
        own = effect * self.regions[attribute]
        if own.relu().square().sum() < DARKENS * own.square().sum():
            return
        # Those that hide the subject's dark spots, as dark glasses do the eyes, are left out.
        hidden = (differences.mean(1) * self.spots * region).sum((1, 2)) / (self.spots * region).sum()
        styles = self._styles(logs[hidden < HIDES].mean(1), others.mean(1), effect.relu())
        lines, share = next(styles, (effect, 0.0))
        if share > CRISP:
            frames = [
                _joined(each.numpy()) for each in (lines, *(each for each, share in styles if share > 0.83 * CRISP))
            ]
            whole = [
                each for each in frames if _holes(each) == _holes(frames[0]) and each.sum() < 1.2 * frames[0].sum()
            ]
            yield from (Pattern("frame", attribute, sign, torch.tensor(each)[None]) for each in whole[: STYLES - 1])
            return
        # The subject's rim is left out of this, since what is dark there may lie behind it.
        core = -F.max_pool2d(-F.pad(self.subject[None], (5,) * 4), 11, 1)[0] / self.subject.max()
        darkness = (differences.mean(1).clamp(-1, 1) * own.relu() * core**2).sum((1, 2)).argsort(descending=True)
        for rows in darkness.split(2 * FEWEST)[: STYLES - 1]:
            if len(rows) >= FEWEST:
                plain = self._logs(self._plain_like(having[rows], attribute, sign))
                yield Pattern("overlay", attribute, sign, self._overlay(logs[rows], plain, region))

    def movements(self, attribute: int) -> Iterator[Pattern]:
        """If the subject moves, as it does to smile.

        A label that goes with this one in the same place, as an open mouth does, is taken for a gap that opens. The
        movement is learned without that, and the gap is opened after it, or closed before it is undone.
        """
        labels, regions = self.aligned.labels, self.regions.flatten(1)
        together = labels.float().T.corrcoef()[attribute].nan_to_num()
        held = together.abs() < COMPANION
        held[attribute] = True
        rows, gap, best = torch.arange(len(labels)), None, GAPES
        for companion in ((together > COMPANION) & ~held).nonzero()[:, 0].tolist():
            kinds = [self._clearest(companion, sign)[:300] for sign in (1, -1)]
            if min(map(len, kinds)) < FEWEST or F.cosine_similarity(regions[attribute], regions[companion], 0) < 0.5:
                continue
            opened, shut = (self.aligned.pictures[each].permute(0, 2, 3, 1).numpy() for each in kinds)
            odds, place, area = find_gap(opened, shut, (self.regions[attribute] * self.subject).numpy())
            if area > best:
                values = torch.cat([torch.tensor(odds), torch.tensor(place).flatten()])
                gap, best = Pattern("gap", attribute, -1, values, companion=companion), area
                rows = (labels[:, companion] < 0).nonzero()[:, 0]
        sureness = labels[rows, attribute] * self.aligned.logits[rows, attribute]
        rows = rows[sureness > sureness[labels[rows, attribute] > 0].quantile(0.4)]
        if min((labels[rows, attribute] == each).sum() for each in (-1, 1)) < FEWEST:
            return
        means = self._means_by_label(rows, attribute, held)
        for sign in (1, -1):
            values, explained = self._movement(means[-sign], means[sign], attribute)
            if explained > EXPLAINS:
                yield Pattern("movement", attribute, sign, values)
        if gap is not None:
            yield gap
            yield from self.insides(gap)

    def insides(self, gap: Pattern) -> Iterator[Pattern]:
        """What shows in the gap of a picture that has its attribute, and around the shut gap of one that has not."""
        odds, place = (each.numpy() for each in gap.odds_and_place())
        kinds = []
        for sign in (1, -1):
            rows = self._clearest(gap.companion, sign)
            kinds.append(self.aligned.pictures[rows[self.aligned.labels[rows, gap.attribute] == sign]])
        if min(map(len, kinds)) < FEWEST:
            return
        if (inside := find_inside(kinds[0], odds, place, FEWEST, self._even)) is not None:
            yield Pattern("inside", gap.attribute, 1, inside)
        if (sides := find_sides(kinds[1], place, FEWEST, self._even)) is not None:
            yield Pattern("sides", gap.attribute, -1, sides)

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

    def _styles(self, shades: Tensor, others: Tensor, effect: Tensor) -> Iterator[tuple[Tensor, float]]:
        """The boldest groups of alike pictures: the lines that each adds, and their share of all that it adds."""
        near = F.avg_pool2d((3 * effect / effect.max()).clamp(max=1)[None], 5, 1, 2)[0]
        near = (2 * F.max_pool2d(near[None], 7, 1, 3)[0] - 0.4).clamp(0, 1)
        lines = (_lines(shades) - _lines(others).mean(0)) * near
        points = self._even(resized(lines[:, None], SIDE // 2)).flatten(1)
        points = points / points.norm(dim=1, keepdim=True).sqrt()
        likeness, free = points @ points.T, torch.ones(len(points), dtype=torch.bool)
        for _ in range(min(2 * STYLES, len(points) // FEWEST)):
            scores, nearest = likeness.masked_fill(~free, -1).topk(FEWEST, 1)
            members = nearest[scores.mean(1).masked_fill(~free, -2).argmax()]
            free[members] = False
            flow = registration.congeal(lines[members], self._even)
            mean = self._even(registration.warp(shades[members, None], flow)[:, 0].mean(0))
            density = (self._even(others.mean(0)) - mean).relu() * near
            thin = _lines(-density[None])[0]
            yield thin, float(thin.square().sum() / density.square().sum())

    def _overlay(self, logs: Tensor, others: Tensor, region: Tensor) -> Tensor:
        """What the median of some log pictures lacks of that of `others`."""
        median, plain = (self._even(each.median(0).values) for each in (logs, others))
        density = (plain - median).mean(0, keepdim=True).relu() * region
        # Faint differences are those between any two groups of pictures.
        density *= torch.tensor(filters.ramp(density.mean(0).numpy(), 0.05, 0.25))
        return torch.cat([density, plain.mean(0, keepdim=True)])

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
        region = filters.blurred(self.reach[attribute].numpy(), 3)
        flow = filters.blurred(filters.optical_flow(_outlines(after, 3), _outlines(before, 3), 5), 2.6)
        flow *= region[..., None]
        if self.mirror:
            flow = (flow + flow[:, ::-1] * np.array([-1, 1], np.float32)) / 2
        old, new = before.mean(0).numpy(), after.mean(0).numpy()
        region *= (self.subject / self.subject.max()).square().numpy()
        shading = (new - filters.warped(old, flow)) * region
        explained = 1 - np.square(shading).sum() / (np.square((new - old) * region).sum() + 1e-9)
        return torch.tensor(np.dstack([flow, shading, old])).permute(2, 0, 1).contiguous(), float(explained)


def _lines(shades: Tensor) -> Tensor:
    """N×H×W: how much darker than its surroundings each thin line is."""
    maps = shades[:, None]
    return (-F.max_pool2d(-F.max_pool2d(maps, 7, 1, 3), 7, 1, 3) - maps)[:, 0]


def _joined(lines: np.ndarray) -> np.ndarray:
    """The lines that hang together with the darkest one, all made about as dark. A rigid thing is of one piece."""
    lines = (lines / lines.max()).clip(0)
    evened = lines / (filters.blurred(filters.dilated(lines, 1), 1) + 0.06)
    _, pieces = cv2.connectedComponents(((evened > 0.42) & (lines > FAINTEST)).view(np.uint8))
    joined = np.isin(pieces, pieces[lines > 0.7]) & (pieces > 0)
    return evened * filters.dilated(joined.astype(np.float32), 1)


def _holes(lines: np.ndarray) -> int:
    """A broken frame has fewer than a whole one."""
    return int((cv2.connectedComponentsWithStats((lines < 0.45).view(np.uint8), connectivity=4)[2][2:, 4] > 20).sum())


def _grain(shades: Tensor, weights: Tensor) -> Tensor:
    """2×H×W: the cosine and sine of twice the direction in which the streaks of N×H×W pictures run."""
    down, across = torch.gradient(shades, dim=(1, 2))
    weights = weights / (down.square() + across.square() + 0.01)
    maps = torch.stack([((down.square() - across.square()) * weights).sum(0), (-2 * down * across * weights).sum(0)], 2)
    return F.normalize(torch.tensor(filters.blurred(maps.numpy(), 5)), dim=2).permute(2, 0, 1)


def _outlines(logs: Tensor, contrast: float = 1.0) -> np.ndarray:
    """A 3×H×W log picture, as optical flow takes it."""
    shade = logs.mean(0).numpy()
    return 0.5 + 0.6 * contrast * (shade - filters.blurred(shade, 4))


def _palettes(pictures: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
    """The rows that have enough of a surface, and M×8×3: its colours in each, and then the subject's usual one."""
    rows = ((masks > 0.9).sum((1, 2)) >= 100).nonzero()[:, 0]
    found = torch.zeros(len(rows), len(QUANTILES) + 1, 3)
    for palette, row in zip(found, rows, strict=True):
        colours = pictures[row, :, ::2, ::2][:, masks[row] > 0.9] / 255
        ranked = F.avg_pool1d(colours[:, colours.mean(0).argsort()], 5, 1)
        palette[:-1] = ranked[:, (torch.tensor(QUANTILES) * ranked.shape[1]).long()].T
        palette[-1] = usual_colours(pictures[row, None] / 255).flatten()
    return rows, found

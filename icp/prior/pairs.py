"""Pairs of aligned pictures that differ in one label and agree in the rest, and rough edits that are made of them."""

import torch
from torch import Tensor
from torch.nn import functional as F

from ..base.appearance import blur
from .labels import resized
from .reader import SIDE

COMPANION = 0.4  # the correlation from which a label is a part of another, as an open mouth is of a smile
PARTNERS, UNMATCHED = 24, 0.1  # the most alike pictures, one of which is drawn; the share of pairs drawn at random
USUAL = 0.75  # the share of an attribute's pictures that are used. The rest, such as dark glasses, hide too much.
MEASURED = 400  # pictures of each kind, for their mean and spread
TELLING = (0.03, 0.3)  # log likelihood ratios, between which a pixel comes to count as showing its picture's label


class Pairs:
    """Of N×3×128×128 uint8 `pictures`, with their N×3×32×32 copies in [0, 1], for an attribute with a 32×32 region."""

    def __init__(self, pictures: Tensor, small: Tensor, labels: Tensor, attribute: int, region: Tensor) -> None:
        self.pictures, column = pictures, labels[:, attribute]
        self.levels = small[..., 12:24, 10:22].flatten(2).quantile(0.7, 2)[..., None, None] + 0.05
        self.sign = 1 if (column > 0).sum() < 2 * (column < 0).sum() else -1
        rows, self.others = ((column == each).nonzero()[:, 0] for each in (self.sign, -self.sign))
        shade = ((small + 0.05) / self.levels).log().mean(1)
        strangeness = ((shade[rows] - shade[rows].median(0).values).square() * region).sum((1, 2))
        self.rows = rows[strangeness <= strangeness.quantile(USUAL)]

        signed = self.sign * labels.float().T.corrcoef()[attribute].nan_to_num()
        together = signed.abs()
        # A common label is no part of a rare one, however well they go together: most men have no beard.
        shares = (labels > 0).float().mean(0)
        rarity = torch.minimum(shares, 1 - shares)
        held = (together < COMPANION) | (rarity > 2 * rarity[attribute])
        # The more of its companions a picture has, the more plainly it shows the attribute.
        self.chances = (labels[self.rows][:, ~held] * signed[~held].sign() / 2).sum(1).exp()
        around = F.avg_pool2d(shade * (1 - region), 2).flatten(1) / 2
        described = torch.cat([labels[:, held] * (0.3 + 2 * together[held]), around], 1)
        count, others = min(PARTNERS, len(self.others)), described[self.others]
        nearest = [torch.cdist(described[each], others).topk(count, largest=False)[1] for each in self.rows.split(512)]
        self.partners = self.others[torch.cat(nearest)]

        kinds = (self._shades(each[:: -(-len(each) // MEASURED)]) for each in (self.rows, self.partners[:, 0]))
        self.usual = [torch.distributions.Normal(each.mean(0), each.std(0) + 0.03) for each in kinds]

    def draw(self, count: int, generator: torch.Generator) -> tuple[Tensor, Tensor, Tensor]:
        """2·`count` pictures in [0, 1], a rough edit of each towards the other label, and the label that each has.

        A rough edit takes its partner's pixels where the picture's own speak for the label that it has.
        """
        chosen = torch.multinomial(self.chances, count, replacement=True, generator=generator)
        sizes = self.partners.shape[1], len(self.others)
        partner, anyone = (torch.randint(size, (count,), generator=generator) for size in sizes)
        unmatched = torch.rand(count, generator=generator) < UNMATCHED
        rows = torch.cat([self.rows[chosen], self.others[anyone].where(unmatched, self.partners[chosen, partner])])
        pictures, levels, shades = self.pictures[rows] / 255, self.levels[rows], self._shades(rows)
        sides = torch.tensor([1, -1]).repeat_interleave(count)
        ratio = (self.usual[0].log_prob(shades) - self.usual[1].log_prob(shades)) * sides[:, None, None, None]
        share = (blur(ratio.clamp(-0.5, 2)) - TELLING[0]) / (TELLING[1] - TELLING[0])
        theirs = ((pictures + 0.05) / levels).roll(count, 0) * levels - 0.05
        return pictures, pictures.lerp(theirs.clamp(0, 1), resized(share.clamp(0, 1), SIDE)), self.sign * sides

    def _shades(self, rows: Tensor) -> Tensor:
        """N×1×64×64: log brightness, over that of each picture's middle."""
        return F.avg_pool2d(((self.pictures[rows] / 255 + 0.05) / self.levels[rows]).mean(1, keepdim=True), 2).log()

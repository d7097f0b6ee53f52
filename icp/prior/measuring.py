"""What a retoucher measures with its trained reader: where each attribute begins, and the mean picture."""

from typing import NamedTuple

import torch
from torch import Tensor

from . import materials, registration
from .labels import area_under_curve, resized
from .materials import Materials
from .patterns import Aligned
from .prior import Prior
from .reader_training import chances_by_rarity
from .retoucher import Retoucher

INNER = 0.55  # the share of a part that lies within the subject, if it is the subject's
NEARLY = 0.01  # of the area under the ROC curve: what the reader may lack of the prior's classifier, and be trusted


class Labelled(NamedTuple):
    """N×3×128×128 uint8 pictures and their N×A labels, on the CPU."""

    pictures: Tensor
    labels: Tensor


def draw_rows(labels: Tensor, most: int) -> Tensor:
    generator = torch.Generator().manual_seed(0)
    return torch.multinomial(chances_by_rarity(labels), min(most, len(labels)), generator=generator)


def calibrate(retoucher: Retoucher, prior: Prior, validation: Labelled) -> Tensor:
    """Set where each attribute begins, and whether the reader is to tell it. Gives its A areas under the ROC curve."""
    chunks = [chunk / 255 for chunk in validation.pictures.split(16)]
    own = torch.cat([retoucher.reader.classify(chunk) for chunk in chunks])
    theirs = torch.cat([prior.classifier(chunk.to(prior.mean.device)).cpu() for chunk in chunks])
    aucs = torch.zeros(2, own.shape[1])
    for number, column in enumerate(validation.labels.T):
        if (column > 0).any() and (column < 0).any():
            for row, logits in enumerate((own[:, number], theirs[:, number])):
                aucs[row, number] = area_under_curve(logits[column > 0], logits[column < 0])
            # Midway between the doubtful ones of both kinds.
            ends = own[column > 0, number].quantile(0.25), own[column < 0, number].quantile(0.9)
            retoucher.middles[number] = sum(ends) / 2
            retoucher.gaps[number] = own[column > 0, number].median() - own[column < 0, number].median()
    retoucher.trusted.copy_(aucs[0] > (aucs[1] - NEARLY).clamp(min=0.5))
    return aucs[0]


def measure_subject(retoucher: Retoucher, pictures: Tensor, found: Materials) -> None:
    """Set the mean picture's landmarks, and which parts are the subject's."""
    steady = retoucher.steady.copy_(registration.steady_parts(found.parts))
    maps = registration.landmarks(pictures[:256] / 255, found.parts[:256, steady])
    mean = maps.mean(0)
    for _ in range(2):
        mean = registration.warp(maps, registration.register(maps, mean)[:, ::2, ::2]).mean(0)
    retoucher.mean[:-1][steady] = mean[:-1]
    retoucher.mean[-1] = mean[-1]

    within = resized(registration.subject(mean)[None], materials.PATCHES)[0] > 0.2
    places = found.parts.mean(0)
    retoucher.inner.copy_(steady | ((places * within).sum((1, 2)) > INNER * places.sum((1, 2))))
    retoucher.areas.copy_(found.surfaces.mean((2, 3)).median(0).values)


def align(retoucher: Retoucher, training: Labelled, rows: Tensor) -> Aligned:
    pictures, surfaces, logits = [], [], []
    for chunk in rows.split(16):
        seen = training.pictures[chunk] / 255
        look = retoucher.look(seen)
        pictures.append((255 * registration.warp(seen, look.flow).clamp(0, 1)).round().byte())
        surfaces.append(look.surfaces)
        if look.surfaces.numel():
            surfaces[-1] = registration.warp(look.surfaces, look.flow[:, ::2, ::2], "bilinear")
        logits.append(look.logits)
    return Aligned(torch.cat(pictures), torch.cat(surfaces), torch.cat(logits), training.labels[rows])

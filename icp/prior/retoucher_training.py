"""Learning a retoucher from labelled pictures: their materials, then the reader, then the patterns."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import torch
from safetensors.torch import load_file
from torch import Tensor

from ..networks import pretrained
from . import materials, reader, registration
from .labels import area_under_curve, resized
from .materials import Materials
from .patterns import Aligned, find_patterns
from .prior import Prior
from .reader_training import chances_by_rarity, train_reader
from .retoucher import Retoucher

MOST_MASKED, MOST_ALIGNED = 1_300, 5_000  # pictures
INNER = 0.55  # the share of a part that lies within the subject, if it is the subject's
TELLS, NEARLY = 0.9, 0.01  # areas under the ROC curve: the reader's for a pattern, and what it may lack of the prior's


class Labelled(NamedTuple):
    """N×3×128×128 uint8 pictures and their N×A labels, on the CPU."""

    pictures: Tensor
    labels: Tensor


@torch.no_grad()
def learn_retoucher(
    prior: Prior,
    training: Labelled,
    validation: Labelled,
    editable: list[bool],
    mirror: bool,
    steps: int,
    progress: Callable[[range], Iterable[int]] = iter,
) -> Retoucher:
    """The reader takes `steps` on the prior's device. It is a `UserError` if a pretrained network is out of reach."""
    trunk, device = load_file(pretrained.download(reader.REPOSITORY, pretrained.WEIGHTS)), prior.mean.device
    masked = draw_rows(training.labels, min(MOST_MASKED, steps))
    features = materials.patch_features(training.pictures[masked], device)
    found = materials.find_materials(training.pictures[masked], features, training.labels[masked], editable)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        retoucher = Retoucher(len(editable), found.surfaces.shape[1])
    retoucher.reader.load_pretrained(trunk)
    train_reader(retoucher.reader.to(device), *training, masked, found, steps, progress)
    retoucher.cpu().eval().requires_grad_(False)

    aucs = calibrate(retoucher, prior, validation)
    measure_subject(retoucher, training.pictures[masked], found)
    wanted = [
        bool(each) for each in torch.tensor(editable) & retoucher.trusted & ((aucs > TELLS) | (found.surface_of >= 0))
    ]
    aligned = align(retoucher, training, draw_rows(training.labels, min(MOST_ALIGNED, 4 * steps)))
    retoucher.patterns = find_patterns(retoucher, aligned, prior.regions.cpu(), found.surface_of, wanted, mirror)
    return Retoucher.restored(*retoucher.stored())  # rounded as its file will be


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

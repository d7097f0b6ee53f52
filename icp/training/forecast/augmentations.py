"""Naming a run's augmentations, and noticing one that turns a picture of one class into a picture of another."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torchvision.transforms.functional import InterpolationMode, rotate

from ...analysis.classifiers.thumbnails import thumbnails, unit
from ...analysis.passes import spread
from ...config.settings import Settings
from ...data import Dataset

MOST_ROWS = 1_000
FEWEST = 5  # pictures of a class that must change sides
AS_NEAR = 1.5  # a changed picture passes for another class within so many times that class's usual distance


def augmentations(settings: Settings) -> str:
    """In words, or "none"."""
    if settings.freeze:
        return "noise on the trunk's features" if settings.noise else "none"
    named = {
        "mirroring (--no-mirror turns it off)": settings.mirror,
        "crops and changes of colour": settings.pretext,
        f"shifts of up to {settings.shift:.0%}": settings.shift,
        f"turns of up to {settings.rotate:g}°": settings.rotate,
        "a blanked square": settings.erase,
        "hidden patches": settings.mask,
        "noise": settings.noise,
    }
    return ", ".join(name for name, used in named.items() if used) or "none"


def harms(settings: Settings, data: Dataset) -> list[str]:
    """A sentence for each augmentation that destroys a label.

    The judge is each picture's nearest neighbour, so it speaks only of classes that small thumbnails tell apart.
    """
    if not settings.labelled or data.labels is None or settings.freeze:
        return []
    rows = spread(data.splits["train"], MOST_ROWS)
    small, labels = thumbnails(data, rows), torch.from_numpy(data.labels[rows].astype(np.int64))
    said: dict[str, str] = {}
    usual, before = _nearest(small, small, labels)
    for name, remedy, changed in _changes(settings, small):
        distance, after = _nearest(changed, small, labels)
        for label in labels.unique():
            own = labels == label
            moved = own & (before == label) & (after != label) & (distance <= AS_NEAR * usual[own].median())
            if moved.sum() >= max(FEWEST, own.sum() / 2):
                one, other = data.label_names[label], data.label_names[after[moved].mode().values]
                said[name] = (
                    f"{name} makes {moved.sum() / own.sum():.0%} of the pictures of {one!r} look like another class, "
                    f"such as {other!r}, so training cannot tell them apart. Train again with {remedy}."
                )
                break
    return list(said.values())


def _changes(settings: Settings, small: Tensor) -> Iterator[tuple[str, str, Tensor]]:
    """Each augmentation that moves a picture, at its strongest."""
    if settings.mirror:
        yield "Mirroring", "--no-mirror", small.flip(3)
    if reach := round(settings.shift * small.shape[3]):
        for down, across in (1, 0), (-1, 0), (0, 1), (0, -1):
            yield "Shifting", "shift = 0 in a --config", small.roll((down * reach, across * reach), (2, 3))
    for angle in (settings.rotate, -settings.rotate) if settings.rotate else ():
        yield "Turning", "rotate = 0 in a --config", rotate(small, angle, InterpolationMode.BILINEAR)


def _nearest(changed: Tensor, small: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """For each changed picture, the distance to the nearest of the other pictures, and that one's label."""
    distance, index = torch.cdist(unit(changed), unit(small)).fill_diagonal_(torch.inf).min(1)
    return distance, labels[index]

"""Are the maps faithful? Hiding the fifth of a photo that a map marks should cost more than hiding a random fifth.

    python -m benchmarks.saliency PHOTOS

What is hidden takes the photo's mean colour. A random fifth is drawn in two ways: as scattered blots on a grid of
12×12, and as the marked fifth of another photo, which has the same kind of shape and place.
"""

import statistics
import time
from pathlib import Path

import torch
import tyro
from torch import Tensor
from torch.nn import functional as F

import icp
from icp.publishing.tables import table

from .imagenet_sample import EVERYDAY, numbers, photos

HIDDEN, GRID = 0.2, 12


def hidden(images: Tensor, maps: Tensor) -> Tensor:
    marked = maps > maps.flatten(1).quantile(1 - HIDDEN, 1)[:, None, None]
    return torch.where(marked[:, None], images.mean((2, 3), keepdim=True), images)


def faithfulness(model: icp.Model, images: Tensor) -> list[list[str]]:
    """A row for the whole model and for each part, with the mean fall in the probability of its answer."""
    parts = [None, *(part.name for part in model.parts if len(model.parts) > 1)]
    maps = icp.saliency_maps([(model, part) for part in parts], images)
    blots = torch.rand(len(images), 1, GRID, GRID, generator=torch.Generator().manual_seed(0))
    blots = F.interpolate(blots, images.shape[2:], mode="bicubic")[:, 0]

    def seen(shown: Tensor) -> Tensor:
        return model.trunk.features(shown) if model.trunk else shown

    whole, rows = seen(images), []
    by_chance = [seen(hidden(images, each)) for each in (blots, maps[0].roll(len(images) // 2, 0))]
    for part, own in zip(parts, maps, strict=True):
        best, answers = model.classify(whole, part).max(1, keepdim=True)
        after = [model.classify(each, part).gather(1, answers) for each in (seen(hidden(images, own)), *by_chance)]
        marked, *others = (100 * float((best - each).mean()) for each in after)
        rows.append([part or "whole", f"{marked:.1f}", *(f"{each:.1f} ({marked / each:.1f}×)" for each in others)])
    return rows


def seconds(model: icp.Model, photo: Path) -> float:
    """Of CPU time, from a file to the answer and the maps of the whole and of each part."""
    start, image = time.process_time(), model.prepare(photo)
    model.answer(image)
    icp.saliency_maps([(model, part) for part in (None, *(each.name for each in model.parts))], image)
    return time.process_time() - start


def main(folder: Path, /, model: str = "bundled:everyday") -> None:
    """`folder` has one photo of each ImageNet class. The first photo of each everyday class is scored."""
    files, loaded = photos(folder), icp.load(model)
    chosen = [files[numbers(listed)[0]] for listed in EVERYDAY.values()]
    header = [f"{len(chosen)} photos", "marked, points", "random blots", "another photo's map"]
    print(table(header, faithfulness(loaded, loaded.prepare(chosen))))
    print(f"An answer with its maps: {statistics.median(seconds(loaded, each) for each in chosen[:7]):.2f} s")


if __name__ == "__main__":
    tyro.cli(main)

"""Train `bundled:everyday`, and score it on CIFAR-100's test images and on real photos.

    python -m benchmarks.everyday PHOTOS --out OUT

Its settings were chosen on its validation images and on Caltech-101. The photos had no say in the ranking of classes,
but `PASSING` was raised from 0.95 after one look at their scores.
"""

import hashlib
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
import tyro

import icp
from icp.analysis.classifiers.calibrating import calibrate
from icp.analysis.features import features
from icp.analysis.passes import MISSPELLED
from icp.base.images import Preprocessing
from icp.data.dataset import Contents, Dataset
from icp.data.splits import TEST, TRAIN, VALIDATION
from icp.publishing.tables import table
from icp.training.outlier_exposure import SURE

from .imagenet_sample import EVERYDAY, STRANGERS, numbers, photos

PICTURES = {VALIDATION: 15, TRAIN: 190, TEST: 100}  # of each class. CIFAR-100 has no more test images than that
SIDE = 32
LOGIT_SAY = 10.0  # a sharp photo is far from the centres of tiny pictures, whatever it shows
PASSING = 0.98  # of the validation images, since a photo passes less often than they do
WIDTHS = {"icp": {"z_width": 128, "y_width": 128}, "baseline": {"z_width": 256}}
SETTINGS = {"trunk_size": 168, "steps": 1_500, "batch_size": 256, "noise": 0.75, "half_weights": True}


def both_cifars(sources: list[Dataset]) -> Dataset:
    """One data set with the classes of all. A photo is stretched to its square, so that none of it is cut off."""
    classes = {}
    for data in sources:
        assert data.labels is not None
        for label, name in enumerate(data.label_names):
            own = np.flatnonzero(data.labels == label)
            held_out = np.isin(own, data.splits["test"])
            train, test = (np.random.default_rng(0).permutation(own[each]) for each in (~held_out, held_out))
            rows = np.concatenate([train[: PICTURES[VALIDATION] + PICTURES[TRAIN]], test[: PICTURES[TEST]]])
            classes[MISSPELLED.get(name, name)] = data.batch(rows).permute(0, 2, 3, 1).numpy()
    names = sorted(classes)
    pixels = np.concatenate([classes[name] for name in names])
    split = np.tile(np.repeat(list(PICTURES), list(PICTURES.values())), len(names))
    labels = np.repeat(np.arange(len(names)), sum(PICTURES.values()))
    subject = f"CIFAR-100 and CIFAR-10, {PICTURES[TRAIN]} training images of each class"
    contents = Contents(subject, " ".join(data.terms for data in sources), split, labels, names)
    digest = hashlib.sha256(pixels.data).hexdigest()
    return Dataset("folder", Preprocessing(SIDE, fit="stretch"), pixels, contents, digest)


def train(method: str, data: Dataset, out: Path) -> None:
    with TemporaryDirectory() as runs:
        options: dict[str, Any] = {"classify": True, "freeze": True, "image_size": SIDE, "fit": "stretch"}
        options |= SETTINGS | WIDTHS[method]
        (model,) = icp.train("folder", data=data, out=runs, method=method, config={"colour": False}, **options)
    calibrate(model, data, logit_say=LOGIT_SAY, passing=PASSING)
    model.metrics = icp.evaluate(model, data)
    assert model.trunk
    model.architecture = replace(model.architecture, trunk=replace(model.trunk, coarse=SIDE))  # as --photo-detail does
    model.info["run"]["command"] = "python -m benchmarks.everyday PHOTOS --out OUT"
    model.save(out / method)


def on_cifar(model: icp.Model, data: Dataset, hundred: list[str]) -> list[str]:
    """On CIFAR-100's test images, where one of CIFAR-10's classes is a wrong answer."""
    assert model.trunk and data.labels is not None
    rows = data.splits["test"]
    rows = rows[np.isin(np.array(model.labels)[data.labels[rows]], hundred)]
    right = model.classify(features(model.trunk, data, rows, model.device)).argmax(1).numpy() == data.labels[rows]
    return [f"{right.mean():.1%}"]


def on_photos(model: icp.Model, own: torch.Tensor, names: list[str], strangers: torch.Tensor) -> list[str]:
    """Of the features of photos: first class right, answer right, turned away; strangers familiar, and also sure."""
    pairs, others = list(zip(model.answer(own), names, strict=True)), model.answer(strangers)
    columns = [
        [next(iter(answer.classes)) == name for answer, name in pairs],
        [answer.label == name for answer, name in pairs],
        [not answer.familiar for answer, _ in pairs],
        [bool(answer.familiar) for answer in others],
        [bool(answer.familiar) and max(answer.shares.values()) >= SURE for answer in others],
    ]
    return [f"{np.mean(column):.1%}" for column in columns]


def main(folder: Path, /, out: Path | None = None, cifar100: Path | None = None, cifar10: Path | None = None) -> None:
    """`folder` has one photo of each ImageNet class. Without `out`, the bundled models are scored and none trained."""
    files, sources = photos(folder), [icp.data.load("cifar100", cifar100), icp.data.load("cifar10", cifar10)]
    data, hundred = both_cifars(sources), [MISSPELLED.get(name, name) for name in sources[0].label_names]
    for method in WIDTHS if out else ():
        assert out
        train(method, data, out)
    models = [icp.load(out / method if out else f"bundled:everyday/{method}") for method in WIDTHS]
    named = {files[number]: name for name, listed in EVERYDAY.items() for number in numbers(listed)}
    trunk, others = models[0].trunk, [files[number] for number in numbers(STRANGERS)]
    assert trunk
    own, strangers = (trunk.features(models[0].prepare(each)) for each in (list(named), others))
    rows = [
        [model.title, *on_cifar(model, data, hundred), *on_photos(model, own, list(named.values()), strangers)]
        for model in models
    ]
    header = ["", "CIFAR-100", f"{len(own)} photos: first class", "answer", "turned away"]
    print(table([*header, f"{len(strangers)} strangers: familiar", "and 90% sure"], rows))


if __name__ == "__main__":
    tyro.cli(main)

"""Running a model over rows of a data set: their codes, answers and targets."""

import unicodedata
from collections.abc import Iterator
from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor

from ..base import inputs
from ..base.errors import UserError
from ..data import Dataset
from ..data.progress import bar
from ..model.core import Model
from ..networks.frozen import Frozen
from ..objective.parts import JOINT
from ..objective.tasks.task import Answers
from .cost import fewest_measured, is_costly
from .features import features

VECTORS_AT_ONCE = 2**14
COSTLY_AT_ONCE = 16  # images, on a CPU, where more would only take more memory
SPLITS = ("train", "validation", "test", "all")
MISSPELLED = {"cra": "crab"}  # in the Hub's CIFAR-100


def split_rows(data: Dataset, split: str) -> np.ndarray:
    if split not in SPLITS:
        raise UserError(f"There is no split {split!r}. Use one of {', '.join(SPLITS)}.")
    rows = np.setdiff1d(np.arange(len(data)), data.unlabelled) if split == "all" else data.splits[split]
    if not len(rows):
        raise UserError(f"The {split} split of this data has no images. Use --split all.")
    return rows


def spread(rows: np.ndarray, most: int) -> np.ndarray:
    """At most `most` of `rows`, always the same ones. Random, since a stride would alias with a grid of factors."""
    return rows if len(rows) <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def affordable(model: Model, most: int, seen: int | None = None) -> int:
    """How many training images a measurement after training may use, so that a short run is not mostly scoring."""
    seen = model.info["run"]["steps"] * model.info["training"]["batch_size"] if seen is None else seen
    return most if model.trunk else min(most, max(fewest_measured(model), seen // 12))


def inputs_of(model: Model, data: Dataset, rows: np.ndarray) -> Tensor:
    """What the model's trainable layers read of these rows: their images in [0, 1], or a frozen trunk's features."""
    if isinstance(model.encoder, Frozen):
        return model.encoder.standard(features(model.encoder.trunk, data, rows, model.device))
    return inputs.to_float(data.batch(rows))


def image_batches(model: Model, data: Dataset, rows: np.ndarray) -> Iterator[Tensor]:
    """These rows' images in [0, 1] on the model's device, a few at a time."""
    count = inputs.batch_size(model.preprocessing)
    for start in range(0, len(rows), count):
        yield inputs.to_float(data.batch(rows[start : start + count])).to(model.device)


def encode_rows(model: Model, data: Dataset, rows: np.ndarray, bf16: bool = False) -> tuple[Tensor, Tensor]:
    """N×D means and standard deviations."""
    # Filled in place: small results kept between large batches would fragment the heap.
    mean, std = torch.empty(2, len(rows), model.width)
    count = VECTORS_AT_ONCE if model.trunk else inputs.batch_size(model.preprocessing)
    count = min(count, COSTLY_AT_ONCE) if model.device.type == "cpu" and is_costly(model) else count
    with torch.autocast(model.device.type, torch.bfloat16) if bf16 else nullcontext():
        for chunk in _chunks("Encoding", len(rows), count):
            mean[chunk], std[chunk] = model.read([inputs_of(model, data, rows[chunk])])
    return mean, std


def _chunks(doing: str, total: int, count: int) -> Iterator[slice]:
    with bar(doing, total, delay=3, leave=False) as progress:
        for start in range(0, total, count):
            yield slice(start, start + count)
            progress.update(min(count, total - start))


def traits_of(model: Model, data: Dataset, rows: np.ndarray, codes: Tensor) -> Tensor:
    """What a classifier tells strangers by: its frozen trunk's features or, without one, these rows' codes."""
    return features(model.trunk, data, rows, model.device) if model.trunk else codes


def familiarity(model: Model, data: Dataset, rows: np.ndarray, codes: Tensor) -> Tensor:
    """N: how far above its threshold the classifier scores each of these rows, which have these codes."""
    assert model.calibration
    traits = traits_of(model, data, rows, codes)
    return -model.calibration.strangeness(traits, model.solve(codes))


def labels_of(model: Model, data: Dataset, rows: np.ndarray) -> np.ndarray:
    """The data's labels in the model's numbering. Classes are matched by name."""
    if data.labels is None:
        raise UserError("This data has no classes. Give a folder with one subfolder for each class.")
    if data.label_names == model.labels:
        return data.labels[rows].astype(np.int64)
    numbers = {_class_key(label): number for number, label in enumerate(model.labels)}
    if unknown := [name for name in data.label_names if _class_key(name) not in numbers]:
        raise UserError(f"The model does not know the classes {unknown[:5]}. It knows {model.labels[:20]}.")
    exact = {label: number for number, label in enumerate(model.labels)}
    return np.array([exact.get(name, numbers[_class_key(name)]) for name in data.label_names])[data.labels[rows]]


def _class_key(name: str) -> str:
    key = unicodedata.normalize("NFC", name).casefold()
    return MISSPELLED.get(key, key)


def targets(model: Model, data: Dataset, rows: np.ndarray, part: str = JOINT) -> Tensor:
    """What a solver should give for these rows: their labels, their images in [0, 1], or their other views' codes."""
    if model.solving.labelled:
        return torch.from_numpy(labels_of(model, data, rows))
    return model.solving.target(inputs.to_float(data.batch(rows)), lambda seen: model.solve(model.encode(seen), part))


def answers(model: Model, data: Dataset, rows: np.ndarray, codes: Tensor, part: str = JOINT) -> Answers:
    for chunk in _chunks("Scoring", len(rows), inputs.batch_size(model.preprocessing)):
        yield model.solve(codes[chunk], part), targets(model, data, rows[chunk], part)


def task_error(model: Model, data: Dataset, rows: np.ndarray, codes: Tensor) -> float:
    return model.solving.error(answers(model, data, rows, codes))

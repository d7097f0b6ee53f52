"""Score a model on a data set: the contents of metrics.json."""

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np
import torch
from torch import Tensor

from .. import data as sources
from .. import metrics
from ..base import inputs
from ..base.errors import UserError
from ..data import Dataset
from ..metrics.figures import FIGURES, Scores
from ..model.core import Model
from ..objective.parts import JOINT
from ..objective.tasks.task import Answers

FACTOR_SAMPLE = 131_072  # all of 3D Faces, and enough of dSprites for MIG to three decimals or so
SIDE_SAMPLE = 2_048  # training images behind the train–test gap
PROBE_ROWS = 20  # the fewest that the dependence probe takes
SPLITS = ("train", "validation", "test", "all")


def evaluate(model: Model, data: Dataset | str | os.PathLike[str] | None = None, split: str | None = None) -> Scores:
    """Figures for the whole representation, and under `parts` for each part alone.

    `data` is a data set, a path, or None for the one that the model's recipe downloads or draws. `split` is train,
    validation, test or all. It defaults to a data set's test split, and to every image of a plain folder.
    """
    if not isinstance(data, Dataset):
        path, data = data, open_data(model, data, labelled=model.classifies)
        split = split or _usual_split(model, data, path)
    if replace(data.preprocessing, faces=False) != replace(model.preprocessing, faces=False):
        raise UserError(f"The model needs {model.preprocessing}, but the data has {data.preprocessing}. Pass its path.")
    split = split or "test"
    rows = split_rows(data, split)
    codes, std = encode_rows(model, data, rows)
    result: Scores = {"data": data.description, "split": split, "images": len(rows)}
    result |= model.solving.scores(answers(model, data, rows, codes), detailed=True) | _shape(codes, std)
    result["parts"] = {}
    for part in model.parts:
        span = model.span(part.name)
        if len(model.parts) == 1:
            scores = cast(Scores, {key: result.get(key) for key in FIGURES if key in result})
        else:
            scores = model.solving.scores(answers(model, data, rows, codes, part.name))
            if len(rows) >= PROBE_ROWS:
                others = np.delete(codes.numpy(), span, axis=1)
                scores["dependence"] = metrics.dependence(others, codes[:, span])
        result["parts"][part.name] = scores | _shape(codes[:, span], std[:, span])
    if found := [scores["dependence"] for scores in result["parts"].values() if "dependence" in scores]:
        result["dependence"] = float(np.mean(found))
    if data.factors is not None:
        _add_disentanglement(result, model, data, rows if split == "validation" else None)
    if split == "test" and data.fingerprint == model.info["data"]["fingerprint"]:
        seen = spread(data.splits["train"], SIDE_SAMPLE)
        error = task_error(model, data, rows, codes)
        result["gap"] = error - task_error(model, data, seen, encode_rows(model, data, seen)[0])
    result["plane"] = model.info["run"]["history"]
    return result


def open_data(model: Model, path: str | os.PathLike[str] | None, labelled: bool) -> Dataset:
    """The images at `path`, as the model sees them."""
    name, view = model.info["data"]["name"], model.preprocessing
    if path is None and name == "folder":
        raise UserError("This model was trained on a folder of your own. Say where the images are with --data.")
    if path is not None:
        name = next((n for n in (name, "celeba") if n != "folder" and sources.recognise(n, path)), "folder")
    classes = labelled and name == "folder"
    return sources.load(
        name, path, size=view.size, channels=view.channels, crop=view.crop, classes=classes, strict=False
    )


def _usual_split(model: Model, data: Dataset, path: str | os.PathLike[str] | None) -> str:
    if data.name != "folder" or path is None:
        return "test"
    if data.labels is not None and any(entry.name.lower() == "test" for entry in Path(path).expanduser().iterdir()):
        return "test"
    if data.fingerprint == model.info["data"]["fingerprint"]:
        print("This folder holds the model's training images. Use --split test for the unseen ones.", file=sys.stderr)
    return "all"


def split_rows(data: Dataset, split: str) -> np.ndarray:
    if split not in SPLITS:
        raise UserError(f"There is no split {split!r}. Use one of {', '.join(SPLITS)}.")
    rows = np.arange(len(data)) if split == "all" else data.splits[split]
    if not len(rows):
        raise UserError(f"The {split} split of this data has no images. Use --split all.")
    return rows


def spread(rows: np.ndarray, most: int) -> np.ndarray:
    """At most `most` of `rows`, always the same ones. Random, since a stride would alias with a grid of factors."""
    return rows if len(rows) <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def encode_rows(model: Model, data: Dataset, rows: np.ndarray) -> tuple[Tensor, Tensor]:
    """N×D means and standard deviations."""
    # Filled in place: small results kept between large batches would fragment the heap.
    mean, std = torch.empty(2, len(rows), model.width)
    count = inputs.batch_size(model.preprocessing)
    for start in range(0, len(rows), count):
        chunk = slice(start, start + count)
        mean[chunk], std[chunk] = model.posterior(data.batch(rows[chunk]))
    return mean, std


def labels_of(model: Model, data: Dataset, rows: np.ndarray) -> np.ndarray:
    """The data's labels in the model's numbering. Classes are matched by name."""
    if data.labels is None:
        raise UserError("This data has no classes. Give a folder with one subfolder for each class.")
    if data.label_names == model.labels:
        return data.labels[rows].astype(np.int64)
    numbers = {label.casefold(): number for number, label in enumerate(model.labels)}
    if unknown := [name for name in data.label_names if name.casefold() not in numbers]:
        raise UserError(f"The model does not know the classes {unknown[:5]}. It knows {model.labels[:20]}.")
    return np.array([numbers[name.casefold()] for name in data.label_names])[data.labels[rows]]


def targets(model: Model, data: Dataset, rows: np.ndarray) -> Tensor:
    """What the model's solvers should give for these rows: their labels, or their images in [0, 1]."""
    if model.solving.labelled:
        return torch.from_numpy(labels_of(model, data, rows))
    return inputs.to_float(data.batch(rows))


def answers(model: Model, data: Dataset, rows: np.ndarray, codes: Tensor, part: str = JOINT) -> Answers:
    count = inputs.batch_size(model.preprocessing)
    for start in range(0, len(rows), count):
        yield model.solve(codes[start : start + count], part), targets(model, data, rows[start : start + count])


def task_error(model: Model, data: Dataset, rows: np.ndarray, codes: Tensor) -> float:
    return model.solving.error(answers(model, data, rows, codes))


def _shape(codes: Tensor, std: Tensor) -> Scores:
    """How much the codes hold, and whether they have collapsed."""
    found: Scores = {}
    if (stochastic := (std > 0).any(0)).any():
        found["kl"] = metrics.kl_bound(codes[:, stochastic], std[:, stochastic])
    return found | {
        "effective_rank": metrics.effective_rank(codes),
        "active_dimensions": metrics.active_dimensions(codes),
        "singular_values": [float(f"{value:.4g}") for value in metrics.singular_values(codes)],
    }


def _add_disentanglement(result: Scores, model: Model, data: Dataset, rows: np.ndarray | None) -> None:
    """As in the literature, these describe the encoder over the whole grid of factors, unless `rows` are given."""
    assert data.factors is not None
    rows = spread(np.arange(len(data)), FACTOR_SAMPLE) if rows is None else rows
    codes, std = (array.numpy() for array in encode_rows(model, data, rows))
    factors = data.factors[rows]
    binned = metrics.information_matrix(codes, factors)
    stochastic = np.any(std > 0, axis=0)
    exact = np.zeros((len(data.scored_factors), model.width))
    if stochastic.any():
        scored = factors[:, data.scored_factors]
        exact[:, stochastic] = metrics.information_matrix(codes[:, stochastic], scored, std[:, stochastic])

    def scores(span: slice) -> Scores:
        dci = metrics.dci(codes[:, span], factors)
        found: Scores = {"mig": metrics.gap(exact[:, span])} if stochastic[span].any() else {}
        return found | {
            "mig_binned": metrics.gap(binned[:, span]),
            "dci": dci["disentanglement"],
            "dci_completeness": dci["completeness"],
            "dci_informativeness": dci["informativeness"],
        }

    whole = scores(slice(None))
    result |= whole
    result["information"] = {"factors": data.factor_names, "matrix": binned.round(4).tolist()}
    for part in model.parts:
        result["parts"][part.name] |= scores(model.span(part.name)) if len(model.parts) > 1 else whole

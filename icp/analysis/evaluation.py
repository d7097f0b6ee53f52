"""Score a model on a data set: the contents of metrics.json."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import cast

import numpy as np
from torch import Tensor

from .. import metrics
from ..base.errors import UserError, caution
from ..data import Dataset
from ..metrics.arrays import TooFew
from ..metrics.figures import FIGURES, TOO_FEW, Scores
from ..model.core import Model
from .classifiers import balance
from .data_loading import open_data, rows_to_score, with_classes
from .disentangling import add_disentanglement, kept
from .mean_picture import mean_picture_error
from .passes import affordable, answers, encode_rows, familiarity, spread, task_error
from .plane import collapses
from .probing import MOST_ROWS, add_probes

SIDE_SAMPLE = 2_048  # training images behind the train–test gap
PROBE_ROWS = 20  # the fewest that the dependence probe takes

Doubts = dict[str, dict[str, None]]  # a metric -> the parts, in order, for which it had too few rows


def evaluate(model: Model, data: object = None, split: str | None = None) -> Scores:
    """Figures for the whole representation, and under `parts` for each part alone.

    `data` is a data set, anything that `icp.train` takes, or None for what the model's recipe downloads or draws.
    `split` is train, validation, test or all. It defaults to the test split, and to all of a plain folder of new
    pictures. Those that the model learned from, and near copies of them, count only if `split` is train or all.
    `cautions` names the figures that had too few images.
    """
    if not isinstance(model, Model):
        raise UserError(f"Give a model from icp.load or icp.train, not {model!r}.")
    classes = data
    if not isinstance(data, Dataset):
        source, data = data, open_data(model, data, labelled=model.classifies)
        classes = data if data.labels is not None else with_classes(model, source, data)
    if replace(data.preprocessing, faces=False) not in [
        replace(v, faces=False) for v in (model.preprocessing, model.view)
    ]:
        raise UserError(f"The model needs {model.preprocessing}, but the data has {data.preprocessing}. Pass its path.")
    return score(model, data, split, classes if isinstance(classes, Dataset) else None)


def score(
    model: Model, data: Dataset, split: str | None, classes: Dataset | None = None, thrifty: bool = False
) -> Scores:
    """`classes` is the same data with labels, for the probes. If `thrifty`, a short run goes without."""
    scored = rows_to_score(model, data, split)
    rows, split = scored.rows, scored.split
    if scored.caution and scored.seen != 0:
        caution(scored.caution)
    result: Scores = {"data": data.description, "split": split, "images": len(rows)}
    if scored.seen is not None:
        result["seen"] = scored.seen
    doubts: Doubts = {}
    codes, std = encode_rows(model, data, rows)
    with _noting(doubts, "the whole"):
        result |= model.solving.scores(answers(model, data, rows, codes), detailed=True) | _shape(codes, std)
    if model.draws:
        result["mean_picture_mse"] = mean_picture_error(model, data, rows)
    if model.calibration:
        result["familiar"] = float((familiarity(model, data, rows, codes) >= 0).double().mean())
    result["parts"] = {}
    for part in model.parts:
        with _noting(doubts, part.name):
            own = _part_scores(model, data, rows, codes, std, part.name) if len(model.parts) > 1 else None
        shared = cast(Scores, {key: result.get(key) for key in (*FIGURES, "singular_values") if key in result})
        result["parts"][part.name] = own or shared
    if found := [scores["dependence"] for scores in result["parts"].values() if "dependence" in scores]:
        result["dependence"] = float(np.mean(found))
    if "kept" in (first := result["parts"][model.parts[0].name]):
        result["kept"] = first["kept"]
    classes, fitted = classes or data, min(len(data.splits["train"]), MOST_ROWS)
    if classes.labels is not None and not (thrifty and affordable(model, fitted) < fitted):
        is_whole = classes is data and split != "all" and len(rows) == len(data.splits[split])
        add_probes(result, model, classes, split, codes if is_whole else None)
    if data.factors is not None:
        with _noting(doubts, "the whole"):
            add_disentanglement(result, model, data, rows if split == "validation" else None, thrifty)
    if split == "test" and data.fingerprint == model.info["data"]["fingerprint"]:
        learned = spread(data.splits["train"], affordable(model, SIDE_SAMPLE))
        error = task_error(model, data, rows, codes)
        result["gap"] = error - task_error(model, data, learned, encode_rows(model, data, learned)[0])
    result["plane"] = model.info["run"]["history"]
    listed = "; ".join(f"{metric} of {' and '.join(whose)}" for metric, whose in doubts.items())
    result["cautions"] = [f"{TOO_FEW} {listed}."] if doubts else []
    if scored.caution:
        result["cautions"].append(scored.caution)
    if "confusion" in result:
        result["recall"] = balance.recall(result["confusion"], model.labels)
        if uneven := balance.caution(result["recall"]):
            result["cautions"].append(uneven)
    for name, how in collapses(model, codes, std).items() if len(rows) >= PROBE_ROWS else ():
        result["cautions"].append(f"{name} shows {how}.")
    return result


@contextmanager
def _noting(doubts: Doubts, whose: str) -> Iterator[None]:
    """Gather the metrics' warnings of too few rows, so that they become one sentence that stays with the figures."""
    with warnings.catch_warnings(record=True, action="always", category=TooFew) as caught:
        yield
    for each in caught:
        if isinstance(each.message, TooFew):
            doubts.setdefault(each.message.metric, {})[whose] = None
        else:
            warnings.warn(each.message, stacklevel=2)


def _part_scores(model: Model, data: Dataset, rows: np.ndarray, codes: Tensor, std: Tensor, part: str) -> Scores:
    span, scores = model.span(part), model.solving.scores(answers(model, data, rows, codes, part))
    if len(rows) >= PROBE_ROWS:
        scores["dependence"] = metrics.dependence(np.delete(codes.numpy(), span, axis=1), codes[:, span])
        if model.draws and data.factors is not None:
            scores["kept"] = kept(model, codes, part)
    return scores | _shape(codes[:, span], std[:, span])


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

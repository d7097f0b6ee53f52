"""Teaching a finished classifier the chance of "none of these" from pictures of other things.

This is outlier exposure (Hendrycks et al., 2019), except that only a logistic regression learns from the outliers. The
classifier stays as it is, and so does its accuracy.
"""

import os
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from .. import data as sources
from ..analysis.classifiers.balance import in_turn
from ..analysis.classifiers.calibrating import FEWEST, PASSING
from ..analysis.data_loading import open_data
from ..analysis.passes import encode_rows, traits_of
from ..base.devices import Device, choose
from ..base.errors import UserError, check_number
from ..data import Dataset
from ..data.progress import notify
from ..model.core import Model
from ..model.loading import load

FOLDS = 5
SURE = 0.9
LEAST_AUC = 0.7  # the area under the ROC curve, which is 0.5 if the outliers are like its own pictures
OTHER_THINGS = "Give pictures of other things as --outliers."
# Chosen on CIFAR-100's odd classes, by leaving out a quarter of those classes at a time.
SOFTNESS = 2.5  # the inverse weight of the regression's penalty
TRAITS = 0.03  # the spread of each trait, beside 1 for the cosine and the logit, so that those two count first


def add_outliers(
    model: Model | str | os.PathLike[str],
    out: str | os.PathLike[str],
    outliers: object,
    data: object = None,
    *,
    photo_detail: bool = False,
    count: int = 10_000,
    device: Device | None = None,
) -> Model:
    """Give a classifier a chance of none of its classes, and write it to the new folder `out`.

    `outliers` are pictures of other things, whose test split is only scored. `data` is what the model learned from, of
    which it fits `count` pictures at most, and scores as many. With `photo_detail`, a frozen trunk that learned from
    tiny pictures also looks at a large one's detail.
    """
    result, folder = deepcopy(model) if isinstance(model, Model) else load(model), Path(out).expanduser()
    check_number("--count", count, FEWEST, whole=True)
    if not (result.calibration and result.metrics):
        raise UserError("Outliers are for a classifier from a finished `icp train`, with its calibration.")
    if photo_detail and not (result.trunk and result.preprocessing.size < result.trunk.side):
        raise UserError("--photo-detail is for a frozen trunk that learned from pictures under 128 px. Leave it out.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} already exists and is not empty. Choose another folder.")
    own = data if isinstance(data, Dataset) else open_data(result, data, labelled=True)
    others = (
        outliers if isinstance(outliers, Dataset) else sources.load_as("folder", outliers, result.view, False, False)
    )
    if own.fingerprint != result.info["data"]["fingerprint"]:
        raise UserError("This is not the data that the model learned from. Give that with --data.")
    shown, scored = _outlier_rows(others, own)
    held_out = own.splits["validation"]
    if min(len(shown), len(held_out)) < FEWEST:
        raise UserError(
            f"This needs at least {FEWEST} outliers to learn from and {FEWEST} validation images, and has "
            f"{len(shown)} and {len(held_out)}. Add more pictures."
        )
    held_out = _some(own, held_out, count)
    rows = np.concatenate([held_out, _some(own, own.splits["train"], count - len(held_out))])
    result.to(choose(device))
    evidence = [result.calibration.evidence(*_seen(result, *each)) for each in ((own, rows), (others, shown))]
    result.calibration = replace(result.calibration, exposure=regression(evidence[0], evidence[1], len(held_out)))
    _score(result, own, others, scored, count)
    result.info["run"]["outliers"] = (
        f"It then learned the chance of none of its classes from {len(rows):,} of its own pictures and "
        f"{len(shown):,} others ({others.description}). That changed none of its weights."
    )
    if others.terms not in result.info["data"]["terms"]:
        result.info["data"]["terms"] += f" The terms of its outliers apply too: {others.terms}"
    if photo_detail and result.trunk:
        trunk = replace(result.trunk, coarse=result.preprocessing.size)
        result.architecture = replace(result.architecture, trunk=trunk)
    result.cpu().save(folder)
    return load(folder)


def _outlier_rows(others: Dataset, own: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """The rows to learn from and the rows to score. A picture that is also among the model's `own` is no outlier."""
    shown, scored = np.concatenate([others.splits["train"], others.splits["validation"]]), others.splits["test"]
    if others.keys is None or own.keys is None:
        return shown, scored
    is_own = np.isin(others.keys, own.keys)
    if is_own.mean() > 0.5:
        raise UserError(
            f"{is_own.sum():,} of the {len(others):,} outliers are the model's own pictures. {OTHER_THINGS}"
        )
    if is_own.any():
        notify(f"Left out {is_own.sum():,} of the outliers, which are the model's own pictures.")
    return shown[~is_own[shown]], scored[~is_own[scored]]


def regression(own: Tensor, others: Tensor, held_out: int) -> Tensor:
    """The weights and bias that turn rows of evidence into the log-odds of an outlier.

    Its bias lets 95% of the first `held_out` rows of `own` pass, each as scored by a fit that did not see it. It
    refuses outliers that it cannot tell from `own`, since every picture would then get about even odds.
    """
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import roc_auc_score
    from sklearn.model_selection import StratifiedKFold, cross_val_predict

    rows, is_other = torch.cat([own, others]).double(), np.arange(len(own) + len(others)) >= len(own)
    centred = rows - rows.mean(0)
    spreads = torch.cat([centred[:, :2].std(0), (centred[:, 2:].std() / TRAITS).expand(rows.shape[1] - 2)]) + 1e-9
    scaled, fit = (centred / spreads).numpy(), LogisticRegression(C=SOFTNESS, max_iter=500)
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=0)
    unseen = cross_val_predict(fit, scaled, is_other, cv=folds, method="decision_function")
    if roc_auc_score(is_other, unseen) < LEAST_AUC:
        raise UserError(f"The model cannot tell these outliers from pictures of its own classes. {OTHER_THINGS}")
    weights = torch.from_numpy(fit.fit(scaled, is_other).coef_[0]) / spreads
    bias = fit.intercept_[0] - np.quantile(unseen[:held_out], PASSING, method="higher") - weights @ rows.mean(0)
    return torch.cat([weights, bias[None]]).float()


def _some(data: Dataset, rows: np.ndarray, count: int) -> np.ndarray:
    """At most `count`, drawn evenly from the classes."""
    assert data.labels is not None
    rows = np.random.default_rng(0).permutation(rows)
    return np.sort(in_turn(rows, data.labels[rows])[:count])


def _seen(model: Model, data: Dataset, rows: np.ndarray) -> tuple[Tensor, Tensor]:
    """These rows' traits and logits."""
    codes = encode_rows(model, data, rows)[0]
    return traits_of(model, data, rows, codes), model.solve(codes)


def _score(model: Model, own: Dataset, others: Dataset, scored: np.ndarray, count: int) -> None:
    """Both kinds of mistake. The model's other figures still hold."""
    assert model.calibration
    rows = _some(own, own.splits[model.metrics["split"]], count)
    familiar = model.calibration.strangeness(*_seen(model, own, rows)) <= 0
    traits, logits = _seen(model, others, scored)
    odd = model.calibration.strangeness(traits, logits)
    best = logits.softmax(1).amax(1) * (1 - model.calibration.chance_of_none(odd))
    model.metrics |= {
        "familiar": float(familiar.double().mean()),
        "rescored": len(rows),
        "outliers": len(odd),
        "outliers_familiar": float((odd <= 0).double().mean()),
        "outliers_sure": float((best >= SURE).double().mean()),
    }

"""One point of a run's history: its validation error, and where each part stands in the information plane."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from .. import metrics
from ..data import Dataset
from ..evaluation import encode_rows, labels_of, task_error
from ..inputs import to_float
from ..model import Model
from ..objective.critics import pool

PLANE_ROWS = 512
FEWEST_ROWS = 20
TEMPERATURES = 2.0 ** np.arange(-7, 8)


def checkpoint(model: Model, data: Dataset, rows: np.ndarray, step: int) -> dict[str, Any] | None:
    """None if the model's output is not finite.

    For each part, `input` bounds I(x; part): from above by KL if the part is stochastic, and otherwise from below by
    a fresh probe. `target` bounds I(part; t) from below, through the part's solver, and cannot pass `ceiling`.
    """
    mean, std = encode_rows(model, data, rows)
    if not (mean.isfinite().all() and std.isfinite().all() and model.solve(mean[:PLANE_ROWS]).isfinite().all()):
        return None
    point: dict[str, Any] = {"step": step, "error": task_error(model, data, rows, mean), "parts": {}}
    if len(rows) < FEWEST_ROWS:
        return point
    images = to_float(data.batch(rows[:PLANE_ROWS]))
    # The bounds are about the random variable, so a stochastic part is sampled.
    codes = mean + std * torch.randn(mean.shape, generator=torch.Generator().manual_seed(0))
    for part in model.parts:
        span = model.span(part.name)
        if part.stochastic:
            bound, side = metrics.kl_bound(mean[:, span], std[:, span].clamp(min=1e-30)), "upper"
        else:
            bound, side = metrics.probe_bound(pool(images).cpu(), codes[:PLANE_ROWS, span]), "lower"
        if model.task == "classify":
            labels = labels_of(model, data, rows)
            target = metrics.label_bound(_alone(model, codes, part.name).log_softmax(1), labels)
            shares = np.unique(labels, return_counts=True)[1] / len(labels)
            point["ceiling"] = float(-(shares * np.log(shares)).sum())
        else:
            target = _image_bound(model, _alone(model, codes[:PLANE_ROWS], part.name), images)
            point["ceiling"] = math.log(len(images) - len(images) // 2)
        point["parts"][part.name] = {"input": round(bound, 4), "input_bound": side, "target": round(target, 4)}
    return point


def _alone(model: Model, codes: Tensor, part: str) -> Tensor:
    """The answer from one part. In mid-run a model has not measured its means, so the batch's stand in."""
    if model.architecture.competition:
        return model.solve(codes, part)
    span = model.span(part)
    return model.solve(codes.mean(0).repeat(len(codes), 1).slice_scatter(codes[:, span], 1, span.start, span.stop))


def _image_bound(model: Model, output: Tensor, images: Tensor) -> float:
    """InfoNCE with the decoder's log-likelihood as its critic. One half of the images chooses the temperature."""
    output, images = output.to(images.device).flatten(1), images.flatten(1)
    if model.architecture.likelihood == "bernoulli":
        scores = output @ images.T - F.softplus(output).sum(1, keepdim=True)
    else:
        scores = -torch.cdist(output, images).square()
    half, scores = len(scores) // 2, scores.cpu()
    best = max(TEMPERATURES, key=lambda temperature: metrics.infonce_bound(scores[:half, :half] / temperature))
    return metrics.infonce_bound(scores[half:, half:] / best)

"""One point of a run's history: its validation error, and where each part stands in the information plane."""

from typing import Literal

import numpy as np
import torch
from torch import Tensor

from .. import metrics
from ..data import Dataset
from ..metrics.collapse import collapse
from ..metrics.figures import Check
from ..model.core import Model
from ..objective.parts import JOINT
from ..objective.terms.infomax import pool
from .passes import encode_rows, inputs_of, targets, task_error

PLANE_ROWS = 512
FEWEST_ROWS = 20


def checkpoint(model: Model, data: Dataset, rows: np.ndarray, step: int) -> Check | None:
    """None if the model's output is not finite.

    For each part, `input` bounds I(x; part): from above by KL if the part is stochastic, and otherwise from below by
    a fresh probe. `target` bounds I(part; t) from below, through the part's solver, and cannot pass `ceiling`.
    """
    mean, std = encode_rows(model, data, rows)
    if not (mean.isfinite().all() and std.isfinite().all() and model.solve(mean[:PLANE_ROWS]).isfinite().all()):
        return None
    point: Check = {"step": step, "error": task_error(model, data, rows, mean), "parts": {}}
    if len(rows) < FEWEST_ROWS:
        return point
    images = inputs_of(model, data, rows[:PLANE_ROWS])
    if found := collapses(model, mean, std):
        point["collapse"] = found
    # The bounds are about the random variable, so a stochastic part is sampled.
    codes = mean + std * torch.randn(mean.shape, generator=torch.Generator().manual_seed(0))
    for part in model.parts:
        span = model.span(part.name)
        truth = targets(model, data, rows, part.name if model.architecture.competition else JOINT)
        target, point["ceiling"] = model.solving.bound([(_alone(model, codes, part.name), truth)])
        if model.draws and model.architecture.competition:  # a part's own decoder may miss what the joint one reads
            target = max(target, model.solving.bound([(_jointly(model, codes, part.name), truth)])[0])
        side: Literal["upper", "lower"]
        if part.stochastic:
            bound, side = metrics.kl_bound(mean[:, span], std[:, span].clamp(min=1e-30)), "upper"
        else:
            bound, side = metrics.probe_bound(pool(images).cpu(), codes[:PLANE_ROWS, span]), "lower"
            bound = max(bound, target) if model.draws else bound  # t is then x, of which the probe sees no detail
        point["parts"][part.name] = {"input": round(bound, 4), "input_bound": side, "target": round(target, 4)}
    return point


def collapses(model: Model, mean: Tensor, std: Tensor) -> dict[str, str]:
    """For each part whose N×width codes have collapsed, how."""
    spans = {part.name: model.span(part.name) for part in model.parts if model.solving.may_collapse}
    return {name: found for name, span in spans.items() if (found := collapse(mean[:, span], std[:, span]))}


def _alone(model: Model, codes: Tensor, part: str) -> Tensor:
    """The answer from one part."""
    return model.solve(codes, part) if model.architecture.competition else _jointly(model, codes, part)


def _jointly(model: Model, codes: Tensor, part: str) -> Tensor:
    """The joint solver's. In mid-run a model has not measured the other parts' means, so the batch's stand in."""
    span = model.span(part)
    return model.solve(codes.mean(0).repeat(len(codes), 1).slice_scatter(codes[:, span], 1, span.start, span.stop))

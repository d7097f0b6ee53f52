"""The last stage of ICP-debiased: z is compressed onto the easy cue, and y learns where z is wrong.

`analysis.classifiers.shortcuts` has the method. If it finds a shortcut, both heads become linear, and the joint
classifier listens to y alone. Otherwise the model stays the ICP model that it was.
"""

from pathlib import Path
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from ..analysis.classifiers.shortcuts import DECAY, Linear, find_shortcut
from ..analysis.passes import inputs_of, spread
from ..base.files import write_bytes
from ..data import Dataset
from ..data.progress import notify
from ..model.core import Model
from ..networks.frozen import Frozen
from ..publishing.plots import png
from ..publishing.shortcut_sheet import shortcut_sheet

SHEET = "shortcut.png"
MOST_ROWS = 20_000
LOGITS = 8.0  # times a regression's scores, which lie near 0 and 1. Calibration does the rest
LOG_VARIANCE = -4.0  # of the dimensions that z uses. The others are the prior's noise
NONE_FOUND = "z found no shortcut that y could learn to do without, so this is the plain ICP model."


def debias(model: Model, data: Dataset, labels: np.ndarray, decay: float = DECAY) -> None:
    """Change `model`, and record what was found. `labels` has every row, with −1 for those not to be used."""
    assert isinstance(model.encoder, Frozen)
    rows = spread(np.flatnonzero(labels >= 0), MOST_ROWS)
    features = inputs_of(model, data, rows).cpu()
    answers = model.solve(model.read([features])[0], "z").argmax(1)
    found = find_shortcut(features, torch.from_numpy(labels[rows]), answers, len(model.labels), decay)
    if not found:
        model.info["run"]["shortcut"] = NONE_FOUND
        return

    z, y = model.parts
    z_head, y_head = model.encoder.heads
    joint, z_solver, y_solver = cast(list[nn.Linear], model.solvers)
    robust = Linear(LOGITS * found.robust.weights, LOGITS * found.robust.bias)
    z_axes, y_axes = _axes(found.easy, z.width), _axes(robust, y.width, features)
    with torch.no_grad():
        _project(z_head, z_axes)
        cast(list[nn.Linear], z_head)[-1].bias[z.width :] = LOG_VARIANCE * z_axes.any(0)
        _project(y_head, y_axes)
        _read(z_solver, found.easy, z_axes)
        _read(y_solver, robust, y_axes)
        _read(joint, robust, torch.cat([torch.zeros_like(z_axes), y_axes], 1))
    model.info["run"]["shortcut"] = (
        f"z found a shortcut, which {found.wrong:,} of {len(rows):,} training pictures go against. Of those in the "
        f"worst class, each left out of the fit, a plain classifier gets {found.before:.0%} right, and y gets "
        f"{found.after:.0%}. The model answers by y, so it may score below its baseline on test pictures that share "
        "the shortcut."
    )


def show_shortcut(model: Model, data: Dataset, folder: Path) -> None:
    """Write the sheet of what z leaned on, if it found a shortcut."""
    found = model.info["run"].get("shortcut", NONE_FOUND) != NONE_FOUND
    if found and (sheet := shortcut_sheet(model, data)):
        write_bytes(folder / SHEET, png(sheet))
        notify(f"{folder / SHEET} shows what z leaned on: pictures that it gets wrong and y gets right.")


def _axes(classifier: Linear, width: int, features: Tensor | None = None) -> Tensor:
    """F×width orthonormal directions that span the classifier's. The rest are 0, or the main axes of `features`."""
    weights = classifier.weights - classifier.weights.mean(1, keepdim=True)
    axes = torch.linalg.svd(weights, full_matrices=False).U[:, : min(width, weights.shape[1] - 1)]
    if features is not None:
        main = torch.linalg.eigh(features.T @ features).eigenvectors.flip(1)
        axes = torch.linalg.qr(torch.cat([axes, main], 1)).Q[:, :width]
    return nn.functional.pad(axes, (0, width - axes.shape[1]))


def _project(head: nn.Module, axes: Tensor) -> None:
    """Make a head give the features' places along `axes`, exactly, since GELU(x) − GELU(−x) is x."""
    first, _, last = cast(list[nn.Linear], head)
    width = axes.shape[1]
    for parameter in head.parameters():
        parameter.zero_()
    first.weight[: 2 * width] = torch.cat([axes.T, -axes.T])
    last.weight[:width, : 2 * width] = torch.cat([torch.eye(width), -torch.eye(width)], 1)


def _read(solver: nn.Linear, classifier: Linear, axes: Tensor) -> None:
    solver.weight.copy_(classifier.weights.T @ axes)
    solver.bias.copy_(classifier.bias)

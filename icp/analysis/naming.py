"""Measure each dimension's range, visible effect and meaning. The paper picks meaningful dimensions by eye."""

import numpy as np
import torch
from torch import Tensor

from .. import metrics
from ..base.errors import caution
from ..data import Dataset
from ..model.core import Model
from ..model.latents import Dimension, Direction, Latents
from .passes import affordable, encode_rows, spread

NAME_STRENGTH = 0.1  # a name must explain this share of the factor's entropy
VISIBLE_SHARE = 0.05  # a dimension is dead below this share of the strongest one's effect
DIRECTION_AUC = 0.75
DIRECTION_EFFECT = 0.005
DIRECTION_EXAMPLES = 10
# CelebA attributes that describe what is in the picture, not what a labeller thought of the person.
DIRECTIONS = (
    *("Smiling", "Eyeglasses", "Blond_Hair", "Bangs", "Goatee", "Black_Hair", "Gray_Hair", "Bald", "Mustache"),
    *("Mouth_Slightly_Open", "Wearing_Hat", "Heavy_Makeup", "Pale_Skin"),
)
# Held fixed when fitting, or a goatee would mostly be the step from women to men.
CONFOUNDS = ("Male", "Young")


def measure(model: Model, data: Dataset, thorough: bool = True, detailed_examples: bool = False) -> Latents:
    """From training images; the examples are held-out ones. Not `thorough` is for saves in mid-run: no names."""
    most = 10_000 if model.draws or data.factors is not None else 1_024  # a classifier needs only means and ranges
    rows = spread(data.splits["train"], affordable(model, most) if thorough else 256)
    codes, std = encode_rows(model, data, rows)
    held_out = data.splits["validation"] if len(data.splits["validation"]) else rows
    examples = encode_rows(model, data, np.random.default_rng(0).permutation(held_out)[:12])[0]
    plain = examples.clone()
    plain[:, model.detail] = 0
    examples = examples if detailed_examples else plain
    # Each base is decoded twice for every dimension.
    bases = plain[: max(2, min(8, affordable(model, 10**6) // (4 * model.detail.start))) if thorough else 1]

    draws = codes + std * torch.randn(codes.shape, generator=torch.Generator().manual_seed(0))
    mean, sigma = codes.mean(0), (codes.var(0, correction=0) + std.square().mean(0)).sqrt()
    low, high = np.quantile(draws.numpy(), [0.001, 0.999], axis=0)
    effects = [_dimension_effect(model, bases, j, float(mean[j]), float(sigma[j])) for j in range(model.detail.start)]
    effects += [0.0] * (model.width - model.detail.start)  # each moves a few pixels, and is not measured
    coarse = codes[:, : model.detail.start].numpy()
    names = _names(coarse, data, rows) if thorough else {}
    strongest = max(effects)
    dimensions = []
    for part in model.parts:
        start = model.span(part.name).start
        for j in range(start, start + part.width):
            figures = _rounded([mean[j], sigma[j], low[j], high[j], effects[j]])
            visible = effects[j] > VISIBLE_SHARE * strongest
            label = f"{part.name}{j - start}"
            dimensions.append(Dimension(j, part.name, label, *figures, visible, *names.get(j, (None, 0.0))))  # type: ignore[call-arg, arg-type]
    directions = _directions(model, bases, coarse, data, rows) if thorough else []
    return Latents(dimensions, directions, [_rounded(code) for code in examples.tolist() if model.draws])


def _rounded(values: list) -> list[float]:
    return [float(f"{float(value):.5g}") for value in values]


def _effect(model: Model, first: Tensor, second: Tensor) -> float:
    return float((model.decode(first) - model.decode(second)).abs().mean())


def _dimension_effect(model: Model, bases: Tensor, index: int, mean: float, std: float) -> float:
    if not model.draws:
        return 0.0
    column = torch.tensor([index])
    return _effect(model, bases.index_fill(1, column, mean - 3 * std), bases.index_fill(1, column, mean + 3 * std))


def _readable(attribute: str) -> str:
    return attribute.replace("_", " ").lower()


def _names(codes: np.ndarray, data: Dataset, rows: np.ndarray) -> dict[int, tuple[str | None, float]]:
    if not (labelled := [each for each in (data.factors, data.attributes) if each is not None]):
        return {}
    known = np.concatenate(labelled, 1)
    varied = np.flatnonzero((known[rows] != known[rows[0]]).any(0))
    if not len(varied):
        return {}
    values = known[rows][:, varied].astype(np.int64)
    # A histogram finds some information even in noise; shuffled values measure how much.
    chance = metrics.unchecked_matrix(codes, np.random.default_rng(0).permutation(values)).max(1, keepdims=True)
    strength = (metrics.unchecked_matrix(codes, values) - chance).clip(min=0)
    names = [_readable((data.factor_names + data.attribute_names)[column]) for column in varied]
    return {
        j: (names[best] if strength[best, j] >= NAME_STRENGTH else None, round(float(strength[best, j]), 3))
        for j, best in enumerate(strength.argmax(0))
    }


def _directions(model: Model, bases: Tensor, codes: np.ndarray, data: Dataset, rows: np.ndarray) -> list[Direction]:
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.model_selection import cross_val_score

    if data.attributes is None or not model.draws:
        return []
    columns = dict(zip(data.attribute_names, data.attributes[rows].T, strict=True))
    controls = [np.ones(len(rows)), *(columns[name] for name in CONFOUNDS if name in columns)]
    taught = model.variant.learned_directions(model.architecture, model.solvers)
    found = []
    for name in DIRECTIONS if data.preprocessing.faces else data.attribute_names:
        has = columns.get(name)
        if has is None or (name not in taught and min(has.sum(), (~has).sum()) < DIRECTION_EXAMPLES):
            continue
        fitted = np.linalg.lstsq(np.stack([has, *controls], 1), codes, rcond=None)[0][0]
        step = torch.zeros(model.width)
        step[: codes.shape[1]] = taught[name].detach() if name in taught else torch.tensor(fitted)
        probe = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.01)
        strength = cross_val_score(probe, codes, has, cv=2, scoring="roc_auc").mean()
        effect = _effect(model, bases - step, bases + step)
        if name in taught or (strength >= DIRECTION_AUC and effect >= DIRECTION_EFFECT):
            figures = _rounded([np.nan_to_num(strength, nan=0.5), effect])
            found.append(Direction(_readable(name), _rounded(step.tolist()), figures[0], figures[1], name in taught))
    if not data.preprocessing.faces and (left := set(map(_readable, columns)) - {each.name for each in found}):
        caution(
            f"There is no slider for {', '.join(sorted(left))}. One needs {DIRECTION_EXAMPLES} training images with "
            "the attribute and as many without, and codes that show it, which longer training may bring."
        )
    return found

"""Measuring a model's latents: each dimension's range and effect, the directions of attributes, and examples."""

import numpy as np
import torch
from torch import Tensor

from ..data import Dataset
from ..data.attributes import attribute_table
from ..model.core import Model
from ..model.latents import Dimension, Direction, Latents
from ..prior.labels import MOST_ATTRIBUTES, centred, own_effects, tied
from .cost import fewest_measured
from .naming import Name, names_of
from .passes import affordable, encode_rows, spread

VISIBLE_SHARE = 0.05  # a dimension is dead below this share of the strongest one's effect
DIRECTION_AUC = 0.75
DIRECTION_EFFECT = 0.005
DIRECTION_EXAMPLES = 10


def measure(
    model: Model, data: Dataset, thorough: bool = True, detailed_examples: bool = False, bf16: bool = False
) -> Latents:
    """From training images; the examples are held-out ones. Not `thorough` is for saves in mid-run: no names."""
    most = most_rows(model, data)
    rows = spread(data.splits["train"], affordable(model, most) if thorough else fewest_measured(model) // 4)
    codes, std = encode_rows(model, data, rows, bf16)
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
    names = dict(enumerate(names_of(coarse, data, rows))) if thorough else {}
    strongest = max(effects)
    dimensions = []
    for part in model.parts:
        start = model.span(part.name).start
        for j in range(start, start + part.width):
            figures = _rounded([mean[j], sigma[j], low[j], high[j], effects[j]])
            visible = effects[j] > VISIBLE_SHARE * strongest
            label = f"{part.name}{j - start}"
            dimensions.append(Dimension(j, part.name, label, *figures, visible, *names.get(j, Name())))  # type: ignore[call-arg, arg-type]
    directions = _directions(model, bases, coarse, data, rows) if thorough else []
    return Latents(dimensions, directions, [_rounded(code) for code in examples.tolist() if model.draws])


def most_rows(model: Model, data: Dataset) -> int:
    return 10_000 if model.draws or data.factors is not None else 1_024  # a classifier needs only means and ranges


def _rounded(values: list) -> list[float]:
    return [float(f"{float(value):.5g}") for value in values]


def _effect(model: Model, first: Tensor, second: Tensor) -> float:
    return float((model.decode(first) - model.decode(second)).abs().mean())


def _dimension_effect(model: Model, bases: Tensor, index: int, mean: float, std: float) -> float:
    if not model.draws:
        return 0.0
    column = torch.tensor([index])
    return _effect(model, bases.index_fill(1, column, mean - 3 * std), bases.index_fill(1, column, mean + 3 * std))


def _directions(model: Model, bases: Tensor, codes: np.ndarray, data: Dataset, rows: np.ndarray) -> list[Direction]:
    """Each is fitted with the other labels held fixed, or a goatee would mostly be the step from women to men."""
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.model_selection import cross_val_score

    if not model.draws or not (table := attribute_table(data)).names or len(table.names) > MOST_ATTRIBUTES:
        return []
    labels = torch.tensor(table.values[rows])
    fitted = 2 * own_effects(labels, centred(labels).T @ torch.tensor(codes), tied(labels))  # from −1 to +1
    found = []
    for name, editable, column, vector in zip(table.names, table.editable, labels.T.numpy(), fitted, strict=True):
        if not (editable and min((column > 0).sum(), (column < 0).sum()) >= DIRECTION_EXAMPLES):
            continue
        step = torch.zeros(model.width)
        step[: codes.shape[1]] = vector
        probe, known = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.01), column != 0
        strength = cross_val_score(probe, codes[known], column[known], cv=2, scoring="roc_auc").mean()
        effect = _effect(model, bases - step, bases + step)
        if strength >= DIRECTION_AUC and effect >= DIRECTION_EFFECT:
            figures = _rounded([np.nan_to_num(strength, nan=0.5), effect])
            found.append(Direction(name, _rounded(step.tolist()), figures[0], figures[1]))
    return found

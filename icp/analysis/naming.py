"""Which factor or attribute a dimension stands for, if any. The paper picks meaningful dimensions by eye."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from .. import metrics
from ..base.framing import FACE, Oval
from ..base.inputs import to_float
from ..data import Dataset

STRONG = 0.2  # a name must explain this share of its factor's entropy
SIDE = 32
CHEEKS = Oval(FACE.across, FACE.down, 0.15, 0.08)  # with the nose between them


class Name(NamedTuple):
    """`strength` is the most that the dimension tells of any factor. `sign` is −1 if more of its name lies lower."""

    name: str | None = None
    strength: float = 0.0
    sign: int = 1


def readable(attribute: str) -> str:
    return attribute.replace("_", " ").lower()


def names_of(codes: np.ndarray, data: Dataset, rows: np.ndarray) -> list[Name]:
    """For each column of the rows' N×D codes. A name goes to one dimension at most: the one that tells it best."""
    columns = [column for each in (data.factors, data.attributes) if each is not None for column in each[rows].T]
    known = dict(zip(map(readable, data.factor_names + data.attribute_names), columns, strict=True))
    if data.preprocessing.faces and data.preprocessing.channels == 3:
        known = _sided(data, rows) | known
    known = {name: column.astype(np.int64) for name, column in known.items() if (column != column[0]).any()}
    if not known:
        return [Name()] * codes.shape[1]
    values = np.stack(list(known.values()), 1)
    # A histogram finds some information even in noise; shuffled values measure how much.
    chance = metrics.unchecked_matrix(codes, np.random.default_rng(0).permutation(values)).max(1, keepdims=True)
    strength = (metrics.unchecked_matrix(codes, values) - chance).clip(min=0)
    found = [Name(strength=round(float(each), 3)) for each in strength.max(0)]
    for factor, name in enumerate(known):
        told = strength[factor] * (strength.argmax(0) == factor)
        if told[best := int(told.argmax())] >= STRONG:
            rising = np.cov(codes[:, best], values[:, factor])[0, 1] >= 0
            found[best] = found[best]._replace(name=name, sign=1 if rising else -1)
    return found


def _sided(data: Dataset, rows: np.ndarray) -> dict[str, np.ndarray]:
    """Two things that have no labels, but flip their sign in a mirror. Each is cut into left, middle and right."""
    chunks = (to_float(data.batch(chunk)).cpu() for chunk in np.array_split(rows, 1 + len(rows) // 256))
    measures = torch.cat([turn_and_light(F.adaptive_avg_pool2d(chunk, SIDE)) for chunk in chunks]).numpy()
    thirds = [np.digitize(column, np.quantile(column, [1 / 3, 2 / 3])) for column in measures.T]
    return dict(zip(("head turn", "light direction"), thirds, strict=True))


def turn_and_light(faces: Tensor) -> Tensor:
    """N×3×S×S aligned faces -> N×2: how far each looks to the picture's right, and how far it is lit from there.

    Alignment keeps the eyes in the middle, so the rest of a turned face lies on the side that it turns away from.
    """
    side = faces.shape[-1]
    across, middle = torch.linspace(-1, 1, side), CHEEKS.mask(side)
    brightness = faces.sum(1, keepdim=True) + 0.1
    hues = faces / brightness
    skin = (hues * middle).sum((2, 3), keepdim=True) / middle.sum()
    like_skin = (-(hues - skin).square().sum(1) / 0.05**2).exp() * brightness[:, 0]
    weights = like_skin * FACE._replace(half_width=0.36, half_height=0.16).mask(side), brightness[:, 0] * middle
    turn, light = ((each * across).sum((1, 2)) / (each.sum((1, 2)) + 1e-6) for each in weights)
    return torch.stack([-turn, light], 1)

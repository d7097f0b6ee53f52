"""Judging a representation by its classes: probes that are fitted on the training split, and never scored on it."""

import numpy as np
from torch import Tensor

from ..base.errors import caution
from ..data import Dataset
from ..metrics.figures import Scores
from ..metrics.separability import knn, linear_probe
from ..model.core import Model
from .passes import encode_rows, split_rows, spread

MOST_ROWS = 10_000


def add_probes(result: Scores, model: Model, data: Dataset, split: str, codes: Tensor | None) -> None:
    """Add `linear_probe` and `knn` to the whole and to each part, from `split`'s held-out rows or their `codes`."""
    assert data.labels is not None
    known = spread(data.splits["train"], MOST_ROWS)
    rows = np.setdiff1d(split_rows(data, "all") if split == "all" else data.splits[split], data.splits["train"])
    if not len(rows) or len(set(data.labels[known])) < 2:
        if len(data.label_names) > 1 and split != "train":
            caution("There is no linear probe or k-NN: they need training images of two classes, and held-out ones.")
        return
    fitted = encode_rows(model, data, known)[0].numpy()
    scored = (encode_rows(model, data, rows)[0] if codes is None else codes).numpy()

    def scores(span: slice) -> Scores:
        assert data.labels is not None
        given = fitted[:, span], data.labels[known], scored[:, span], data.labels[rows]
        return {"linear_probe": linear_probe(*given), "knn": knn(*given)}

    whole = scores(slice(None))
    result |= whole
    result["probed"] = len(rows)
    for part in model.parts:
        result["parts"][part.name] |= scores(model.span(part.name)) if len(model.parts) > 1 else whole

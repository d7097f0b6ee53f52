"""How a model's dimensions line up with the data's known factors, and whether its parts can be mixed."""

import numpy as np
from torch import Tensor

from .. import metrics
from ..base.errors import caution
from ..data import Dataset
from ..metrics.arrays import factor_classes
from ..metrics.figures import Scores
from ..metrics.information import unchecked_matrix
from ..metrics.predictability import modularity_of
from ..model.core import Model
from .passes import affordable, encode_rows, spread

FACTOR_SAMPLE = 131_072  # all of 3D Faces, and enough of dSprites for MIG to three decimals or so
SHORT_SAMPLE = 20_000  # enough for two decimals, for the end of a short run
FEWEST_ROWS = 20
MIXED = 1_024  # pictures


def add_disentanglement(result: Scores, model: Model, data: Dataset, rows: np.ndarray | None, thrifty: bool) -> None:
    """As in the literature, these describe the encoder over the whole grid of factors, unless `rows` are given."""
    assert data.factors is not None
    most = max(SHORT_SAMPLE, affordable(model, FACTOR_SAMPLE)) if thrifty else FACTOR_SAMPLE
    rows = spread(np.arange(len(data)), most) if rows is None else rows
    factors = data.factors[rows]
    if not _enough(factors):
        caution(f"{len(rows):,} examples are too few for MIG and DCI, which are left out. Score more examples.")
        return
    codes, std = _coarse(model, data, rows)
    binned, stochastic = metrics.information_matrix(codes, factors), np.any(std > 0, axis=0)
    exact = _exact(codes, std, factors[:, data.scored_factors])
    classes = factor_classes(factors)

    def scores(span: slice) -> Scores:
        dci = metrics.dci(codes[:, span], factors)
        found: Scores = {"mig": metrics.gap(exact[:, span])} if stochastic[span].any() else {}
        if factors.shape[1] > 1:
            found["modularity"] = modularity_of(binned[:, span], classes)
            found["factor_vae_score"] = metrics.factor_vae_score(codes[:, span], factors)
            found["beta_vae_score"] = metrics.beta_vae_score(codes[:, span], factors)
        return found | {
            "mig_binned": metrics.gap(binned[:, span]),
            "sap": metrics.sap(codes[:, span], factors),
            "dci": dci["disentanglement"],
            "dci_completeness": dci["completeness"],
            "dci_informativeness": dci["informativeness"],
        }

    whole = scores(slice(None))
    result |= whole
    result["information"] = {"factors": data.factor_names, "matrix": binned.round(4).tolist()}
    for part in model.parts:
        if (span := model.span(part.name)).start < codes.shape[1]:
            result["parts"][part.name] |= whole if span.start == 0 and span.stop >= codes.shape[1] else scores(span)


def validation_mig(model: Model, data: Dataset, most: int = FACTOR_SAMPLE) -> float | None:
    """MIG on up to `most` validation images, or None if they are too few or have no factors.

    A model without a bottleneck has no posteriors to take it from, and gets the binned MIG of its first part.
    """
    if data.factors is None:
        return None
    rows = spread(data.splits["validation"], most)
    factors = data.factors[rows][:, data.scored_factors]
    if not _enough(factors):
        return None
    codes, std = _coarse(model, data, rows)
    stochastic = np.any(std > 0, axis=0)
    if stochastic.any():
        return metrics.gap(unchecked_matrix(codes[:, stochastic], factors, std[:, stochastic]))
    return metrics.gap(unchecked_matrix(codes[:, model.span(model.parts[0].name)], factors))


def kept(model: Model, codes: Tensor, part: str) -> float:
    """The share of a part's variance that survives being drawn with another picture's other parts, and read again."""
    span, codes = model.span(part), codes[np.random.default_rng(0).permutation(len(codes))[:MIXED]]
    own = codes[:, span]
    again = model.encode(model.decode(codes.roll(1, 0).slice_scatter(own, 1, span.start, span.stop)))[:, span]
    return max(0.0, float(1 - (again - own).square().mean() / own.var(0).mean().clamp(min=1e-12)))


def _enough(factors: np.ndarray) -> bool:
    return len(factors) >= FEWEST_ROWS and not (factors == factors[0]).all(0).any()


def _coarse(model: Model, data: Dataset, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A detail map's numbers are places in the picture, not factors, and are left out."""
    codes, std = (array[:, : model.detail.start].numpy() for array in encode_rows(model, data, rows))
    return codes, std


def _exact(codes: np.ndarray, std: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """The information matrix of the posteriors, with 0 for a dimension that has none."""
    stochastic, exact = np.any(std > 0, axis=0), np.zeros((factors.shape[1], codes.shape[1]))
    if stochastic.any():
        exact[:, stochastic] = metrics.information_matrix(codes[:, stochastic], factors, std[:, stochastic])
    return exact

"""Measure a trained classifier's `Calibration`: its centres on training images, and all else on validation images."""

from math import floor

import torch
from torch import Tensor
from torch.nn import functional as F

from ...data import Dataset
from ...metrics.confidence import temperature
from ...model.calibration import Calibration, closeness
from ...model.core import Model
from ...objective.parts import JOINT
from ..passes import affordable, encode_rows, labels_of, spread, traits_of
from .limits import centres_and_limits

PASSING = 0.95  # of the model's own kind
FEWEST = 19  # validation images; of fewer, even the strangest is not among the strangest 5%
ROUNDING = 1e-4  # by which a score may move when it is computed again
MOST_ROWS = 20_000
MOST_CENTRES = 320
GROUP, SMALLEST_GROUP = 30, 10  # pictures behind a centre: about so many or more, and never fewer if its class has them


def calibrate(
    model: Model, data: Dataset, bf16: bool = False, logit_say: float = 1.0, passing: float = PASSING
) -> None:
    """Give `model` its calibration, by which a share `passing` of the validation images is familiar.

    `logit_say` is how much the top logit counts in a picture's score, beside the cosine's 1.
    """
    model.calibration = None
    train, held_out = (spread(data.splits[name], affordable(model, MOST_ROWS)) for name in ("train", "validation"))
    seen, unseen = (encode_rows(model, data, rows, bf16)[0] for rows in (train, held_out))
    labels, names = labels_of(model, data, held_out), [JOINT, *(part.name for part in model.parts)]
    temperatures = {name: temperature(model.solve(unseen, name).numpy(), labels) for name in names}
    # Pictures are grouped by the model's answers, since some of their labels may be hidden.
    own = F.normalize(traits_of(model, data, train, seen))
    classes = model.solve(seen).argmax(1)
    groups = _groups(own, classes)
    if len(held_out) < FEWEST:
        centres, limits = centres_and_limits(own, classes, groups)
        model.calibration = Calibration(temperatures, centres.half(), 0.0, -ROUNDING, limits=limits)
        return
    centres = F.normalize(torch.stack([own[group].mean(0) for group in groups])).half()
    near = closeness(traits_of(model, data, held_out, unseen), centres)
    top = model.solve(unseen).amax(1) / temperatures[JOINT]
    weight = logit_say * float(near.std() / top.std().clamp(min=1e-3))
    rank = max(1, floor((1 - passing) * (len(held_out) + 1)))
    threshold = float((near + weight * top).kthvalue(rank).values)
    model.calibration = Calibration(temperatures, centres, weight, threshold - ROUNDING)


def _groups(traits: Tensor, classes: Tensor) -> list[Tensor]:
    """Rows of alike pictures. No group is a single picture, whose traits its centre would give away."""
    from sklearn.cluster import KMeans

    present, counts = classes.unique(return_counts=True)
    groups = []
    for label in present[counts > 1]:
        rows = (classes == label).nonzero()[:, 0]
        count = min(len(traits[rows].unique(dim=0)) // GROUP, MOST_CENTRES // len(present))
        if count < 2:
            groups.append(rows)
            continue
        found = torch.from_numpy(KMeans(count, n_init=1, max_iter=20, random_state=0).fit_predict(traits[rows].numpy()))
        groups += [rows[found == each] for each in range(count) if (found == each).sum() >= SMALLEST_GROUP]
    lone = torch.isin(classes, present[counts == 1]).nonzero()[:, 0]
    if len(lone) > 1:
        return [*groups, lone]
    return [torch.cat([groups[0], lone]), *groups[1:]]

"""Training that keeps no run: a classifier of a few pictures in seconds, with nothing left on the disk."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ..analysis.classifiers.calibrating import FEWEST
from ..base import inputs
from ..base.errors import UserError
from ..base.images import Preprocessing
from ..data import Dataset
from ..data.dataset import OWN_TERMS, Contents
from ..data.splits import TRAIN
from ..model.core import Model
from ..model.files import write_model
from ..model.loading import load
from .finishing import settle
from .machine import Machine
from .planning import Plan, plan_unsaved
from .run import Run

STEPS = 80
HOLDS_OUT_FROM = 10  # pictures; a class with so many lends a fifth of them to a rehearsal


def teach(
    classes: Mapping[str, inputs.Images], methods: Sequence[str] = ("icp", "baseline"), backbone: str | None = None
) -> list[Model]:
    """A classifier for each method, on a frozen trunk, from a few pictures of each class. `model.save` keeps one.

        model, baseline = icp.teach({"mug": ["a.jpg", "b.jpg", "c.jpg"], "shoe": ["d.jpg", "e.jpg", "f.jpg"]})

    They learn from every picture, and so have no figures. `backbone` is a timm model on the Hub.
    """
    if not isinstance(classes, Mapping) or len(classes) < 2 or not all(isinstance(name, str) for name in classes):
        raise UserError("Give two or more classes, as a dict from each one's name to its pictures.")
    flags = {"method": methods, "classify": True, "freeze": True, "backbone": backbone, "steps": STEPS, "checks": 1}
    plans = plan_unsaved("folder", flags | {"data": Path()})
    data, machine = _dataset(classes, Preprocessing(plans[0].config.image_size)), Machine.start()
    return [_taught(plan, data, machine) for plan in plans]


def _taught(plan: Plan, data: Dataset, machine: Machine) -> Model:
    """With enough pictures, a rehearsal that holds some out finds the temperatures."""
    assert data.labels is not None
    model, splits = train_once(plan, data, machine), data.splits
    model.info["run"]["command"] = "icp.teach(CLASSES)"
    classes = [np.flatnonzero(data.labels == label) for label in range(len(data.label_names))]
    lent = np.concatenate([rows[4::5] if len(rows) >= HOLDS_OUT_FROM else rows[:0] for rows in classes])
    if len(lent) >= FEWEST:
        data.learnable = np.setdiff1d(splits["train"], lent)  # the same data, since its features are kept by that
        data.splits = splits | {"train": data.learnable, "validation": lent}
        rehearsed = train_once(plan, data, machine).calibration
        data.splits, data.learnable = splits, splits["train"]
        assert model.calibration and rehearsed
        model.calibration = replace(model.calibration, temperatures=rehearsed.temperatures)
    return model


def train_once(plan: Plan, data: Dataset, machine: Machine) -> Model:
    """The model of one run, which is neither scored nor kept."""
    with TemporaryDirectory(prefix="icp-") as scratch:
        run = Run(replace(plan, folder=Path(scratch)), data, machine)
        try:
            run.fit()
        finally:
            run.logs.close()
        write_model(settle(run), run.plan.folder)
        return load(scratch)


def _dataset(classes: Mapping[str, inputs.Images], view: Preprocessing) -> Dataset:
    pictures, labels = [], []
    for label, (name, images) in enumerate(classes.items()):
        own = [np.asarray(inputs.to_picture(image)) for batch in inputs.batches(images, view) for image in batch]
        if len(own) < 2:
            raise UserError(f"The class {name!r} needs at least two pictures, and has {len(own)}.")
        pictures += own
        labels += [label] * len(own)
    pixels, subject = np.stack(pictures), f"{len(pictures):,} pictures in {len(classes)} classes"
    contents = Contents(subject, OWN_TERMS, np.full(len(labels), TRAIN), np.array(labels), list(classes))
    data = Dataset("folder", view, pixels, contents, hashlib.sha256(pixels.data).hexdigest())
    data.cached = False
    return data

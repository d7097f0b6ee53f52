"""Training that keeps no run: a classifier of a few pictures in seconds, with nothing left on the disk."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ..base import inputs
from ..base.errors import UserError
from ..base.images import Preprocessing
from ..config.options import Options
from ..config.settings import Settings
from ..data import Dataset
from ..data.dataset import OWN_TERMS, Contents
from ..data.splits import TRAIN, VALIDATION
from ..model.files import write_model
from ..publishing.saved import Model, load
from .finishing import settle
from .loop.fit import fit
from .loop.machine import Machine
from .loop.run import Run
from .runs.planning import plan
from .runs.plans import Plan

STEPS = 80
HOLDS_OUT_FROM = 10  # pictures; a class with so many gives a fifth of them to validation


def teach(
    classes: Mapping[str, inputs.Images], methods: Sequence[str] = ("icp", "baseline"), backbone: str | None = None
) -> list[Model]:
    """A classifier for each method, on a frozen trunk, from a few pictures of each class. `model.save` keeps one.

        model, baseline = icp.teach({"mug": ["a.jpg", "b.jpg", "c.jpg"], "shoe": ["d.jpg", "e.jpg", "f.jpg"]})

    There is no test split, so the models have no figures. `backbone` is a timm model on the Hub.
    """
    if not isinstance(classes, Mapping) or len(classes) < 2 or not all(isinstance(name, str) for name in classes):
        raise UserError("Give two or more classes, as a dict from each one's name to its pictures.")
    methods = (methods,) if isinstance(methods, str) else tuple(methods)
    asked = Options(data=Path(), method=methods, classify=True, freeze=True, backbone=backbone, steps=STEPS)
    plans = plan("folder", asked)
    data, machine = _dataset(classes, Preprocessing(plans[0].settings.image_size)), Machine.start()
    return [train_once(each.settings, data, machine, "icp.teach(CLASSES)") for each in plans]


def train_once(settings: Settings, data: Dataset, machine: Machine, command: str) -> Model:
    """The model of one run, which is neither scored nor kept."""
    with TemporaryDirectory(prefix="icp-") as scratch:
        run = Run(Plan(settings, Path(scratch), command), data, machine.place(data), machine)
        try:
            for failure in fit([run], machine):
                raise failure
        finally:
            run.close()
        with run.active():
            write_model(settle(run), run.plan.folder)
        return load(scratch)


def _dataset(classes: Mapping[str, inputs.Images], view: Preprocessing) -> Dataset:
    pictures, labels, split = [], [], []
    for label, (name, images) in enumerate(classes.items()):
        own = [np.asarray(inputs.to_picture(image)) for batch in inputs.batches(images, view) for image in batch]
        if len(own) < 2:
            raise UserError(f"The class {name!r} needs at least two pictures, and has {len(own)}.")
        pictures += own
        labels += [label] * len(own)
        split += [VALIDATION if len(own) >= HOLDS_OUT_FROM and row % 5 == 4 else TRAIN for row in range(len(own))]
    pixels, subject = np.stack(pictures), f"{len(pictures):,} pictures in {len(classes)} classes"
    contents = Contents(subject, OWN_TERMS, np.array(split), np.array(labels), list(classes))
    data = Dataset("folder", view, pixels, contents, hashlib.sha256(pixels.data).hexdigest())
    data.cached = False
    return data

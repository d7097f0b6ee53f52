"""A user's own pictures, in any container."""

from pathlib import Path

import numpy as np

from ...base.bit_depth import is_stated
from ...base.errors import UserError
from ...base.images import Preprocessing
from ..cache import Write, cached
from ..containers import open_container
from ..dataset import Contents, Dataset
from ..preparing import check_classes, prepare
from ..source import Source


def load(path: Path | None, view: Preprocessing, classes: bool = False, strict: bool = True) -> Dataset:
    if path is None:
        raise UserError("No folder of images was given. Name one with --data.")
    container = open_container(path, is_stated(view.levels))

    def build(write: Write) -> Contents:
        return prepare(container.table(), view, classes, strict, write)

    data = cached("folder", view, build, path=path, watched=container.watched(), variant=(view, classes))
    return checked(data, strict)


def checked(data: Dataset, strict: bool) -> Dataset:
    """If `strict`, it must be fit to train on."""
    if not strict:
        return data
    if not len(data.splits["train"]):
        what = "labelled images" if len(data.unlabelled) else "images"
        raise UserError(
            f"The data has no {what} to train on: all are marked for validation or test. Add a train split, or give "
            "only the images to train on."
        )
    if data.labels is not None:
        trained = np.isin(np.arange(len(data)), data.splits["train"])
        known = data.labels >= 0
        check_classes([data.label_names[label] for label in data.labels[known]], trained[known], data.label_names)
    return data


FOLDER = Source(load, Path.is_dir, Preprocessing(64))

"""Opening data as a model sees it, and telling which of its images the model learned from."""

import io
import os
from contextlib import redirect_stderr, suppress

import numpy as np

from .. import data as sources
from ..base.errors import UserError
from ..data import Dataset
from ..data.splits import READING
from ..model.core import Model


def open_data(model: Model, path: object, labelled: bool) -> Dataset:
    """The images at `path`. A model's own data is split as it was when the model was trained."""
    own = model.info["data"]
    name = own["name"]
    if path is None and name == "folder":
        raise UserError("This model was trained on a folder of your own. Say where the images are with --data.")
    if not isinstance(path, str | os.PathLike | None):
        name = "folder"
    elif path is not None:
        name = next((n for n in (name, "celeba") if n != "folder" and sources.recognise(n, path)), "folder")
    if name == own["name"] and (reading := own.get("reading", 1)) != READING:
        with suppress(UserError):  # a layout that only the present reading knows
            data = sources.load_as(name, path, model.preprocessing, labelled, False, reading)
            if data.fingerprint == own["fingerprint"] or data.reading == READING:  # or the reading had no say
                return data
    return sources.load_as(name, path, model.view if name == "folder" else model.preprocessing, labelled, False)


def with_classes(model: Model, path: object, data: Dataset) -> Dataset | None:
    """The user's own `data` again, read with its classes, if it has any."""
    if data.name == "folder":
        with suppress(UserError), redirect_stderr(io.StringIO()):  # its notices have been given
            return open_data(model, path, labelled=True)
    return None


def usual_split(data: Dataset) -> str:
    return "test" if data.name != "folder" or data.own_test else "all"


def count_seen(model: Model, data: Dataset, rows: np.ndarray) -> tuple[int | None, str | None]:
    """How many of `rows` the model learned from, or None if it cannot tell; and a caution, unless there is no cause."""
    own = model.info["data"]
    if model.learned_from is not None and data.keys is not None:
        count = int(np.isin(data.keys[rows], model.learned_from).sum())
    elif data.fingerprint == own["fingerprint"]:
        count = int(np.isin(rows, data.splits["train"]).sum())
    elif data.name == own.get("name") == "folder":
        return None, "This model does not record its training images, so it cannot tell whether some are among these."
    else:
        return None, None
    said = f"The model learned from {count:,} of these {len(rows):,} images, which flatters its figures."
    remedy = "Use --split test for the unseen ones." if len(rows) == len(data) else "Score it on other images."
    return count, f"{said} {remedy}" if count else None

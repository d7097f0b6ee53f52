"""Opening data as a model sees it, and telling which of its images the model learned from."""

import io
import os
from contextlib import redirect_stderr, suppress
from dataclasses import dataclass

import numpy as np

from .. import data as sources
from ..base.errors import UserError
from ..data import Dataset
from ..model.core import Model
from .passes import split_rows


def open_data(model: Model, path: object, labelled: bool) -> Dataset:
    """The images at `path`."""
    own = model.info["data"]
    name = own["name"]
    if path is None and name == "folder":
        raise UserError("This model was trained on a folder of your own. Say where the images are with --data.")
    if not isinstance(path, str | os.PathLike | None):
        name = "folder"
    elif path is not None:
        name = next((n for n in (name, "celeba") if n != "folder" and sources.recognise(n, path)), "folder")
    return sources.load_as(name, path, model.view if name == "folder" else model.preprocessing, labelled, False)


def with_classes(model: Model, path: object, data: Dataset) -> Dataset | None:
    """The user's own `data` again, read with its classes, if it has any."""
    if data.name == "folder":
        with suppress(UserError), redirect_stderr(io.StringIO()):  # its notices have been given
            return open_data(model, path, labelled=True)
    return None


@dataclass(frozen=True)
class Scored:
    """The `rows` to score, and the `split` that they can honestly be called.

    `seen` is how many of them the model learned from, if it can tell. `caution` goes with the figures.
    """

    rows: np.ndarray
    split: str
    seen: int | None
    caution: str | None = None


def rows_to_score(model: Model, data: Dataset, split: str | None) -> Scored:
    """Pictures that the model learned from, and near copies of them, are scored only if `split` is train or all.

    Without a `split`, it is the data's own test split, or that of the model's run, or else all that is unseen.
    """
    learned = learned_rows(model, data)
    if learned is None and _may_have_seen(model, data):
        return _without_a_record(data, split)
    is_own = data.fingerprint == model.info["data"]["fingerprint"]
    name = split or "all"
    if split is None and (data.name != "folder" or data.own_test or is_own):
        name = data.scored_split
    rows = split_rows(data, name)
    if learned is None:
        return Scored(rows, name, None)
    seen = int(learned[rows].sum())
    if name == "train":
        return Scored(rows, name, seen)
    if split == "all":
        caution = f"The model learned from {seen:,} of these {len(rows):,} images, which flatters its figures."
        return Scored(rows, name, seen, caution if seen else None)

    unseen = unseen_rows(model, data, rows)
    if len(unseen) == len(rows):
        return Scored(rows, name, 0)
    if not len(unseen):
        caution = "The model learned from all of these images or from near copies of them, so none is held out."
        return Scored(rows, "train", seen, caution)
    caution = f"Left out {len(rows) - len(unseen):,} images that the model learned from, or from near copies of them."
    return Scored(unseen, name, 0, caution)


def learned_rows(model: Model, data: Dataset) -> np.ndarray | None:
    """N booleans: whether the model learned from each picture. None if it cannot tell."""
    if model.learned_from is not None and data.keys is not None:
        return np.isin(data.keys, model.learned_from)
    if data.fingerprint == model.info["data"]["fingerprint"]:
        return np.isin(np.arange(len(data)), data.learnable)
    return None


def unseen_rows(model: Model, data: Dataset, rows: np.ndarray) -> np.ndarray:
    """`rows` without those that the model is known to have learned from, and their near copies."""
    learned = learned_rows(model, data)
    if learned is None:
        return rows
    if data.groups is not None:
        learned = np.isin(data.groups, data.groups[learned])
    return rows[~learned[rows]]


def _may_have_seen(model: Model, data: Dataset) -> bool:
    """A named data set's own test split is held out from every model of it."""
    if data.name != model.info["data"].get("name"):
        return False
    return data.name == "folder" or (data.name == "celeba" and not data.own_test)


def _without_a_record(data: Dataset, split: str | None) -> Scored:
    cause = "This model does not record its training images, so it cannot tell whether some are among these."
    if split in ("validation", "test"):
        raise UserError(f"{cause} Use --split all, or give as --data only images that it has not seen.")
    name = split or "all"
    return Scored(split_rows(data, name), name, None, f"{cause} Its figures are not held-out ones.")

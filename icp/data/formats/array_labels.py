"""The classes and factors in arrays that lie beside an array of images."""

import re
from collections import Counter
from pathlib import Path

import numpy as np

from ...base.errors import UserError
from ..dataset import Contents
from .cells import no_labels, plain, said_of
from .columns import classes_of

Arrays = dict[str, np.ndarray]  # by role


def read_labels(arrays: Arrays, path: Path) -> tuple[list[str], np.ndarray, list[str]]:
    """The names of the classes, each image's class or −1 for none, and notices."""
    values, places = np.unique(_one_each(arrays["labels"], path), return_inverse=True)
    cells = [plain(text) for text in values.astype(str).tolist()]
    marks = no_labels(cells)
    names = list(dict.fromkeys(cell for cell in cells if cell not in marks))
    if not names:
        raise UserError(f"No image in {path} has a label.{said_of(marks)}")
    codes = {name: code for code, name in enumerate(names)}
    labels = np.array([codes.get(cell, -1) for cell in cells], np.int64)[places]
    if "label_names" in arrays:
        names = _named(names, [plain(name) for name in arrays["label_names"].ravel().astype(str).tolist()], path)
    said = f"{(labels < 0).sum():,} images in {path.name} have no label, and are in no split. --semi learns from them."
    return names, labels, [said + said_of(marks)] if marks else []


def add_factors(contents: Contents, arrays: Arrays, path: Path) -> None:
    columns = arrays["factors"].reshape(len(arrays["factors"]), -1).T
    names = arrays.get("factor_names", np.array([f"factor {k}" for k in range(len(columns))])).ravel().astype(str)
    if columns.dtype.kind not in "biuf" or len(names) != len(columns):
        raise UserError(f"The factors in {path} must be N×K numbers, with K factor_names if it has any.")
    if contents.reading > 2:
        _refuse_repeats(names.tolist(), "factor_names", path)
    whole = np.isfinite(columns).all(1)
    varied = whole & (columns.min(1) < columns.max(1))
    contents.notices += [f"{name} is not used: some images have no value for it." for name in names[~whole]]
    contents.notices += [f"{name} is not used: it is the same for all images." for name in names[whole & ~varied]]
    if varied.any():
        contents.factors = np.stack([classes_of(column) for column in columns[varied]], 1)
        contents.factor_names, contents.scored_factors = names[varied].tolist(), list(range(varied.sum()))


def _one_each(labels: np.ndarray, path: Path) -> np.ndarray:
    rows = labels.reshape(len(labels), -1)
    if rows.shape[1] > 1 and rows.dtype.kind in "biuf" and np.isin(rows, (0, 1)).all() and rows.sum(1).max() == 1:
        return np.where(rows.any(1), rows.argmax(1).astype(float), np.nan)
    fractions = rows.dtype.kind == "f" and not (np.isnan(rows) | (np.isfinite(rows) & (rows == rows.round()))).all()
    if rows.shape[1] != 1 or rows.dtype.kind not in "biufU" or fractions:
        raise UserError(f"The labels in {path} must be one class for each image: a whole number, a text or one-hot.")
    return rows[:, 0] + 0.0 if rows.dtype.kind == "f" else rows[:, 0]  # adding makes −0.0 the class 0


def _named(labels: list[str], given: list[str], path: Path) -> list[str]:
    """Labels that are numbers are places in the `given` names, and others are names already."""
    numbers = [{"False": "0", "True": "1"}.get(label, label) for label in labels]
    if not all(re.fullmatch(r"-?\d+", number) for number in numbers):
        return labels
    places = list(map(int, numbers))
    if not 0 <= min(places) <= max(places) < len(given):
        raise UserError(f"The labels in {path} run from {min(places)} to {max(places)}, outside its label_names.")
    names = [given[place] for place in places]
    _refuse_repeats(names, "label_names", path)
    return names


def _refuse_repeats(names: list[str], key: str, path: Path) -> None:
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise UserError(f"The {key} in {path} hold {name!r} {count} times. Give each its own name.")

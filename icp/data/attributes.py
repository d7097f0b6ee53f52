"""Every label of a data set that an edit could set, as one table of yes, no and unknown."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .dataset import Contents, Dataset


@dataclass(frozen=True)
class Attributes:
    """`values` is N×A int8: 1 if the image has the attribute, −1 if it has not, and 0 if that is unknown.

    Those that are not `editable` may be held fixed in an edit, but are not to be offered as one.
    """

    names: list[str]
    values: np.ndarray
    editable: list[bool]


class Category(NamedTuple):
    """N `codes`, each an index into `names` or −1 for unknown. The name "" gives no attribute, as for a plain no."""

    codes: np.ndarray
    names: list[str]

    @classmethod
    def of(cls, labels: Sequence[str | None]) -> "Category":
        places = {name: place for place, name in enumerate(sorted(set(filter(None, labels))))}
        return cls(np.array([places.get(label or "", -1) for label in labels]), list(places))


def attribute_table(data: Dataset) -> Attributes:
    """Classes by their name, yes-or-no labels by their heading, and each value of a category as "colour: red"."""
    categories = [] if data.labels is None else [Category(data.labels, data.label_names)]
    if data.categories is not None:
        categories += map(Category, data.categories.T, data.category_names)
    elif data.attributes is not None:
        headings = (["", name.replace("_", " ").lower()] for name in data.attribute_names)
        categories += map(Category, data.attributes.T, headings)
    columns: dict[str, np.ndarray] = {}
    for codes, names in categories:
        for code, name in enumerate(names):
            while name in columns:  # a class and a column may share their name
                name += " (column)"
            if name:
                columns[name] = np.select([codes < 0, codes == code], [0, 1], -1).astype(np.int8)
    values = np.stack(list(columns.values()), 1) if columns else np.zeros((len(data), 0), np.int8)
    return Attributes(list(columns), values, [name not in data.not_editable for name in columns])


def keep_categories(contents: Contents, categories: Sequence[Category]) -> None:
    """Store them in `contents`, outside its fingerprint."""
    if categories:
        contents.categories = np.stack([each.codes for each in categories], 1, dtype=np.int32)
        contents.category_names = [each.names for each in categories]


def shared_classes(labels: Sequence[str | None]) -> list[Category]:
    """For data that was opened without classes: the labels that several images share, if there are two or more."""
    counts = Counter(labels)
    found = Category.of([label if counts[label] > 1 else None for label in labels])
    return [found] if len(found.names) > 1 else []

"""Many pictures as one model sees them: a map of them, each one's neighbours, the oddest, and the near copies."""

import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ..base.errors import UserError, check_number
from ..base.inputs import Images, to_float, to_picture
from ..data import Dataset
from ..data.near_copies import groups_of
from ..model.core import Model
from . import layout, similarity
from .data_loading import open_data, unseen_rows
from .naming import readable
from .passes import encode_rows, spread

MOST = 20_000  # pictures
AT_ONCE = 256
LARGEST = 1024  # pixels, of a held-out picture

Column = Sequence[str | int | None]
Progress = Callable[[float], None]
Value = TypeVar("Value")


def _unwatched(share: float) -> None:
    pass


class Collection:
    """`pictures` is the path of anything that training reads, or images as `model.encode` takes them.

    A picture is known by its row in `names`, in the N×D `codes`, and in each of `labels`, which has a column for the
    classes and for whatever else the data says of its pictures. Images have only the `names` and `labels` that are
    given. Of data with more than 20,000 pictures, a fixed random 20,000 are taken, and `total` counts them all.
    `progress` is told the share of the work that is done. Where `part` is None, all parts count equally.
    """

    def __init__(
        self,
        model: Model,
        pictures: Images,
        *,
        names: Sequence[str] | None = None,
        labels: Mapping[str, Column] | None = None,
        progress: Progress = _unwatched,
    ) -> None:
        self.model = model
        self._folder: Path | None = None
        self._source: Dataset | Tensor
        if isinstance(pictures, str | os.PathLike):
            self._folder = Path(pictures).expanduser().absolute()
            self._source = _opened(model, pictures)
            names = names or self._source.files
            labels = {**_columns(self._source), **(labels or {})}
        else:
            self._source = model.prepare(pictures)
        self.total = len(self._source)
        if not self.total:
            raise UserError("A collection needs at least one picture.")
        self._rows = spread(np.arange(self.total), MOST)
        self.names = self._taken(names or [f"Picture {row + 1}" for row in range(self.total)])
        self.labels = {heading: self._taken(column) for heading, column in (labels or {}).items()}
        self.codes = self._encode(progress)
        if model.classifies:
            self.labels["likeliest class"] = [model.labels[each] for each in model.solve(self.codes).argmax(1)]
        self._whitened = {part.name: similarity.whiten(self.codes[:, model.span(part.name)]) for part in model.parts}

    @staticmethod
    def held_out(model: Model, path: str | os.PathLike[str], count: int = 8) -> dict[str, Image.Image]:
        """By name, up to `count` pictures that the model is not known to have learned from. It encodes none."""
        check_number("count", count, 1, whole=True)
        data = open_data(model, path, labelled=False)
        found = {}
        for row in spread(unseen_rows(model, data, np.arange(len(data))), count).tolist():
            name = data.files[row] if data.files else f"Picture {row + 1}"
            if file := _file(Path(path).expanduser(), name):
                found[name] = model.preprocessing.read(file)
                found[name].thumbnail((LARGEST, LARGEST))
            else:
                found[name] = to_picture(to_float(data.batch(np.array([row])))[0]).convert("RGB")
        return found

    def __len__(self) -> int:
        return len(self._rows)

    def images(self, rows: Sequence[int]) -> Tensor:
        """N×C×H×W in [0, 1]: what the model sees of these pictures."""
        chosen = self._rows[list(rows)]
        if isinstance(self._source, Dataset):
            return to_float(self._source.batch(chosen))
        return self._source[chosen]

    def file(self, row: int) -> Path | None:
        """The picture's own file, unless it has none or is packed in an archive."""
        return _file(self._folder, self.names[row]) if self._folder else None

    def layout(self, part: str | None = None, progress: Progress = _unwatched) -> np.ndarray:
        """N×2: a column and a row of its own for each picture, on a map where alike ones lie close together."""
        return layout.to_grid(layout.tsne(similarity.on_sphere(self._parts(part)), progress))

    def neighbours(self, row: int, part: str | None = None, count: int = 8) -> dict[int, float]:
        """The rows of the other pictures that are most like this one, nearest first, with distances from 0 to 2."""
        check_number("row", row, 0, len(self) - 1, whole=True)
        check_number("count", count, 1, whole=True)
        distances = similarity.cosine_distances(similarity.on_sphere(self._parts(part)), row)
        order = distances.argsort(stable=True)
        return {other: float(distances[other]) for other in order[order != row][:count].tolist()}

    def oddest(self, count: int = 8, part: str | None = None) -> list[int]:
        """The rows of the pictures that lie farthest from their neighbours, the oddest first."""
        check_number("count", count, 1, whole=True)
        return similarity.oddness(self._parts(part)).argsort(descending=True, stable=True)[:count].tolist()

    def near_copies(self) -> list[list[int]]:
        """The groups of rows that training would keep in one split, the largest first. Only a path's are sought."""
        if not isinstance(self._source, Dataset):
            return []
        groups = defaultdict(list)
        for row, group in enumerate(groups_of(self._source)[self._rows].tolist()):
            groups[group].append(row)
        return sorted((rows for rows in groups.values() if len(rows) > 1), key=len, reverse=True)

    def _taken(self, values: Sequence[Value]) -> list[Value]:
        """Of a value for each of the `total` pictures, those of the pictures that were taken."""
        if len(values) != self.total:
            raise UserError(f"Give a name or a label for each of the {self.total:,} pictures, not {len(values):,}.")
        return [values[row] for row in self._rows]

    def _encode(self, progress: Progress) -> Tensor:
        codes = torch.empty(len(self), self.model.width)
        for start in range(0, len(self), AT_ONCE):
            progress(start / len(self))
            rows = self._rows[start : start + AT_ONCE]
            if isinstance(self._source, Dataset):
                codes[start : start + AT_ONCE], _ = encode_rows(self.model, self._source, rows)
            else:
                codes[start : start + AT_ONCE] = self.model.encode(self._source[rows])
        return codes

    def _parts(self, part: str | None) -> list[Tensor]:
        return [self._whitened[name] for name in similarity.part_names(self.model, part)]


def _file(folder: Path, name: str) -> Path | None:
    if Path(name).is_absolute() or ".." in Path(name).parts:
        return None
    return folder / name if os.path.isfile(folder / name) else None


def _opened(model: Model, path: str | os.PathLike[str]) -> Dataset:
    """Every picture, with or without a class. A trunk's features are cached for the data as its run read it."""
    data = open_data(model, path, labelled=False)
    if model.trunk:
        with suppress(UserError):  # it has no classes
            labelled = open_data(model, path, labelled=True)
            if len(labelled) == len(data):
                return labelled
    return data


def _columns(data: Dataset) -> dict[str, Column]:
    """All that the data says of each picture, by heading, with its classes first."""
    columns: dict[str, Column] = {}
    if data.labels is not None:
        columns["label"] = _named(data.labels, data.label_names)
    if data.categories is not None:
        for codes, names in zip(data.categories.T, data.category_names, strict=True):
            heading, values = _headed(names)
            columns.setdefault(heading, _named(codes, values))
    elif data.attributes is not None:
        for codes, name in zip(data.attributes.T, data.attribute_names, strict=True):
            columns.setdefault(readable(name), _named(codes, ["no", "yes"]))
    if data.factors is not None:
        for values, name in zip(data.factors.T.tolist(), data.factor_names, strict=True):
            columns.setdefault(name, values)
    return columns


def _headed(names: list[str]) -> tuple[str, list[str]]:
    """A category's heading and values, from names such as "colour: red", or "" and "smiling", or a class's own."""
    if len(names) == 2 and not names[0]:
        return names[1], ["no", "yes"]
    heading, colon, _ = names[0].partition(": ")
    if colon and all(name.startswith(heading + colon) for name in names):
        return heading, [name.removeprefix(heading + colon) for name in names]
    return "label", names


def _named(codes: np.ndarray, names: Sequence[str]) -> list[str | None]:
    return [names[code] if code >= 0 else None for code in codes.tolist()]

"""From any container's `Table` to a prepared data set: choose its rows, decode them, and split them."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ..base.bit_depth import Levels
from ..base.errors import UserError
from ..base.images import Preprocessing
from . import near_copies
from .attributes import Category, keep_categories, shared_classes
from .cache import Write
from .dataset import OWN_TERMS, Contents
from .decoding import decode
from .formats import columns
from .formats.cells import said_of
from .given_splits import UNKNOWN, given_splits
from .labels import Labels, find_labels, layout_of
from .ranges import with_one_range
from .splits import NO_LABEL, SPLITS, TEST, TRAIN, VALIDATION, by_group
from .table import ARRAY, Table

EIGHT_BIT = (".jpg", ".jpeg", ".webp", ".gif", ".bmp", ".heic")  # files that need no look at their depth


@dataclass
class Selection:
    """The `rows` of a table that are used, in order. `split` and `labels` cover the whole table."""

    rows: np.ndarray
    split: np.ndarray
    labels: Labels
    classes: list[str] | None  # if they were asked for
    notices: list[str]


@dataclass
class Pictures:
    """The `rows` of a table that could be decoded, with the key and the sketch of each. A dry run has no sketches."""

    rows: np.ndarray
    keys: np.ndarray
    sketches: np.ndarray
    levels: list[Levels]
    notices: list[str]

    def of_rows(self, rows: np.ndarray) -> "Pictures":
        places = self.rows.searchsorted(rows)
        return replace(self, rows=rows, keys=self.keys[places], sketches=self.sketches[places])


def prepare(table: Table, view: Preprocessing, classes: bool, strict: bool, write: Write) -> Contents:
    selection = select(table, classes)
    if strict and selection.classes is not None:  # before the wait for decoding, and again after it
        labels = selection.labels.single()
        rows = [row for row in selection.rows if selection.split[row] != NO_LABEL]
        check_classes([str(labels[row]) for row in rows], selection.split[rows] == TRAIN, selection.classes)
    return assemble(table, selection, read_pictures(table, selection.rows, view, write))


def select(table: Table, classes: bool) -> Selection:
    """Decide splits and labels, and with them which rows are used."""
    layout = layout_of(table)
    split, notices = given_splits(table, layout)
    labels = find_labels(table, layout, split, required=classes)
    used = split != UNKNOWN
    if not classes:
        split[split == NO_LABEL] = TRAIN
        return Selection(np.flatnonzero(used), split, labels, None, notices)

    names = labels.single()
    set_aside = np.array([each == NO_LABEL for each in layout.splits])  # in a folder called unlabelled
    labelled = np.array([name is not None for name in names]) & ~set_aside
    # A picture that a metadata file passes over may be anything, while a record without a label is still data.
    learnable = (split == NO_LABEL) | ((split == TRAIN) & (labels.origin is None))
    left_out = used & ~labelled & ~learnable
    notices += labels.notices + _left_out(table, labels, split, left_out)
    used &= ~left_out
    split[labelled & (split == NO_LABEL)] = TRAIN
    split[used & ~labelled] = NO_LABEL
    if len(unlabelled := np.flatnonzero(used & ~labelled)):
        example = table.names[unlabelled[0]]
        notices.append(
            f"{len(unlabelled):,} images, such as {example}, are in no class. --semi learns from them."
            + said_of(labels.marks if labels.origin is None else ())
        )
    found = {str(names[row]) for row in np.flatnonzero(used & labelled)}
    order = [name for name in dict.fromkeys(table.class_order) if name in found] or sorted(found)
    rows = np.concatenate([np.flatnonzero(used & ~set_aside), np.flatnonzero(used & set_aside)])
    return Selection(rows, split, labels, order, notices)


def read_pictures(table: Table, rows: np.ndarray, view: Preprocessing, write: Write) -> Pictures:
    wanted = rows.tolist()
    may_be_deep = [] if table.eight_bit else [row for row in wanted if not table.names[row].lower().endswith(EIGHT_BIT)]
    view, doubts = with_one_range(view, table.pictures(may_be_deep) if may_be_deep else ())
    sketches = bytearray()
    named = zip((table.names[row] for row in wanted), table.pictures(wanted), strict=True)
    kept, keys, skipped = decode(named, len(rows), view, write, sketches)
    stacked = np.frombuffer(sketches, np.uint8).reshape(-1, near_copies.SKETCH_BYTES)
    return Pictures(rows[kept], keys, stacked, list(view.levels), doubts + skipped)


def assemble(table: Table, selection: Selection, pictures: Pictures) -> Contents:
    rows = pictures.rows
    given = selection.split[rows]
    names = selection.labels.single()
    names = [None if selection.split[row] == NO_LABEL else names[row] for row in rows]
    contents = Contents(f"{len(rows):,} image{'s' * (len(rows) != 1)} from {table.kind}", OWN_TERMS, given)
    contents.keys = pictures.keys
    contents.levels = pictures.levels
    contents.files = [] if table.kind == ARRAY else [table.names[row] for row in rows]
    contents.notices = [*table.notices, *selection.notices, *pictures.notices]
    if selection.classes is not None:
        numbers = {name: number for number, name in enumerate(selection.classes)}
        contents.label_names = selection.classes
        contents.labels = np.array([numbers.get(name or "", -1) for name in names], np.int64)

    if len(set(given)) == 1:  # one split alone is simply the data
        given = np.full(len(rows), TRAIN)
    contents.own_test = TEST in given
    groups = np.arange(len(rows))
    if len(pictures.sketches):
        groups, crowded = near_copies.find_groups(pictures.sketches, pictures.keys, Category.of(names).codes)
        contents.groups = groups
        if crowded.any():
            contents.notices.append(
                f"{crowded.sum():,} images, such as {table.names[rows[crowded.argmax()]]}, show much the same scene. "
                "They are too many to keep in one split, so held-out metrics hold for that scene only."
            )
    contents.split = by_group(given, pictures.keys, groups, contents.labels)
    contents.notices += _copies(contents, [table.names[row] for row in rows])

    categories = columns.describe(contents, table, rows)
    if selection.classes is None:
        categories = _label_categories([selection.labels.lists[row] for row in rows]) + categories
    keep_categories(contents, categories)
    return contents


def check_classes(names: list[str], in_train: np.ndarray, classes: list[str]) -> None:
    """Refuse classes that cannot be trained on. `names` and `in_train` are of each labelled picture."""
    if len(classes) < 2:
        raise UserError(
            f"Found a single class, {classes[0]!r}, and a classifier needs at least two. "
            "Give the folder that holds one subfolder for each class."
        )
    counts = Counter(names)
    trained = {name for name, is_trained in zip(names, in_train, strict=True) if is_trained} or set(names)
    for name in classes:
        if counts[name] < 2:
            raise UserError(
                f"The class {name!r} has {'only one' if counts[name] else 'no'} readable image, and needs at least "
                "two. Add images to it, or remove it."
            )
        if name not in trained:
            raise UserError(
                f"The class {name!r} has no images under train/ or in the train split. Add some, or check its spelling."
            )


def _left_out(table: Table, labels: Labels, split: np.ndarray, left_out: np.ndarray) -> list[str]:
    notices = []
    for part in (TRAIN, VALIDATION, TEST):
        rows = np.flatnonzero(left_out & (split == part))
        if not len(rows):
            continue
        which = "" if part == TRAIN else f"{SPLITS[part]} "
        lack = "no single label" if any(labels.lists[row] for row in rows) else "no label"
        where = f" in {labels.origin}" if labels.origin and part == TRAIN else ""
        notices.append(
            f"Left out {len(rows):,} {which}images that have {lack}{where}, such as {table.names[rows[0]]}."
            + said_of(labels.marks)
        )
    return notices


def _copies(contents: Contents, names: list[str]) -> list[str]:
    """One line on the near copies, if there are any."""
    if contents.groups is None:
        return []
    groups = contents.groups
    trained = np.isin(contents.split, (TRAIN, NO_LABEL))
    leaked = np.flatnonzero(~trained & np.isin(groups, groups[trained]))
    if len(leaked):
        original = np.flatnonzero(trained & (groups == groups[leaked[0]]))[0]
        return [
            f"{len(leaked):,} held-out images are near copies of training ones, such as {names[leaked[0]]} of "
            f"{names[original]}, so scores leave them out."
        ]
    sizes = np.bincount(groups)
    if sizes.max() == 1:
        return []
    one, other = np.flatnonzero(groups == sizes.argmax())[:2]
    return [
        f"{sizes[sizes > 1].sum():,} images are near copies of others, such as {names[one]} and {names[other]}. "
        "They are kept together when the data is split."
    ]


def _label_categories(lists: list[tuple[str, ...]]) -> list[Category]:
    """For data that was opened without classes: its labels, for edits to learn."""
    if any(len(each) > 1 for each in lists):
        with suppress(UserError):
            return columns.tags(lists)
    return shared_classes([each[0] if len(each) == 1 else None for each in lists])

"""Each picture's class, from a table's label column or from its folders."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from ..base.errors import UserError
from .containers import tree_table
from .formats.cells import no_labels, said_of, spellings, truths
from .formats.layout import Layout, read_layout
from .formats.tree import Tree
from .given_splits import UNKNOWN, given_splits
from .splits import NO_LABEL, TEST, TRAIN, VALIDATION
from .table import ARRAY, LABELS, SEVERAL, Table

OTHER_HEADINGS = (
    "class_name",
    "label_name",
    "category",
    "target",
    "class_id",
    "label_id",
)  # if nothing else has classes
NO_CLASS = {"", "unknown", "unlabeled", "unlabelled", "images", "imgs", "all"}  # folders that only wrap their pictures
SEPARATORS = ("|", ";", ",", "+", "/", " ")
THOUSANDS = re.compile(r"\d{1,3}(,\d{3})*")
FEW_WITH_SEVERAL = 0.05  # of the pictures: up to this share with several labels is left out, and more is refused


@dataclass
class Labels:
    """`lists` has each row's labels, usually one or none. `origin` is the file beside the pictures, if any."""

    lists: list[tuple[str, ...]]
    origin: str | None = None
    marks: set[str] = field(default_factory=set)  # the cells that were taken to mean no label
    notices: list[str] = field(default_factory=list)

    def single(self) -> list[str | None]:
        return [each[0] if len(each) == 1 else None for each in self.lists]


def layout_of(table: Table) -> Layout:
    """A folder called train is no class if a column gives its pictures different labels."""
    rows = zip(table.names, table.columns.get(table.label_heading or "", ()), strict=False)
    in_train = {label for name, label in rows if label and re.search("(^|/)train(ing)?/", name.lower())}
    return read_layout(table.names, has_labels=len(in_train) > 1)


def tree_labels(tree: Tree) -> list[str | None]:
    """What training would take for the class of each of the tree's images."""
    with suppress(UserError):
        table = tree_table(tree)
        layout = layout_of(table)
        split, _ = given_splits(table, layout)
        return find_labels(table, layout, split, required=False).single()
    return [None] * len(tree.images)


def find_labels(table: Table, layout: Layout, split: np.ndarray, required: bool) -> Labels:
    """The label's column is taken out of `table`. Unless classes are `required`, nothing is refused."""
    folders = layout.class_folders()
    has_folders = len({folder.lower() for folder in folders} - NO_CLASS) > 1
    if required and not table.label_heading and not has_folders:
        _promote_column(table)
    heading = table.label_heading
    if heading and any(table.columns[heading]):
        labels = _from_column(table, heading)
        _fill_from_folders(labels, folders, split)
    elif required:
        labels = _from_folders(table, layout, folders, split)
    else:
        labels = Labels([() if folder.lower() in NO_CLASS else (folder,) for folder in folders])

    written = [name for each in labels.lists for name in each if name not in table.class_names]
    usual, notices = spellings(written, "Labels")
    labels.notices += notices
    merged = {each: tuple(dict.fromkeys(usual.get(name, name) for name in each)) for each in set(labels.lists)}
    labels.lists = [merged[each] for each in labels.lists]
    if required:
        _check(table, labels)
    return labels


def _promote_column(table: Table) -> None:
    """Take a column of another usual heading for the label, or columns of 0 and 1 of which each row has one."""
    if heading := next((each for each in OTHER_HEADINGS if each in table.columns), None):
        table.columns["label"] = table.columns.pop(heading)
        table.notices.append(f"The classes come from the {table.title(heading)}.")
    else:
        answers = {each: truths(cells) for each, cells in table.columns.items() if len(set(cells)) <= 3}
        ticks = {each: np.array([bool(answer) for answer in column]) for each, column in answers.items() if any(column)}
        counts = np.sum(list(ticks.values()), 0)
        if len(ticks) < 2 or np.mean(counts > 1) > FEW_WITH_SEVERAL or np.mean(counts == 1) < 0.5:
            return
        for each in ticks:
            del table.columns[each]
        table.columns["label"] = [SEVERAL.join(each for each in ticks if ticks[each][row]) for row in range(len(table))]
        table.notices.append(f"The classes are the columns {', '.join(ticks)}.")
        heading = next(iter(ticks))
    if heading in table.origins:
        table.origins["label"] = table.origins[heading]


def _from_column(table: Table, heading: str) -> Labels:
    cells = table.columns.pop(heading)
    marks = no_labels(set(cells)) - set(table.class_names)
    lists = _listed(set(cells) - marks, is_declared=bool(table.class_names))
    others = [f"The classes come from {heading!r}, not from {each!r}." for each in LABELS if each in table.columns]
    return Labels([lists.get(cell, ()) for cell in cells], table.origins.get(heading), marks, others)


def _listed(cells: set[str], is_declared: bool) -> dict[str, tuple[str, ...]]:
    """The labels in each cell."""
    if is_declared or any(SEVERAL in cell for cell in cells):
        return {cell: tuple(cell.split(SEVERAL)) for cell in cells}
    if all(re.fullmatch(r"\[.*\]|\(.*,.*\)|\{.*\}", cell) for cell in cells):  # a list, as pandas saves it
        return {cell: tuple(map("".join, re.findall(r"""'(.*?)'|"(.*?)"|([^\s,]+)""", cell[1:-1]))) for cell in cells}
    if all(THOUSANDS.fullmatch(cell) for cell in cells):
        return {cell: (cell,) for cell in cells}
    for separator in SEPARATORS:
        lists = {cell: tuple(filter(None, map(str.strip, cell.split(separator)))) or (cell,) for cell in cells}
        if _are_lists(list(lists.values()), separator):
            return lists
    return {cell: (cell,) for cell in cells}


def _are_lists(lists: list[tuple[str, ...]], separator: str) -> bool:
    """Whether these pieces combine as labels do, as in "dent crack", and not as the words of "red apple" do.

    A list is made of labels that other cells have too. It holds all of another cell, or they stand in other places.
    """
    cells_with: dict[str, list[frozenset[str]]] = defaultdict(list)
    places: dict[str, set[int]] = defaultdict(set)
    for pieces in lists:
        for place, piece in enumerate(pieces):
            cells_with[piece].append(frozenset(pieces))
            places[piece].add(place)

    def is_list(pieces: tuple[str, ...]) -> bool:
        own = frozenset(pieces)
        holds_another = any(sum(other <= own for other in cells_with[piece]) > 1 for piece in pieces)
        if separator == " ":
            return holds_another and all(len(cells_with[piece]) > 1 for piece in pieces)
        return holds_another or any(len(places[piece]) > 1 for piece in pieces)

    long = sorted(pieces for pieces in lists if len(pieces) > 1)
    sample = long[:: len(long) // 200 + 1]
    return bool(sample) and sum(map(is_list, sample)) >= len(sample) / 2


def _fill_from_folders(labels: Labels, folders: list[str], split: np.ndarray) -> None:
    """A table may cover only one split or one class. The other pictures then keep their class folders."""
    if labels.origin is None:
        return
    listed = np.array([bool(each) for each in labels.lists])
    classes = {name.casefold() for each in set(labels.lists) for name in each}
    pairs = {(each, folder) for each, folder in zip(labels.lists, folders, strict=True) if each}
    agree = all(each[0].casefold() == folder.casefold() for each, folder in pairs)
    uncovered = ~np.isin(split, split[listed])
    for row in np.flatnonzero(~listed):
        folder = folders[row]
        is_class = folder.lower() not in NO_CLASS or folder.casefold() in classes
        if is_class and (uncovered[row] or (agree and folder.casefold() not in classes)):
            labels.lists[row] = (folder,)


def _from_folders(table: Table, layout: Layout, folders: list[str], split: np.ndarray) -> Labels:
    """A held-out split that has no class folders, as Kaggle's test sets, gets no labels."""
    names = np.array(folders, object)
    wanted = ~np.isin(split, (UNKNOWN, NO_LABEL))
    trained = set(names[split == TRAIN])
    for part in (VALIDATION, TEST) if trained else ():
        own = set(names[split == part])
        if len(own) == 1 and not own & trained and own.pop().lower() in NO_CLASS:
            wanted[split == part] = False
    has_tables = table.columns or table.unused or table.notices or table.kind == ARRAY
    if has_tables and {name.lower() for name in names[wanted]} <= NO_CLASS:
        raise _no_classes(table)
    if len(loose := np.flatnonzero(wanted & (names == ""))):
        raise UserError(
            f"Found images in no class folder ({len(loose):,}, such as {table.names[loose[0]]}). Put every image in a "
            "subfolder named after its class, or give a metadata.csv with the columns file_name and label."
        )
    _refuse_crossed_folders([layout.inner[row] for row in np.flatnonzero(wanted)])
    return Labels([(name,) if is_wanted else () for name, is_wanted in zip(folders, wanted, strict=True)])


def _no_classes(table: Table) -> UserError:
    if "labels" in table.unused or "label" in table.unused:
        return UserError("The labels must be one class for each image: a whole number, a text or one-hot.")
    if table.label_heading:
        return UserError(f"The data has no classes: the {table.title(table.label_heading)} is empty.")
    if table.kind == ARRAY:
        return UserError("The data has no array called labels. Give one beside the images, such as in an .npz.")
    advice = "The data has no classes: it has no column headed label, and no subfolder for each class."
    others = [f"Its columns are {', '.join(table.columns)}."] if table.columns else []
    return UserError(" ".join([*table.notices[:3], advice, *others]))


def _refuse_crossed_folders(inner: list[str]) -> None:
    """In site1/cat, site1/dog, site2/cat and site2/dog, either level may be the class. Years and batches are not."""
    below: dict[str, set[str]] = defaultdict(set)
    for top, *rest in (name.split("/") for name in inner):
        below[top].update(rest[:1] if len(rest) > 1 else ())
    if len(below) < 2:
        return
    shared = sorted(name for name in set.intersection(*below.values()) if not re.search(r"\d", name))
    if len(shared) > 1:
        raise UserError(
            f"The folders {', '.join(list(below)[:5])} hold the same subfolders ({', '.join(shared[:5])}), so either "
            "could be the classes. Put each class's images directly in one folder, or give a metadata.csv with the "
            "columns file_name and label."
        )


def _check(table: Table, labels: Labels) -> None:
    labelled = sum(map(bool, labels.lists))
    if not labelled:
        raise UserError(f"No image has a label, so the data has no classes.{said_of(labels.marks)}")
    several = [row for row, each in enumerate(labels.lists) if len(each) > 1]
    if len(several) > FEW_WITH_SEVERAL * labelled:
        raise UserError(
            f"{len(several):,} images have several labels, such as {table.names[several[0]]} "
            f"({', '.join(labels.lists[several[0]])}), and a classifier gives one class to each. Give each image one "
            "label, or train without --classify, where each label becomes an attribute."
        )

"""Tables and labels as reading 2 took them, faults included, so that its runs find their data unchanged. Frozen."""

import csv
import io
import posixpath
import re
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np

from ...base.errors import UserError
from ..dataset import Contents
from .columns import MOST_VALUES, Rows, classes_of
from .tables import INDEX, Table, file_column
from .tree import Tree

LABELS = ("label", "labels", "class")
YES, NO = {"1", "true", "yes", "y"}, {"0", "-1", "false", "no", "n"}


def read_metadata(tree: Tree) -> tuple[Rows, list[str]]:
    """The rows of all the tables, and notices. A table's file names start from its own folder."""
    exact, loose = (
        {_spelled(file): file for file in tree.images},
        {_spelled(file).lower(): file for file in tree.images},
    )
    rows: Rows = {}
    notices = []
    for name in tree.tables:
        table, absent = _read_table(name, tree.read(name)), []
        for row, cell in enumerate(table.files):
            path = _spelled(posixpath.join(posixpath.dirname(name), cell.replace("\\", "/")))
            if file := exact.get(path) or loose.get(path.lower()):
                cells = {heading.lower(): _plain(column[row]) for heading, column in table.columns.items()}
                if rows.setdefault(file, cells) != cells:
                    raise table.mistake(row, f"names {cell} again, with other values")
            else:
                absent.append(cell)
        if absent:
            notices.append(f"{name} names images that are not there ({len(absent):,}, such as {absent[0]!r}).")
    return rows, notices


def labels(rows: Rows, files: list[str]) -> list[str | None] | None:
    """Each file's label, or None for a file that has none. Spellings that differ only in case are one class."""
    heading = next((name for name in LABELS if any(name in cells for cells in rows.values())), None)
    if heading is None:
        return None
    found = [unicodedata.normalize("NFC", rows.get(file, {}).get(heading, "")) for file in files]
    usual = {label.casefold(): label for label, _ in reversed(Counter(found).most_common())}
    return [usual[label.casefold()] or None for label in found]


def describe(contents: Contents, rows: Rows) -> None:
    """Give `contents` the factors and attributes of its files, and a notice for each column that is neither."""
    headings = dict.fromkeys(heading for cells in rows.values() for heading in cells if heading not in LABELS)
    factors, attributes = {}, {}
    for heading in headings:
        cells = [rows.get(file, {}).get(heading, "") for file in contents.files]
        try:
            if "" in cells:
                raise UserError(f"it has no value for {contents.files[cells.index('')]}")
            if len(set(cells)) == 1:
                raise UserError("it is the same for all images")
            if None in (answers := _truths(cells)):
                factors[heading] = _factor(heading, cells)
            else:
                attributes[heading] = answers
        except UserError as cause:
            contents.notices.append(f"The column {heading!r} of metadata.csv is not used: {cause}.")
    if factors:
        contents.factors, contents.factor_names = np.stack(list(factors.values()), 1), list(factors)
        contents.scored_factors = list(range(len(factors)))
    if attributes:
        contents.attributes, contents.attribute_names = np.array(list(attributes.values())).T.copy(), list(attributes)


def array_labels(arrays: dict[str, np.ndarray], path: Path) -> tuple[list[str], np.ndarray]:
    rows = arrays["labels"].reshape(len(arrays["labels"]), -1)
    one_hot = rows.shape[1] > 1 and np.isin(rows, (0, 1)).all() and (rows.sum(1) == 1).all()
    if (rows.shape[1] != 1 and not one_hot) or (rows.dtype.kind == "f" and not (rows % 1 == 0).all()):
        raise UserError(f"The labels in {path} must be one class for each image: a whole number, a text or one-hot.")
    values, labels = np.unique(rows.argmax(1) if one_hot else rows[:, 0], return_inverse=True)
    names = [_plain(name) for name in values.astype(str).tolist()]
    if "label_names" in arrays and values.dtype.kind in "iuf":
        if not 0 <= values[0] <= values[-1] < arrays["label_names"].size:
            raise UserError(f"The labels in {path} run from {values[0]} to {values[-1]}, outside its label_names.")
        names = arrays["label_names"].ravel().astype(str)[values.astype(int)].tolist()
    return names, labels.astype(np.int64)


def _factor(heading: str, cells: list[str]) -> np.ndarray:
    if re.fullmatch(r"(.*_)?id", heading) and len(set(cells)) > len(cells) / 2:
        raise UserError("it is an id")
    if all(re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?", cell) for cell in cells):
        return classes_of(np.array([float(cell.replace(",", ".")) for cell in cells]))
    words = [cell.casefold() for cell in cells]
    if not 1 < len(set(words)) <= min(MOST_VALUES, len(words) / 2):
        raise UserError(f"it holds {len(set(words)):,} different texts, which make no factor")
    return np.unique(words, return_inverse=True)[1].astype(np.int64)


def _read_table(name: str, content: bytes) -> Table:
    """Headings get underscores for spaces. Columns without headings are called 1, 2 and so on."""
    numbered = _rows(name, content)
    if numbered and len(numbered[0][1]) == 1 and numbered[0][1][0].isdecimal():
        del numbered[0]  # CelebA's own list begins with its length
    header = [] if not numbered or file_column(numbered[0][1]) is not None else numbered.pop(0)[1]
    header = ["_".join(heading.split()) for heading in header]
    if not numbered:
        raise UserError(f"{name} has no rows.")
    first, lowered = numbered[0][1], [heading.lower() for heading in header]
    place = lowered.index("file_name") if "file_name" in lowered else file_column(first)
    if place is None:
        raise UserError(f"{name} has no column of image files. Give it one, headed file_name.")
    if not header:
        header = [""] * (place + 1) + [str(number) for number in range(1, len(first) - place)]
    elif len(header) == len(first) - 1 and "file_name" not in lowered:
        header.insert(place, "")  # CelebA's own list has no heading over its files
    wanted = [k for k, heading in enumerate(header) if k != place and not INDEX.fullmatch(heading.lower())]
    if len({header[k].lower() for k in wanted}) < len(wanted):
        raise UserError(f"{name} has two columns with the same heading. Rename one.")
    for line, cells in numbered:
        if len(cells) > len(header):
            raise UserError(f"Line {line} of {name} has {len(cells)} values under {len(header)} headings.")
        cells.extend([""] * (len(header) - len(cells)))
    columns = {header[k]: [cells[k] for _, cells in numbered] for k in wanted}
    return Table(name, [cells[place] for _, cells in numbered], columns, [line for line, _ in numbered])


def _rows(name: str, content: bytes) -> list[tuple[int, list[str]]]:
    """The rows that are not empty, without their trailing empty cells."""
    try:
        text = content.decode("utf-8-sig")
        start = "".join(re.findall(r"[^\r\n]+", re.sub(r'"[^"]*"', "", text[:9999]))[:3])
        separator = max("\t;|,", key=lambda mark: start.count(mark) * (1 if mark == "," else 2))
        reader = csv.reader(
            io.StringIO(text, None), delimiter=separator if separator in start else " ", skipinitialspace=True
        )
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except (UnicodeDecodeError, csv.Error) as error:
        raise UserError(f"{name} is not a table in UTF-8 ({error}). Save it as CSV UTF-8.") from error
    for _, cells in rows:
        while cells and not cells[-1]:
            cells.pop()
    return [(line, cells) for line, cells in rows if cells]


def _plain(cell: str) -> str:
    """A whole number as people write it: a spreadsheet may have saved 1 as 1.0 or 1,00."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", cell)


def _truths(cells: list[str]) -> list[bool | None]:
    """Each cell as yes or no, or None if it is neither."""
    meanings = {cell: (word := _plain(cell).lower()) in YES or (False if word in NO else None) for cell in set(cells)}
    return [meanings[cell] for cell in cells]


def _spelled(path: str) -> str:
    return unicodedata.normalize("NFC", posixpath.normpath(path))

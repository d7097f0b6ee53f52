"""metadata.csv, as in the Hub's image folders: file_name, then a label, factors, or yes/no attributes."""

import posixpath
import re
import unicodedata
from collections import Counter

import numpy as np

from ...base.errors import UserError
from ..dataset import Contents
from .tables import Table, plain, read_table, truths
from .tree import Tree

LABELS = ("label", "labels", "class")
MOST_VALUES, BINS = 50, 10  # a numeric factor with more values is cut into bins of equal count

Rows = dict[str, dict[str, str]]  # an image's name in the tree -> its cells by heading, in lower case


def read_metadata(tree: Tree) -> tuple[Rows, list[str]]:
    """The rows of all the tables, and notices. A table's file names start from its own folder."""
    exact, loose = (
        {_spelled(file): file for file in tree.images},
        {_spelled(file).lower(): file for file in tree.images},
    )
    rows: Rows = {}
    notices = []
    for name in tree.tables:
        table, absent = read_table(name, tree.read(name)), []
        for row, cell in enumerate(table.files):
            path = _spelled(posixpath.join(posixpath.dirname(name), cell.replace("\\", "/")))
            if file := exact.get(path) or loose.get(path.lower()):
                if rows.setdefault(file, cells := _cells(table, row)) != cells:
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
            if None in (answers := truths(cells)):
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


def classes_of(values: np.ndarray) -> np.ndarray:
    """N numbers -> N classes from 0, in their order."""
    if len(np.unique(values)) > MOST_VALUES:
        values = np.digitize(values, np.quantile(values, np.arange(1, BINS) / BINS))
    return np.unique(values, return_inverse=True)[1].astype(np.int64)


def _factor(heading: str, cells: list[str]) -> np.ndarray:
    if re.fullmatch(r"(.*_)?id", heading) and len(set(cells)) > len(cells) / 2:
        raise UserError("it is an id")
    if all(re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?", cell) for cell in cells):
        return classes_of(np.array([float(cell.replace(",", ".")) for cell in cells]))
    words = [cell.casefold() for cell in cells]
    if not 1 < len(set(words)) <= min(MOST_VALUES, len(words) / 2):
        raise UserError(f"it holds {len(set(words)):,} different texts, which make no factor")
    return np.unique(words, return_inverse=True)[1].astype(np.int64)


def _cells(table: Table, row: int) -> dict[str, str]:
    return {heading.lower(): plain(cells[row]) for heading, cells in table.columns.items()}


def _spelled(path: str) -> str:
    return unicodedata.normalize("NFC", posixpath.normpath(path))

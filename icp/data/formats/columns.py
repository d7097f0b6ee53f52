"""The columns of metadata.csv as factors and attributes, which are scored, and as categories, which edits learn."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ...base.errors import UserError
from ..attributes import Category
from ..dataset import Contents
from .cells import blanks, numbers, spellings, truths

MOST_VALUES, BINS = 50, 10  # a numeric factor with more values is cut into bins of equal count

Rows = dict[str, dict[str, str]]  # an image's name in the tree -> its cells by heading, in lower case


@dataclass
class Column:
    """`values` has one for each cell that is not blank: booleans for an attribute, or a factor's classes from 0."""

    values: np.ndarray
    names: list[str]  # of the attribute that each value gives, or "" for none
    notices: list[str] = field(default_factory=list)


def describe(contents: Contents, rows: Rows, points: bool) -> list[Category]:
    """Give `contents` the factors and attributes of its files, and a notice for each column that is neither."""
    headings = dict.fromkeys(heading for cells in rows.values() for heading in cells)
    columns = ((heading, [rows.get(file, {}).get(heading, "") for file in contents.files]) for heading in headings)
    return describe_columns(contents, columns, "metadata.csv", points, rows)


def describe_columns(
    contents: Contents,
    columns: Iterable[tuple[str, list[str]]],
    table: str,
    points: bool = True,
    rows: Rows | None = None,
) -> list[Category]:
    """`describe`, from each heading with a cell for each of the files. `rows` may tell how numbers are written."""
    factors, attributes, categories = dict[str, np.ndarray](), dict[str, np.ndarray](), []
    for heading, cells in columns:
        blank = blanks(cells)
        known = np.array([cell not in blank for cell in cells])
        lacking = f"it has no value for {contents.files[known.argmin()]}"
        lacking += f", only {cells[known.argmin()]!r}" if cells[known.argmin()] else ""
        try:
            column = _read(heading, [cell for cell in cells if cell not in blank], points, rows or {})
            if not known.all() and not column.names:
                raise UserError(lacking)
        except UserError as cause:
            contents.notices.append(f"The column {heading!r} of {table} is not used: {cause}.")
            continue
        contents.notices += column.notices
        codes = np.full(len(cells), -1, np.int8)
        codes[known] = column.values
        categories += [Category(codes, column.names)] if column.names else []
        if known.all():
            (attributes if column.values.dtype == bool else factors)[heading] = column.values
        else:
            contents.notices.append(f"The column {heading!r} of {table} is used for edits only: {lacking}.")
    if factors:
        contents.factors, contents.factor_names = np.stack(list(factors.values()), 1), list(factors)
        contents.scored_factors = list(range(len(factors)))
    if attributes:
        contents.attributes, contents.attribute_names = np.stack(list(attributes.values()), 1), list(attributes)
    return categories


def classes_of(values: np.ndarray) -> np.ndarray:
    """N numbers -> N classes from 0, in their order."""
    if len(np.unique(values)) > MOST_VALUES:
        values = np.digitize(values, np.quantile(values, np.arange(1, BINS) / BINS))
    return np.unique(values, return_inverse=True)[1].astype(np.int64)


def _read(heading: str, cells: Sequence[str], points: bool, rows: Rows) -> Column:
    name, answers = heading.replace("_", " "), truths(cells)
    if None not in answers and not {"0", "-1"} <= set(cells):  # −1, 0 and 1 are three values
        column = Column(np.array(answers, bool), ["", name])
    elif re.fullmatch(r"(.*_)?id", heading) and len(set(cells)) > len(cells) / 2:
        raise UserError("it is an id")
    elif (amounts := numbers(cells, points, (cell for row in rows.values() for cell in row.values()))) is not None:
        distinct, firsts = np.unique(amounts, return_index=True)
        few = len(distinct) <= min(BINS, len(cells) / 2) and (distinct % 1 == 0).all()
        column = Column(classes_of(amounts), [f"{name}: {cells[row].lower()}" for row in firsts] if few else [])
    else:
        column = _texts(name, cells)
    if len(np.unique(column.values)) < 2:
        raise UserError("it is the same for all images" if cells else "it is empty")
    return column


def _texts(name: str, cells: Sequence[str]) -> Column:
    usual, notices = spellings(cells, f"Values of the column {name!r}")
    texts = sorted(set(usual.values()), key=lambda text: (text.casefold(), text))
    if len(texts) > max(1, min(MOST_VALUES, len(cells) / 2)):
        raise UserError(f"it holds {len(texts):,} different texts, which make no factor")
    lowered = [text.lower() for text in texts]
    names = [f"{name}: {text}" for text in (lowered if len(set(lowered)) == len(texts) else texts)]
    return Column(np.array([texts.index(usual[cell]) for cell in cells], np.int64), names, notices)

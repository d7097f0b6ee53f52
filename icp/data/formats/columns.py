"""A table's other columns as factors and attributes, which are scored, and as categories, which edits learn."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ...base.errors import UserError
from ..attributes import Category
from ..dataset import Contents
from ..table import SEVERAL, Table
from .cells import blanks, numbers, spellings, truths

MOST_VALUES, BINS = 50, 10  # a numeric factor with more values is cut into bins of equal count
MOST_TAGS = 256
# Columns that downloaders such as img2dataset add. They are about the file, and not about what it shows.
BOOKKEEPING = re.compile(r"(.*_)?(url|path)|original_(width|height)|key|error_message|sha256|md5|exif|file_?name|__.*")


@dataclass
class Column:
    """`values` has one for each cell that is not blank: booleans for an attribute, or a factor's classes from 0."""

    values: np.ndarray
    names: list[str]  # of the attribute that each value gives, or "" for none
    notices: list[str] = field(default_factory=list)


def describe(contents: Contents, table: Table, rows: np.ndarray) -> list[Category]:
    """Give `contents` the factors and attributes of these rows, and a notice for each column that is neither."""
    factors: dict[str, np.ndarray] = {}
    attributes: dict[str, np.ndarray] = {}
    categories: list[Category] = []
    unused = list(table.unused)
    for heading, column in table.columns.items():
        cells = [column[row] for row in rows]
        if _is_bookkeeping(heading, table):
            unused.append(heading)
            continue
        try:
            if any(SEVERAL in cell for cell in set(cells)):
                categories += tags([cell.split(SEVERAL) for cell in cells], f"{heading.replace('_', ' ')}: ")
                continue
            blank = blanks(cells)
            known = np.array([cell not in blank for cell in cells])
            beside = (cell for others in table.columns.values() for cell in others)
            found = _read(heading, [cell for cell in cells if cell not in blank], table.points, beside)
            gap = int(known.argmin())
            lacking = f"it has no value for {table.names[rows[gap]]}" + (cells[gap] and f", only {cells[gap]!r}")
            if not known.all() and not found.names:
                raise UserError(lacking)
        except UserError as cause:
            contents.notices.append(f"The {table.title(heading)} is not used: {cause}.")
            continue
        contents.notices += found.notices
        if found.names:
            codes = np.full(len(cells), -1, np.int8)
            codes[known] = found.values
            categories.append(Category(codes, found.names))
        if not known.all():
            contents.notices.append(f"The {table.title(heading)} is used for edits only: {lacking}.")
        elif found.values.dtype == bool:
            attributes[heading] = found.values
        else:
            factors[heading] = found.values
    if unused:
        contents.notices.append(f"These columns hold no class, number or tag, and are not used: {', '.join(unused)}.")
    factors |= _declared_factors(table, rows, contents.notices)
    if factors:
        contents.factors = np.stack(list(factors.values()), 1)
        contents.factor_names = list(factors)
        contents.scored_factors = list(range(len(factors)))
    if attributes:
        contents.attributes = np.stack(list(attributes.values()), 1)
        contents.attribute_names = list(attributes)
    return categories


def tags(lists: Sequence[Sequence[str]], prefix: str = "") -> list[Category]:
    """Each value that the rows list, as a category of yes and no."""
    names = sorted({name for each in lists for name in each} - {""})
    if len(names) > min(MOST_TAGS, len(lists) / 2):
        raise UserError(f"it lists {len(names):,} different values")
    return [Category(np.array([name in each for each in lists], np.int8), ["", prefix + name]) for name in names]


def _is_bookkeeping(heading: str, table: Table) -> bool:
    is_downloaded = "original_width" in table.columns
    return bool(BOOKKEEPING.fullmatch(heading)) or (is_downloaded and heading in ("width", "height", "status"))


def _declared_factors(table: Table, rows: np.ndarray, notices: list[str]) -> dict[str, np.ndarray]:
    factors = {}
    for name, column in table.factors.items():
        values = column[rows]
        if not np.isfinite(values).all():
            notices.append(f"{name} is not used: some images have no value for it.")
        elif values.min() == values.max():
            notices.append(f"{name} is not used: it is the same for all images.")
        else:
            factors[name] = classes_of(values)
    return factors


def classes_of(values: np.ndarray) -> np.ndarray:
    """N numbers -> N classes from 0, in their order."""
    if len(np.unique(values)) > MOST_VALUES:
        values = np.digitize(values, np.quantile(values, np.arange(1, BINS) / BINS))
    return np.unique(values, return_inverse=True)[1].astype(np.int64)


def _read(heading: str, cells: Sequence[str], points: bool, beside: Iterable[str]) -> Column:
    name, answers = heading.replace("_", " "), truths(cells)
    if None not in answers and not {"0", "-1"} <= set(cells):  # −1, 0 and 1 are three values
        column = Column(np.array(answers, bool), ["", name])
    elif re.fullmatch(r"(.*_)?id", heading) and len(set(cells)) > len(cells) / 2:
        raise UserError("it is an id")
    elif (amounts := numbers(cells, points, beside)) is not None:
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

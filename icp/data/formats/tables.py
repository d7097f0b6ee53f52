"""The one reader of tables with a row for each image: CelebA's lists and metadata.csv, however they were last saved."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from ...base.errors import UserError
from .tree import SUFFIXES

INDEX = re.compile(r"|index|unnamed:_\d+")  # the headings that pandas gives to its row numbers
FILE_HEADING = re.compile(r"file[-_ ]?name", re.IGNORECASE)
ID_HEADING = re.compile(r"(image|img|file|photo)?[-_ ]?(id|name|path|file)?", re.IGNORECASE)
SEPARATORS = ",;\t| "

Numbered = list[tuple[int, list[str]]]  # rows, each with its line in the file


class NoImageColumn(UserError):
    def __str__(self) -> str:
        return f"{self.args[0]} has no column of image files. Give it one, headed file_name."


@dataclass(frozen=True)
class Sheet:
    """`files` and each of `columns` have a cell for each row, and `lines` has each row's line in the file."""

    name: str
    files: list[str]
    columns: dict[str, list[str]]
    lines: list[int]
    separator: str = ","
    titles: dict[str, str] = field(default_factory=dict)  # each heading as it was written
    unused: list[str] = field(default_factory=list)  # the headings of columns that cannot be cells

    def mistake(self, row: int, what: str) -> UserError:
        return UserError(f"Line {self.lines[row]} of {self.name} {what}.")


def read_table(name: str, content: bytes) -> Sheet:
    """Headings get underscores for spaces. Columns without headings are called 1, 2 and so on."""
    try:
        text = content.decode("utf-8-sig")
        separator = max(SEPARATORS, key=lambda mark: _fit(text, mark))
        header, place, numbered = _body(list(_rows(text, separator)))
    except UnicodeDecodeError as error:
        raise UserError(f"{name} is not a table in UTF-8 ({error}). Save it as CSV UTF-8.") from error
    except csv.Error as error:
        raise UserError(f"{name} is not a table ({error}). Look for a quotation mark that is not closed.") from error
    if place is None:
        raise NoImageColumn(name)
    titles = header
    header = ["_".join(heading.split()) for heading in header]
    wanted = [k for k, heading in enumerate(header) if k != place and not INDEX.fullmatch(heading.lower())]
    if len({header[k].lower() for k in wanted}) < len(wanted):
        raise UserError(f"{name} has two columns with the same heading. Rename one.")
    for line, cells in numbered:
        if len(cells) > len(header):
            raise UserError(f"Line {line} of {name} has {len(cells)} values under {len(header)} headings.")
        # A quotation mark that is never closed takes the rows below it into its cell.
        if any("\n" in cell and file_column(re.split(f"[\n{separator}]", cell)[1:]) is not None for cell in cells):
            raise UserError(f"{name} has a quotation mark that is not closed, in or above line {line}.")
        cells.extend([""] * (len(header) - len(cells)))
    columns = {header[k]: [cells[k] for _, cells in numbered] for k in wanted}
    files = [cells[place] for _, cells in numbered]
    lines = [line for line, _ in numbered]
    return Sheet(name, files, columns, lines, separator, dict(zip(header, titles, strict=True)))


def file_heading(record: Mapping[str, object]) -> str | None:
    """The key under which a record names its image."""
    named = [key for key in record if FILE_HEADING.fullmatch(key)]
    holding = [key for key, value in record.items() if str(value).lower().endswith(SUFFIXES)]
    return next(iter([*named, *holding, *filter(ID_HEADING.fullmatch, record)]), None)


def file_column(cells: list[str]) -> int | None:
    return next((place for place, cell in enumerate(cells) if cell.lower().endswith(SUFFIXES)), None)


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, without their trailing empty cells."""
    reader = csv.reader(io.StringIO(text, None), delimiter=separator, skipinitialspace=True)
    for row in reader:
        cells = [cell.strip() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield reader.line_num, cells


def _fit(text: str, separator: str) -> tuple[bool, int, int]:
    """How well a separator sets the image files apart. Counting marks would be misled by a title, or by a;b;c;d."""
    with suppress(csv.Error):
        start = list(islice(_rows(text[: 2**17], separator), 50))
        header, place, numbered = _body(start)
        if place is not None and len(header) > place:
            rows = [cells for _, cells in numbered if len(cells) > 1 and file_column(cells) is not None]
            named = len(header) > 1 and bool(FILE_HEADING.fullmatch(header[place]))
            return named, len(rows), sum(len(cells) == len(header) for cells in rows)
    return False, -1, -1


def _body(numbered: Numbered) -> tuple[list[str], int | None, Numbered]:
    """The headings, the place of the files among them, and the rows below. What lies above is a title."""
    for row, (_, cells) in enumerate(islice(numbered, 50)):
        for place, cell in enumerate(cells):
            if FILE_HEADING.fullmatch(cell):
                return cells, place, numbered[row + 1 :]
    for row, (_, cells) in enumerate(numbered):
        if (found := file_column(cells)) is not None:
            above = numbered[row - 1][1] if row else []
            if len(above) < max(1, len(cells) - 1) or (len(above) == 1 and above[0].isdecimal()):
                above = [""] * (found + 1) + [str(number) for number in range(1, len(cells) - found)]
            elif len(above) < len(cells):
                above = [*above[:found], "", *above[found:]]  # CelebA's own list has no heading over its files
            return above, found, numbered[row:]
    for row, (_, cells) in enumerate(islice(numbered, 50)):  # names without their suffix, as Kaggle gives them
        for place, cell in enumerate(cells):
            if cell and ID_HEADING.fullmatch(cell):
                return cells, place, numbered[row + 1 :]
    return [], None, []

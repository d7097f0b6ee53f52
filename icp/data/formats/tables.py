"""The one reader of tables with a row for each image: CelebA's lists and metadata.csv, however they were last saved."""

import csv
import io
import re
from dataclasses import dataclass

from ...base.errors import UserError
from .tree import SUFFIXES

INDEX = re.compile(r"|index|unnamed:_\d+")  # the headings that pandas gives to its row numbers
YES, NO = {"1", "true", "yes", "y"}, {"0", "-1", "false", "no", "n"}


@dataclass(frozen=True)
class Table:
    """`files` and each of `columns` have a cell for each row, and `lines` has each row's line in the file."""

    name: str
    files: list[str]
    columns: dict[str, list[str]]
    lines: list[int]

    def mistake(self, row: int, what: str) -> UserError:
        return UserError(f"Line {self.lines[row]} of {self.name} {what}.")


def read_table(name: str, content: bytes) -> Table:
    """Headings get underscores for spaces. Columns without headings are called 1, 2 and so on."""
    numbered = _rows(name, content)
    if numbered and len(numbered[0][1]) == 1 and numbered[0][1][0].isdecimal():
        del numbered[0]  # CelebA's own list begins with its length
    header = [] if not numbered or _file_column(numbered[0][1]) is not None else numbered.pop(0)[1]
    header = ["_".join(heading.split()) for heading in header]
    if not numbered:
        raise UserError(f"{name} has no rows.")
    first, lowered = numbered[0][1], [heading.lower() for heading in header]
    place = lowered.index("file_name") if "file_name" in lowered else _file_column(first)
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


def plain(cell: str) -> str:
    """A whole number as people write it: a spreadsheet may have saved 1 as 1.0 or 1,00."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", cell)


def truths(cells: list[str]) -> list[bool | None]:
    """Each cell as yes or no, or None if it is neither."""
    meanings = {cell: (word := plain(cell).lower()) in YES or (False if word in NO else None) for cell in set(cells)}
    return [meanings[cell] for cell in cells]


def _file_column(cells: list[str]) -> int | None:
    return next((place for place, cell in enumerate(cells) if cell.lower().endswith(SUFFIXES)), None)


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

"""Typed values, as JSON and parquet hold them, turned into a table's cells."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ..table import LABELS, SEVERAL, Table
from .cells import plain

MOST_TEXTS = 4_096  # different ones. A column with more is captions or addresses, and is not kept in memory


def cell_of(value: Any, heading: str) -> str | None:
    """None if it cannot be a cell, as a box or an embedding cannot. A list of texts or of labels has several values."""
    if value is None:
        return ""
    if isinstance(value, list | tuple):
        kinds = (str, int) if heading in LABELS else (str,)
        if not all(isinstance(each, kinds) for each in value):
            return None
        return SEVERAL.join(plain(str(each)) for each in value)
    return None if isinstance(value, Mapping | bytes) else plain(str(value))


def fields(record: Mapping[Any, Any]) -> Iterator[tuple[str, Any]]:
    """A record's values by heading, with those one level down."""
    for key, value in record.items():
        if isinstance(value, Mapping):
            yield from ((str(inner).lower(), each) for inner, each in value.items() if inner not in record)
        else:
            yield str(key).lower(), value


class Columns:
    """Gathers records one at a time. Equal cells share one string."""

    def __init__(self) -> None:
        self.cells: dict[str, list[str]] = {}
        self.unused: dict[str, None] = {}
        self.count = 0
        self._distinct: dict[str, dict[str, str]] = {}

    def add(self, record: Mapping[Any, Any]) -> None:
        for heading, value in dict(fields(record)).items():
            if heading in self.unused:
                continue
            cell = cell_of(value, heading)
            distinct = self._distinct.setdefault(heading, {})
            is_free_text = isinstance(value, str | list) and len(distinct) > MOST_TEXTS and heading not in LABELS
            if cell is None or is_free_text:
                self.unused[heading] = None
                self.cells.pop(heading, None)
                distinct.clear()
                continue
            cells = self.cells.setdefault(heading, [])
            cells.extend([""] * (self.count - len(cells)))
            cells.append(distinct.setdefault(cell, cell))
        self.count += 1

    def finished(self) -> dict[str, list[str]]:
        return {heading: cells + [""] * (self.count - len(cells)) for heading, cells in self.cells.items()}


def add_records(table: Table, records: Iterable[Mapping[Any, Any]]) -> None:
    """Give `table` the columns of these records, which are one for each row."""
    columns = Columns()
    for record in records:
        columns.add(record)
    table.columns |= columns.finished()
    table.unused += columns.unused


def name_classes(table: Table, names: Mapping[str, list[str]]) -> None:
    """Put the `names` that are declared for a column, by its heading, in place of its numbers.

    Without a column that is headed as the label, the first of these is the label.
    """
    headings = [heading for heading in names if heading in table.columns]
    for heading in headings:
        table.columns[heading] = named(table.columns[heading], names[heading])
    label = table.label_heading
    if label in headings:
        table.class_names = names[label]
    elif headings and not label:
        table.columns["label"] = table.columns.pop(headings[0])
        table.class_names = names[headings[0]]


def named(cells: list[str], names: list[str]) -> list[str]:
    """Numbers that count from 0 become these names. Cells that are names already stay."""
    distinct = set(cells)
    if distinct <= {"", *names} and not all(name.isdecimal() for name in names):
        return cells
    by_number = {str(number): name for number, name in enumerate(names)} | {"-1": ""}
    renamed = {cell: SEVERAL.join(by_number.get(each, each) for each in cell.split(SEVERAL)) for cell in distinct}
    return [renamed[cell] for cell in cells]

"""Tables that lie beside the pictures, such as metadata.csv: reading each, and finding the picture of each row."""

import io
import json
import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from ...base.errors import UserError
from ..splits import SPLITS
from ..table import LABELS, SEVERAL, Table
from . import tables
from .cells import plain, truths
from .layout import is_unlabelled, split_of
from .parquet import class_names_in, image_column_in
from .records import Columns, named
from .tree import ROBOFLOW, is_metadata

ABSOLUTE = re.compile(r"/|~/|[A-Za-z]:/|file:")


def add_tables(
    table: Table, contents: Mapping[str, bytes], places: list[str] | None = None, optional: bool = False
) -> None:
    """Give `table` the columns of these files. Their rows name pictures by `places`, which default to their names.

    A metadata file that cannot be used is refused, since it may mark held-out pictures. A file of another name, or an
    `optional` one, need not be about these pictures.
    """
    places = places or table.names
    for name, content in contents.items():
        folder = posixpath.dirname(name)
        if not any(place.startswith(f"{folder}/" if folder else "") for place in places):
            folder = ""
        try:
            sheet = _read(name, content)
        except tables.NoImageColumn:
            if is_metadata(name) and not optional:
                raise
            continue
        if not sheet.files:
            table.notices.append(f"{name} has no rows.")
            continue
        rows = _Finder(places, folder).rows(sheet)
        found = len(set(rows) - {None})
        is_about_others = optional or not is_metadata(name) or folder != posixpath.dirname(name)
        if is_about_others and found < min(len(rows), len(table)) / 2:
            continue
        if not found:
            raise UserError(
                f"{name} names none of the images. Its file_name column should hold names like "
                f"{table.names[0]}, but has {sheet.files[0]!r}."
            )
        _join(table, sheet, rows)


def _join(table: Table, sheet: tables.Sheet, rows: list[int | None]) -> None:
    """A picture that has several rows gets all of their values."""
    columns = {heading.lower(): cells for heading, cells in sheet.columns.items()}
    if label := next((heading for heading in LABELS if heading in columns), None):
        columns[table.label_heading or "label"] = columns.pop(label)
    elif posixpath.basename(sheet.name).lower() == ROBOFLOW:
        columns = {"label": _ticked(sheet)}
    for heading, cells in columns.items():
        column = table.column(heading)
        table.origins.setdefault(heading, sheet.name)
        for row, cell in zip(rows, map(plain, cells), strict=True):
            if row is not None and cell and cell not in column[row].split(SEVERAL) and cell != column[row]:
                column[row] = f"{column[row]}{SEVERAL}{cell}" if column[row] else cell
    if split := _split_of_file(sheet.name):
        for row in rows:
            if row is not None and table.splits[row] in ("", "train"):
                table.splits[row] = split
    if absent := [cell for cell, row in zip(sheet.files, rows, strict=True) if row is None]:
        table.notices.append(f"{sheet.name} names images that are not there ({len(absent):,}, such as {absent[0]!r}).")
    table.unused += [heading for heading in sheet.unused if heading not in table.unused]
    table.points &= sheet.separator != ";"


def _ticked(sheet: tables.Sheet) -> list[str]:
    """Roboflow gives each class a column of 0 and 1."""
    ticks = {
        sheet.titles[heading]: truths(cells)
        for heading, cells in sheet.columns.items()
        if not is_unlabelled(f"{heading}/")
    }
    return [SEVERAL.join(name for name in ticks if ticks[name][row]) for row in range(len(sheet.files))]


def _split_of_file(name: str) -> str:
    """As of train.csv or test_labels.csv."""
    found = split_of(posixpath.splitext(posixpath.basename(name))[0])
    return SPLITS[found[0]] if found else ""


def _read(name: str, content: bytes) -> tables.Sheet:
    if name.lower().endswith(".jsonl"):
        return _of_records(name, _json_lines(name, content))
    if name.lower().endswith(".json"):
        return _of_records(name, _json_list(name, content))
    if name.lower().endswith(".parquet"):
        return _of_parquet(name, content)
    return tables.read_table(name, content)


def _json_list(name: str, content: bytes) -> list[dict[str, Any]]:
    try:
        records = json.loads(content)
    except ValueError as error:
        raise UserError(f"{name} is not JSON in UTF-8 ({error}). Mend it, or remove it.") from error
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise tables.NoImageColumn(name)
    return records


def _json_lines(name: str, content: bytes) -> Iterable[dict[str, Any]]:
    for number, line in enumerate(content.splitlines(), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except ValueError as error:
            raise UserError(f"Line {number} of {name} is not JSON in UTF-8 ({error}). Mend it.") from error
        if not isinstance(record, dict):
            raise UserError(f'Line {number} of {name} is not like {{"file_name": "1.jpg", "label": "cat"}}.')
        yield record


def _of_parquet(name: str, content: bytes) -> tables.Sheet:
    try:
        with ParquetFile(io.BytesIO(content)) as file:
            if image_column_in(file.schema_arrow):
                raise UserError(f"{name} holds images of its own. Give it another name.")
            sheet = _of_records(name, (record for batch in file.iter_batches(1_024) for record in batch.to_pylist()))
            names = class_names_in(file.schema_arrow)
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{name} is truncated or damaged ({error}). Download it again.") from error
    for heading in names.keys() & sheet.columns.keys():
        sheet.columns[heading] = named(sheet.columns[heading], names[heading])
    return sheet


def _of_records(name: str, records: Iterable[dict[str, Any]]) -> tables.Sheet:
    files = []
    columns = Columns()
    key = None
    for record in records:
        if key is None:
            key = tables.file_heading(record)
        if key is None:
            raise tables.NoImageColumn(name)
        files.append(str(record.pop(key, "")))
        columns.add(record)
    cells = {"_".join(heading.split()): column for heading, column in columns.finished().items()}
    return tables.Sheet(name, files, cells, list(range(1, len(files) + 1)), unused=list(columns.unused))


class _Finder:
    """Finds the picture that a row names. A table's file names start from its own `folder`."""

    def __init__(self, places: list[str], folder: str) -> None:
        self.folder = folder
        self.places = [_spelled(place) for place in places]
        self.exact = self._index(str)
        self.any_case = self._index(str.lower)
        self.stems = self._index(lambda path: posixpath.splitext(path)[0])
        self.namesakes: dict[str, list[int]] = {}
        self.folders: set[str] = set()

    def rows(self, sheet: tables.Sheet) -> list[int | None]:
        paths = [cell.replace("\\", "/") for cell in sheet.files]
        rows = [self._at(posixpath.join(self.folder, path)) for path in paths]
        # Paths from the root of a disk, which may be another machine's, or all from some other folder than the table's.
        are_elsewhere = all(row is None for row in rows)
        for number, path in enumerate(paths):
            if rows[number] is None and (are_elsewhere or ABSOLUTE.match(path)):
                hints = [_split_of_file(sheet.name), *(cells[number] for cells in sheet.columns.values())]
                row = self._by_its_end(path)
                rows[number] = self._by_its_name(path, hints) if row is None else row
        return rows

    def _index(self, key: Callable[[str], str]) -> dict[str, int]:
        """Without those pictures that share their key."""
        keys = list(map(key, self.places))
        counts = Counter(keys)
        return {each: row for row, each in enumerate(keys) if counts[each] == 1}

    def _at(self, path: str) -> int | None:
        path = _spelled(path)
        return self.exact.get(path, self.any_case.get(path.lower(), self.stems.get(path)))

    def _by_its_end(self, path: str) -> int | None:
        parts = path.split("/")
        for start in range(len(parts)):
            for top in (self.folder, ""):
                if (row := self._at(posixpath.join(top, *parts[start:]))) is not None:
                    return row
        return None

    def _by_its_name(self, path: str, hints: list[str]) -> int | None:
        """Among pictures of that name, the one whose folders best agree with the path and the row's other cells."""
        if not self.namesakes:
            self._gather_namesakes()
        *folders, name = _spelled(path).split("/")
        candidates = {row: self._folders_of(row) for row in self.namesakes.get(name.lower(), [])}
        if folders and (last := _token(folders[-1])) in self.folders:
            candidates = {row: tokens for row, tokens in candidates.items() if last in tokens}
        wanted = set(map(_token, [*folders, *hints]))
        agreement = {row: len(tokens & wanted) for row, tokens in candidates.items()}
        best = [row for row in agreement if agreement[row] == max(agreement.values())]
        return best[0] if len(best) == 1 else None

    def _gather_namesakes(self) -> None:
        for row, place in enumerate(self.places):
            if place.startswith(f"{self.folder}/" if self.folder else ""):
                name = posixpath.basename(place).lower()
                self.namesakes.setdefault(name, []).append(row)
                self.namesakes.setdefault(posixpath.splitext(name)[0], []).append(row)
                self.folders |= self._folders_of(row)

    def _folders_of(self, row: int) -> set[str]:
        return set(map(_token, self.places[row].split("/")[:-1]))


@lru_cache(4_096)
def _token(word: str) -> str:
    """The same for all the names of one split."""
    found = split_of(word)
    return SPLITS[found[0]] if found else word.lower()


def _spelled(path: str) -> str:
    return unicodedata.normalize("NFC", posixpath.normpath(path))

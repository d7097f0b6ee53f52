"""Files that describe the one picture whose name they share, as a WebDataset sample's .cls and .json do."""

import json
import posixpath
from collections.abc import Callable, Collection, Iterator
from typing import Any

from ...base.errors import UserError
from ..table import Table
from .records import add_records

LABEL_FILES = (".cls", ".cls.txt", ".label", ".class")
SUFFIXES = (*LABEL_FILES, ".json")


def among(names: list[str], pictures: list[str]) -> list[str]:
    """Those of `names` that describe one of the `pictures`."""
    found = [name for name in names if name.endswith(SUFFIXES)]
    if not found:
        return []
    stems = {stem for picture in pictures for stem in _stems(picture)}
    return [name for name in found if any(name.removesuffix(suffix) in stems for suffix in SUFFIXES)]


def add_sidecars(table: Table, files: Collection[str], read: Callable[[str], bytes]) -> None:
    """Give `table` the values of each picture's .json among `files`, and its .cls as the label."""

    def record(picture: str) -> dict[str, Any]:
        stems = list(_stems(picture))
        found: dict[str, Any] = {}
        if name := next((f"{stem}.json" for stem in stems if f"{stem}.json" in files), None):
            try:
                content = json.loads(read(name))
            except ValueError as error:
                raise UserError(f"{name} is damaged ({error}). Mend it, or remove it.") from error
            found = content if isinstance(content, dict) else {}
        if name := next((stem + suffix for stem in stems for suffix in LABEL_FILES if stem + suffix in files), None):
            found["label"] = read(name).decode("utf-8-sig", errors="backslashreplace")
        return found

    if files:
        add_records(table, map(record, table.names))


def sample_key(picture: str) -> str:
    """The name that the files of one sample share: 0001 for 0001.mask.png, but cat.7 for cat.7.jpg."""
    return list(_stems(picture))[-1]


def _stems(picture: str) -> Iterator[str]:
    stem, suffix = posixpath.splitext(picture)
    yield picture
    while suffix[1:2].isalpha():
        yield stem
        stem, suffix = posixpath.splitext(stem)

"""metadata.csv, as in the Hub's image folders: which image each row is about, its label, and its split."""

import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ...base.errors import UserError
from ..splits import SPLITS, TEST, TRAIN, VALIDATION
from .cells import blanks, no_labels, plain, said_of, spellings, truths
from .columns import Rows
from .layout import split_of
from .tables import read_table
from .tree import Tree

LABELS = ("label", "labels", "class")
SPLIT_HEADING = re.compile(r"(.*_)?(split|partition)")
NUMBERED_SPLITS = {"0": TRAIN, "1": VALIDATION, "2": TEST}  # as in CelebA


@dataclass
class Metadata:
    """`rows` has the cells of all the columns that `labels` and `splits` have not taken."""

    rows: Rows = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    points: bool = True  # whether 1.234 is near 1. Spreadsheets that write a decimal comma separate with semicolons

    @property
    def headings(self) -> list[str]:
        return list(dict.fromkeys(heading for cells in self.rows.values() for heading in cells))

    def labels(self, files: list[str]) -> tuple[list[str | None], list[str]] | None:
        """Each file's label, or None for a file that has none; and notices. None if there is no such column."""
        if "label" not in self.headings:
            return None
        cells = self._take("label", files)
        marks = no_labels(cells)
        usual, notices = spellings([cell for cell in cells if cell not in marks], "Labels")
        if without := [file for file, cell in zip(files, cells, strict=True) if cell in marks]:
            notices.append(
                f"Left out images that have no label in metadata.csv ({len(without):,}, such as {without[0]})."
                + said_of(marks)
            )
        notices += [f"The classes come from 'label', not from {name!r}." for name in LABELS if name in self.headings]
        return [usual.get(cell) for cell in cells], notices

    def splits(self, files: list[str], by_folder: np.ndarray) -> np.ndarray:
        """Each file's split. A column may divide a split's folder further, but not train on a held-out one."""
        found = {heading: parts for heading in self.headings if (parts := self._splits_in(heading, files))}
        split, said = by_folder.copy(), dict[str, str]()
        for heading, parts in found.items():
            self._take(heading, files)
            for row, (file, part) in enumerate(zip(files, parts, strict=True)):
                if part is None:
                    continue
                if file in said and part != split[row]:
                    raise UserError(
                        f"The columns {said[file]!r} and {heading!r} of metadata.csv put {file} in different splits. "
                        "Keep one of them."
                    )
                if part == TRAIN != by_folder[row]:
                    raise UserError(
                        f"The column {heading!r} of metadata.csv says to train on {file}, but its folder is for "
                        f"{SPLITS[by_folder[row]]}. Move the image, or change its row."
                    )
                split[row], said[file] = part, heading
        silent = [file for file, part in zip(files, split, strict=True) if part == TRAIN and file not in said]
        if silent and any(TRAIN in parts for parts in found.values()):
            self.notices.append(
                f"Images that have no split in metadata.csv count as training images ({len(silent):,}, such as "
                f"{silent[0]})."
            )
        return split

    def _splits_in(self, heading: str, files: list[str]) -> list[int | None] | None:
        """If the column is one of splits: it is headed so, holds only their names, or is like is_valid."""
        cells = [self.rows.get(file, {}).get(heading, "") for file in files]
        words, headed = set(cells) - blanks(cells), bool(SPLIT_HEADING.fullmatch(heading))
        asked = split_of(heading.removeprefix("is_").removesuffix("_image")) if heading.startswith("is_") else None
        if asked and not asked[1] and None not in truths(list(words)):
            yes, no = (TRAIN, TEST) if asked[0] == TRAIN else (asked[0], None)
            return [yes if answer else None if answer is None else no for answer in truths(cells)]
        if headed and words == NUMBERED_SPLITS.keys():
            return [NUMBERED_SPLITS.get(cell) for cell in cells]
        parts = {word: part for word in words if (part := _split_named(word)) is not None}
        if headed and parts and (unknown := words - parts.keys()):
            raise UserError(
                f"The column {heading!r} of metadata.csv holds {min(unknown)!r}. Write train, validation or test."
            )
        if headed and not parts:
            self.notices.append(
                f"The column {heading!r} of metadata.csv does not set the splits. For that, it must hold train, "
                "validation or test."
            )
        counts = heading != "label" and parts.keys() == words and len(set(parts.values())) > (0 if headed else 1)
        return [parts.get(cell) for cell in cells] if counts else None

    def _take(self, heading: str, files: list[str]) -> list[str]:
        taken = {file: cells.pop(heading, "") for file, cells in self.rows.items()}
        return [taken.get(file, "") for file in files]


def read_metadata(tree: Tree) -> Metadata:
    """The rows of all the tables. A table's file names start from its own folder."""
    found = Metadata()
    for name in tree.tables:
        table, folder = read_table(name, tree.read(name)), posixpath.dirname(name)
        columns = {heading.lower(): cells for heading, cells in table.columns.items()}
        if label := next((heading for heading in LABELS if heading in columns), None):
            columns["label"] = columns.pop(label)
        files = _images_named(table.files, folder, tree.images)
        for row, file in enumerate(files):
            cells = {heading: plain(column[row]) for heading, column in columns.items()}
            if file and found.rows.setdefault(file, cells) != cells:
                raise table.mistake(row, f"names {table.files[row]} again, with other values")
        if absent := [cell for cell, file in zip(table.files, files, strict=True) if not file]:
            found.notices.append(f"{name} names images that are not there ({len(absent):,}, such as {absent[0]!r}).")
        found.points &= table.separator != ";"
    return found


def _images_named(cells: list[str], folder: str, images: list[str]) -> list[str | None]:
    """The image that each cell names, if there is exactly one."""
    exact, loose = _index(images, str), _index(images, str.lower)
    stems = _index(images, lambda path: posixpath.splitext(path)[0])

    def image(path: str) -> str | None:
        return exact.get(path := _spelled(path)) or loose.get(path.lower()) or stems.get(path)

    paths = [cell.replace("\\", "/") for cell in cells]
    files = [image(posixpath.join(folder, path)) for path in paths]
    # Paths from the root of a disk, which may be another machine's, or all from some other folder than the table's.
    elsewhere = not any(files)
    bare = _index([each for each in images if each.startswith(f"{folder}/" if folder else "")], posixpath.basename)
    for row, path in enumerate(paths):
        if not files[row] and (elsewhere or re.match(r"/|~/|[A-Za-z]:/|file:", path)):
            parts = path.split("/")
            tails = (posixpath.join(top, *parts[start:]) for start in range(len(parts)) for top in (folder, ""))
            files[row] = next(filter(None, map(image, tails)), None) or bare.get(_spelled(path))
    return files


def _index(images: list[str], key: Callable[[str], str]) -> dict[str, str]:
    """By `key`, without those images that share theirs."""
    keys = [key(_spelled(image)) for image in images]
    counts = Counter(keys)
    return {each: image for each, image in zip(keys, images, strict=True) if counts[each] == 1}


def _split_named(word: str) -> int | None:
    if re.fullmatch(r"h[oe]ld[-_ ]?out", word.lower()):
        return TEST
    found = split_of(word)
    return found[0] if found and found[1] in ("", "public", "private") else None


def _spelled(path: str) -> str:
    return unicodedata.normalize("NFC", posixpath.normpath(path))

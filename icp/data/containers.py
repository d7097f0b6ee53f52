"""Opening whatever `--data` names as one `Table`: a folder, a zip, tar or parquet files, or an array.

The `datasets` library is not used: version 5.2 drops a folder named `holdout`, and merges a tar's files that have dots
in their names.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from ..base.errors import UserError
from ..base.images import UnreadableImage
from .formats import arrays, cards, metadata, parquet, shards, sidecars, tars
from .formats.records import name_classes
from .formats.tree import Tree, is_metadata, is_table, open_tree
from .progress import bar
from .table import Source, Table, concatenate

PREVIEWED_SHARDS = 4


class Container(Protocol):
    def watched(self) -> Sequence[str | Path]:
        """Every file that has a say in the table."""

    def table(self) -> Table: ...

    def preview(self) -> tuple[Table, int]:
        """Enough pictures to draw a sample from, and about how many there are in all."""


def open_container(path: Path, has_range: bool = False) -> Container:
    """No picture is read yet. `has_range` says that the user has stated black and white."""
    if path.is_dir():
        return _of_folder(path)
    if path.suffix.lower() in arrays.SUFFIXES:
        return _Array(path, has_range)
    if not path.name.lower().endswith(shards.SUFFIXES):
        raise UserError(f"{path} is a file. Give a folder, or a .zip, .tar, .parquet, .npz or .npy.")
    files = [path] if path.exists() else shards.expand(path)
    top = Path(os.path.commonpath([file.parent for file in files]))
    splits = shards.choose([file.relative_to(top).as_posix() for file in files], {})
    own = {f"{shards.stem(name)}.csv" for name in splits}
    beside = [name for name in sorted(os.listdir(top)) if is_metadata(name) or name in own]
    return _Shards(path, top, splits, beside)


def tree_table(tree: Tree) -> Table:
    """A folder's or a zip's pictures, with all that the files in it say of them."""
    table = _pictures_in(tree, tree.images)
    _describe(table, tree)
    return table


def _of_folder(path: Path) -> Container:
    with open_tree(path) as tree:
        card = cards.read_card(path / cards.CARD)
        splits = shards.choose(tree.archives, card)
        if splits and (len(tree.images) < shards.LOOSE_IMAGES or cards.declared(splits, card)):
            holds_pictures = [name for name in splits if not is_table(name) or parquet.image_column(path / name)]
            if holds_pictures:
                tables = [name for name in tree.tables if name not in holds_pictures]
                return _Shards(path, path, {name: splits[name] for name in holds_pictures}, tables)
        if not tree.images:
            raise UserError(f"Found no images in {path}. Give one that holds files such as .jpg, .png or .heic.")
        return _Folder(tree, card)


@dataclass(frozen=True)
class _Folder:
    tree: Tree
    card: cards.Card

    def watched(self) -> list[str]:
        names = [*self.tree.images, *self.tree.tables, *self.tree.sidecars]
        if self.card:
            names.append(cards.CARD)
        return [f"{self.tree.path}/{name}" for name in names]

    def table(self) -> Table:
        table, _ = self.preview()
        if others := len(self.tree.images) - len(table):
            table.notices.append(f"Left out {others:,} images that {cards.CARD} does not list as its default data.")
        _describe(table, self.tree)
        name_classes(table, cards.class_names(self.card))
        return table

    def preview(self) -> tuple[Table, int]:
        splits = cards.declared(self.tree.images, self.card)
        table = _pictures_in(self.tree, sorted(splits) or self.tree.images)
        table.splits = [splits.get(name, "") for name in table.names]
        return table, len(table)


@dataclass(frozen=True)
class _Shards:
    """`splits` has the name of each shard's split. The shards and the `tables` beside them are named from `top`."""

    path: Path
    top: Path
    splits: dict[str, str]
    tables: list[str]

    def watched(self) -> list[Path]:
        return [self.top / name for name in (*self.splits, *self.tables, cards.CARD)]

    def table(self) -> Table:
        parts = self._read(list(self.splits))
        table = self._joined(parts)
        # Beside one file that the user named, a table may well be about other pictures.
        is_named = self.path != self.top
        if self.tables and not (is_named and (table.origins or self.path.suffix.lower() == ".parquet")):
            places = [f"{shards.stem(shard)}/{name}" for shard, part in parts.items() for name in part.names]
            contents = {name: (self.top / name).read_bytes() for name in self.tables}
            metadata.add_tables(table, contents, places, optional=is_named)
        if not table.class_names:
            name_classes(table, cards.class_names(cards.read_card(self.top / cards.CARD)))
        return table

    def preview(self) -> tuple[Table, int]:
        names = self._with_pictures(list(self.splits))
        chosen = [names[int(place)] for place in np.unique(np.linspace(0, len(names) - 1, PREVIEWED_SHARDS).round())]
        table = self._joined(self._read(chosen))
        whole, seen = (sum((self.top / name).stat().st_size for name in each) for each in (names, chosen))
        return table, round(len(table) * whole / seen)

    def _with_pictures(self, names: list[str]) -> list[str]:
        """Beside tars, parquet files may hold only their metadata."""
        tables = [name for name in names if name.lower().endswith(".parquet")]
        found = [name for name in tables if parquet.image_column(self.top / name)]
        found = found or [name for name in names if name not in tables]
        if not found:
            raise UserError(f"Found no images in {self.path}. A parquet file needs a column of encoded images.")
        return found

    def _read(self, names: list[str]) -> dict[str, Table]:
        names = self._with_pictures(names)
        parts = {}
        with bar("Reading the labels", len(names), "shard") as progress:
            for name in names:
                parts[name] = self._read_one(name)
                if self.splits[name]:
                    parts[name].splits = [self.splits[name]] * len(parts[name])
                progress.update()
        return parts

    def _read_one(self, name: str) -> Table:
        path = self.top / name
        if name.lower().endswith(".parquet"):
            return parquet.read_parquet(path)
        if name.lower().endswith(shards.TARS):
            return tars.read_tar(path)
        with open_tree(path) as tree:
            table = tree_table(tree)
        if len(self.splits) > 1 and not any("/" in inner for inner in table.names):  # as in cats.zip and dogs.zip
            table.names = [f"{shards.stem(name)}/{inner}" for inner in table.names]
        return table

    def _joined(self, parts: dict[str, Table]) -> Table:
        tables = list(parts.values())
        table = concatenate(tables, tables[0].kind)
        if not len(table):
            raise UserError(f"Found no images in {self.path}. Give one that holds files such as .jpg, .png or .heic.")
        return table


@dataclass(frozen=True)
class _Array:
    path: Path
    has_range: bool

    def watched(self) -> list[Path]:
        return [self.path]

    def table(self) -> Table:
        return arrays.read_arrays(self.path, self.has_range)

    def preview(self) -> tuple[Table, int]:
        table = self.table()
        return table, len(table)


def _pictures_in(tree: Tree, names: list[str]) -> Table:
    def pictures(rows: Sequence[int]) -> Iterator[Source]:
        with open_tree(tree.path) if tree.archive else nullcontext(tree) as opened:
            for row in rows:
                try:
                    yield opened.source(names[row])
                except UnreadableImage as error:
                    yield error

    return Table(names, pictures, "a folder")


def _describe(table: Table, tree: Tree) -> None:
    sidecars.add_sidecars(table, set(tree.sidecars), tree.read)
    metadata.add_tables(table, {name: tree.read(name) for name in tree.tables})

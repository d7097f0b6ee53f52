"""Image data sets in the Hub's parquet layout: SPLIT-*.parquet, with each image's encoded bytes in a struct."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from ...base.errors import UserError
from ...base.sizes import in_bytes
from ..progress import notify
from ..splits import SPLIT_NAMES
from ..table import Table
from .records import add_records, name_classes

IMAGE_COLUMNS = ("image", "img", "jpg", "png")  # preferred, of several
AT_ONCE = 2**23  # bytes of images


def find(path: Path, column: str | None = None) -> list[Path]:
    """The shards, train first, of the nearest folder at or under `path` that has some (with `column`, if given)."""
    for pattern in ("*.parquet", "*/*.parquet", "*/*/*.parquet"):
        found = sorted(file for file in path.glob(pattern) if _split_name(file) in SPLIT_NAMES)
        for folder in dict.fromkeys(file.parent for file in found):
            shards = [file for file in found if file.parent == folder]
            if column is None or column in schema(shards[0]).names:
                return sorted(shards, key=lambda file: SPLIT_NAMES[_split_name(file)])
    return []


def download(repo: str, folder: str, size: int, terms: str) -> list[Path]:
    from huggingface_hub import snapshot_download  # slow to import, and needed once

    said = f"Downloading {repo} ({in_bytes(size)}) from the Hugging Face Hub."
    notify(f"{said} {terms} To use a copy of your own, pass --data.")
    remedy = "Check the connection and the free space and run the command again, or pass a local copy as --data."
    try:
        snapshot = snapshot_download(repo, repo_type="dataset", allow_patterns=f"{folder}/*.parquet")
    except Exception as error:  # the client lets through the errors of whichever HTTP library its release uses
        raise UserError(f"Could not download {repo}: {error}\n{remedy}") from error
    # Offline, the client hands back whatever an interrupted download left.
    shards = find(Path(snapshot) / folder)
    promised = {_split_name(file): int(match[1]) for file in shards if (match := re.search(r"-of-(\d+)", file.name))}
    if not {"train", "test"} <= set(map(_split_name, shards)) or len(shards) < sum(promised.values()):
        raise UserError(f"The download of {repo} is incomplete. {remedy}")
    return shards


def schema(shard: Path) -> pa.Schema:
    with _reading(shard) as file:
        return file.schema_arrow


def class_names(shard: Path, column: str) -> list[str]:
    return class_names_in(schema(shard)).get(column.lower(), [])


def class_names_in(fields: pa.Schema) -> dict[str, list[str]]:
    """The names that the Hub's metadata gives to the values of columns, by their headings in lower case."""
    metadata = json.loads((fields.metadata or {}).get(b"huggingface", "{}"))
    found = {}
    for column, feature in metadata.get("info", {}).get("features", {}).items():
        inner = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        if isinstance(inner, dict) and isinstance(inner.get("names"), list):
            found[column.lower()] = inner["names"]
    return found


def splits(shards: list[Path]) -> np.ndarray:
    """Each row's split."""
    parts = []
    for shard in shards:
        with _reading(shard) as file:
            parts.append(np.full(file.metadata.num_rows, SPLIT_NAMES[_split_name(shard)], np.int8))
    return np.concatenate(parts)


def columns(shards: list[Path], names: list[str]) -> np.ndarray:
    """Rows × names, of columns that hold numbers."""
    parts = []
    for shard in shards:
        with _reading(shard) as file:
            table = file.read(names)
            parts.append(np.stack([table[name].to_numpy() for name in names], axis=1))
    return np.concatenate(parts)


def images(shards: list[Path], column: str) -> Iterator[tuple[str, bytes]]:
    """Each row's name and encoded image, a few rows in memory at a time."""
    for shard in shards:
        with _reading(shard) as file:
            count = min(256, 1 + AT_ONCE * file.metadata.num_rows // shard.stat().st_size)
            batches = file.iter_batches(count, columns=[column], use_threads=False)
            for row, stored in enumerate(cell for batch in batches for cell in batch[column].to_pylist()):
                cell = stored if isinstance(stored, dict) else {"bytes": stored}
                yield cell.get("path") or f"{shard.name}:{row}", cell.get("bytes") or b""


def image_column(shard: Path) -> str | None:
    return image_column_in(schema(shard))


def image_column_in(fields: pa.Schema) -> str | None:
    """The Hub's struct of `bytes` and `path`, or plain bytes."""
    found = [each.name for each in fields if _holds_bytes(each.type)]
    return next((name for name in found if name.lower() in IMAGE_COLUMNS), found[0] if found else None)


def read_parquet(shard: Path) -> Table:
    """Every column becomes cells, or is named as unused."""
    fields = schema(shard)
    image = str(image_column_in(fields))

    def pictures(rows: Sequence[int]) -> Iterator[bytes]:
        stream = enumerate(images([shard], image))
        last = -1
        for row in rows:
            if row <= last:
                stream = enumerate(images([shard], image))
            last = row
            yield next(content for number, (_, content) in stream if number == row)

    table = Table(_names(shard, image), pictures, "shards")
    others = [each for each in fields if each.name != image]
    table.unused = [each.name.lower() for each in others if _is_bulky(each)]
    with _reading(shard) as file:
        for field in others:
            if not _is_bulky(field):
                batches = file.iter_batches(4_096, columns=[field.name], use_threads=False)
                add_records(table, (record for batch in batches for record in batch.to_pylist()))
    name_classes(table, class_names_in(fields))
    return table


def _is_bulky(field: pa.Field) -> bool:
    """Other pictures and embeddings are not worth reading."""
    kind = field.type
    return _holds_bytes(kind) or (hasattr(kind, "value_field") and pa.types.is_floating(kind.value_type))


def _holds_bytes(kind: pa.DataType) -> bool:
    if pa.types.is_struct(kind):
        return kind.get_field_index("bytes") >= 0
    return bool(pa.types.is_binary(kind) or pa.types.is_large_binary(kind))


def _names(shard: Path, column: str) -> list[str]:
    with _reading(shard) as file:
        kind, paths = file.schema_arrow.field(column).type, [None] * file.metadata.num_rows
        if pa.types.is_struct(kind) and kind.get_field_index("path") >= 0:
            paths = file.read([f"{column}.path"]).flatten().column(0).to_pylist()
    return [path or f"{shard.name}:{row}" for row, path in enumerate(paths)]


def _split_name(shard: Path) -> str:
    return shard.stem.partition("-")[0].lower()


@contextmanager
def _reading(shard: Path) -> Iterator[ParquetFile]:
    try:
        with ParquetFile(shard, pre_buffer=False, buffer_size=2**20) as file:
            yield file
    except (pa.ArrowException, OSError, KeyError) as error:
        raise UserError(f"{shard} is truncated, damaged or lacks a column ({error}). Download it again.") from error

"""Image data sets in the Hub's parquet layout: SPLIT-*.parquet, with each image's encoded bytes in a struct."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from ...base.errors import UserError
from ...base.sizes import in_bytes
from ..progress import notify
from ..splits import SPLIT_NAMES
from .cells import plain
from .metadata import LABELS
from .shards import Catalogue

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
    """The names that the Hub's metadata gives to a label column's values, if any."""
    metadata = json.loads((schema(shard).metadata or {}).get(b"huggingface", "{}"))
    feature = metadata.get("info", {}).get("features", {}).get(column)
    return feature.get("names", []) if isinstance(feature, dict) else []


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
    """The Hub's struct of `bytes` and `path`, or plain bytes."""
    found = [each.name for each in schema(shard) if _holds_bytes(each.type)]
    return next((name for name in found if name.lower() in IMAGE_COLUMNS), found[0] if found else None)


def catalogue(shards: list[Path]) -> Catalogue:
    """The first shard's columns count. Without a column headed as one, the first with named classes is the label."""
    image = image_column(shards[0])
    others = [each.name for each in schema(shards[0]) if each.name != image]
    headings = {name.lower(): name for name in others if name.lower() in LABELS or _is_plain(shards[0], name)}
    named = [heading for heading, name in headings.items() if class_names(shards[0], name)]
    if named and not headings.keys() & LABELS:
        headings["label"] = headings.pop(named[0])
    rows = [_names(shard, str(image)) for shard in shards]

    def column(heading: str) -> list[str]:
        return [cell for shard in shards for cell in _cells(shard, headings[heading])]

    def contents() -> Iterator[bytes]:
        return (content for _, content in images(shards, str(image)))

    names, unused = [name for each in rows for name in each], [name for name in others if name not in headings.values()]
    return Catalogue(names, list(map(len, rows)), list(headings), column, contents, unused)


def _holds_bytes(kind: pa.DataType) -> bool:
    if pa.types.is_struct(kind):
        return kind.get_field_index("bytes") >= 0
    return bool(pa.types.is_binary(kind) or pa.types.is_large_binary(kind))


def _is_plain(shard: Path, column: str) -> bool:
    """Whether it holds truths, numbers or texts that repeat, by its first rows."""
    with _reading(shard) as file:
        kind = file.schema_arrow.field(column).type
        if not (pa.types.is_string(kind) or pa.types.is_large_string(kind)):
            return not (pa.types.is_nested(kind) or _holds_bytes(kind))
        first = next(file.iter_batches(1_024, columns=[column]), None)
        return first is None or len(first[column].unique()) <= 512


def _names(shard: Path, column: str) -> list[str]:
    with _reading(shard) as file:
        kind, paths = file.schema_arrow.field(column).type, [None] * file.metadata.num_rows
        if pa.types.is_struct(kind) and kind.get_field_index("path") >= 0:
            paths = file.read([f"{column}.path"]).flatten().column(0).to_pylist()
    return [path or f"{shard.name}:{row}" for row, path in enumerate(paths)]


def _cells(shard: Path, column: str) -> list[str]:
    """Equal cells share one string, and a class's number becomes its name."""
    names = dict(enumerate(class_names(shard, column)))
    with _reading(shard) as file:
        if column not in file.schema_arrow.names or pa.types.is_nested(file.schema_arrow.field(column).type):
            return [""] * file.metadata.num_rows
        values = file.read([column]).column(0).to_pylist()
    texts = {each: "" if each is None else names.get(each, "") if names else plain(str(each)) for each in set(values)}
    return [texts[each] for each in values]


def _split_name(shard: Path) -> str:
    return shard.stem.partition("-")[0].lower()


@contextmanager
def _reading(shard: Path) -> Iterator[ParquetFile]:
    try:
        with ParquetFile(shard, pre_buffer=False, buffer_size=2**20) as file:
            yield file
    except (pa.ArrowException, OSError, KeyError) as error:
        raise UserError(f"{shard} is truncated, damaged or lacks a column ({error}). Download it again.") from error

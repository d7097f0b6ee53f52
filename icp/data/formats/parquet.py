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
from ..progress import notify
from ..splits import SPLIT_NAMES


def find(path: Path, column: str | None = None) -> list[Path]:
    """The shards, train first, of the nearest folder at or under `path` that has some (with `column`, if given)."""
    for pattern in ("*.parquet", "*/*.parquet", "*/*/*.parquet"):
        found = sorted(file for file in path.glob(pattern) if _split_name(file) in SPLIT_NAMES)
        for folder in dict.fromkeys(file.parent for file in found):
            shards = [file for file in found if file.parent == folder]
            if column is None or column in schema(shards[0]).names:
                return sorted(shards, key=lambda file: SPLIT_NAMES[_split_name(file)])
    return []


def download(repo: str, folder: str, size: str, terms: str) -> list[Path]:
    from huggingface_hub import snapshot_download  # slow to import, and needed once

    notify(f"Downloading {repo} ({size}) from the Hugging Face Hub. {terms} To use a copy of your own, pass --data.")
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
    return metadata.get("info", {}).get("features", {}).get(column, {}).get("names", [])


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
            batches = file.iter_batches(256, columns=[column], use_threads=False)
            for row, cell in enumerate(cell or {} for batch in batches for cell in batch[column].to_pylist()):
                yield cell.get("path") or f"{shard.name}:{row}", cell.get("bytes") or b""


def _split_name(shard: Path) -> str:
    return shard.stem.partition("-")[0].lower()


@contextmanager
def _reading(shard: Path) -> Iterator[ParquetFile]:
    try:
        with ParquetFile(shard, pre_buffer=False, buffer_size=2**20) as file:
            yield file
    except (pa.ArrowException, OSError, KeyError) as error:
        raise UserError(f"{shard} is truncated, damaged or lacks a column ({error}). Download it again.") from error

"""Tar files: a packed folder, or a WebDataset shard. Their members may lie in any order."""

import gzip
import tarfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

import numpy as np

from ...base.errors import UserError
from ..table import Table
from . import metadata, sidecars, tree

MOST_FIELDS = 8  # pictures in one sample


def read_tar(path: Path) -> Table:
    """A tar has no index, so this goes through it once, and notes where each picture lies."""
    pictures: list[tuple[str, int, int]] = []
    texts: dict[str, bytes] = {}
    places: dict[str, tuple[int, int]] = {}
    with _opened(path) as stream, tarfile.open(fileobj=stream, mode="r:") as tar:
        for member in tar:
            name = member.name.removeprefix("./")
            if member.isfile():
                places[member.name] = member.offset_data, member.size
            # tar stores a file that it meets twice as a link.
            place = places.get(member.linkname if member.islnk() else member.name)
            if place is None or any(map(tree.is_hidden, name.split("/"))):
                continue
            if name.lower().endswith(tree.SUFFIXES):
                pictures.append((name, *place))
            elif tree.is_table(name) or name.endswith(sidecars.SUFFIXES):
                stream.seek(place[0])
                texts[name] = stream.read(place[1])
        while stream.read(2**20):  # gzip checks its sum at the end
            pass

    chosen, notices = _one_of_each_sample([name for name, _, _ in pictures])
    spans = np.array([pictures[row][1:] for row in chosen], np.int64)

    def read(rows: Sequence[int]) -> Iterator[bytes]:
        with _opened(path) as stream:
            for row in rows:
                stream.seek(spans[row, 0])
                yield stream.read(spans[row, 1])

    table = Table([pictures[row][0] for row in chosen], read, "shards", notices=notices)
    sidecars.add_sidecars(table, texts, texts.__getitem__)
    metadata.add_tables(table, {name: text for name, text in texts.items() if tree.is_table(name)})
    return table


def _one_of_each_sample(names: list[str]) -> tuple[list[int], list[str]]:
    """The rows to read, and a notice. Where nearly every 0001.jpg has a 0001.mask.png, the plainer name is read."""
    samples: dict[str, list[int]] = {}
    fields: Counter[str] = Counter()
    for row, name in enumerate(names):
        key = sidecars.sample_key(name)
        samples.setdefault(key, []).append(row)
        fields[name.removeprefix(key)] += 1
    several = [rows for rows in samples.values() if len(rows) > 1]
    if not several or len(several) < 0.9 * len(samples) or len(fields) > min(MOST_FIELDS, len(samples)):
        return list(range(len(names))), []
    chosen = sorted(min(rows, key=lambda row: names[row].count(".")) for rows in samples.values())
    read = names[chosen[0]].removeprefix(sidecars.sample_key(names[chosen[0]]))
    return chosen, [f"Each sample has several pictures ({', '.join(fields)}), and its {read} is read."]


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    """tarfile takes a cut within a header for the end. gzip knows a cut, and a whole tar ends in a block of zeros."""
    try:
        with path.open("rb") as file:
            is_compressed = file.read(2) == b"\x1f\x8b"
            file.seek(max(0, path.stat().st_size - tarfile.BLOCKSIZE))
            if not is_compressed and file.read() != bytes(tarfile.BLOCKSIZE):
                raise EOFError("it has no end mark")
            file.seek(0)
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if is_compressed else file
    except (tarfile.TarError, zlib.error, EOFError, OSError) as error:
        raise UserError(f"{path} is truncated, damaged or no tar file ({error}). Download it again.") from error

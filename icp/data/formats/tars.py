"""WebDataset shards: tar files in which an image and its .cls or .json share their name."""

import gzip
import json
import tarfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from ...base.errors import UserError
from ..progress import bar
from .cells import plain
from .metadata import LABELS
from .shards import Catalogue
from .tree import SUFFIXES

LABEL_FILES = ("cls", "cls.txt", "label", "class")
MOST_TEXTS = 4_096  # different ones. A column with more is captions or addresses, and is not kept


def catalogue(shards: list[Path]) -> Catalogue:
    """A tar has no index, so this reads through them all."""
    names, counts, several = list[str](), [], []
    columns, values, unused = dict[str, list[str]](), dict[str, dict[str, str]](), dict[str, None]()
    with bar("Reading the labels", len(shards), "shard") as progress:
        for shard in shards:
            start = len(names)
            for sample, pictures in _samples(shard):
                name = f"{sample['__key__']}.{pictures[0]}".removeprefix("./")
                for heading, value in _cells(sample, f"{name} in {shard}").items():
                    if heading in unused:
                        continue
                    cells, known = columns.setdefault(heading, []), values.setdefault(heading, {})
                    cell = plain(str(value))
                    cells += [""] * (len(names) - len(cells)) + [known.setdefault(cell, cell)]
                    if isinstance(value, str) and len(known) > MOST_TEXTS and heading not in LABELS:
                        unused[heading] = None
                        del columns[heading], values[heading]
                names.append(name)
                several += [name] * (len(pictures) > 1)
            counts.append(len(names) - start)
            progress.update()

    def column(heading: str) -> list[str]:
        return columns[heading] + [""] * (len(names) - len(columns[heading]))

    def images() -> Iterator[bytes]:
        return (sample[pictures[0]] for shard in shards for sample, pictures in _samples(shard))

    said = f"Of samples with several pictures, one is read ({len(several):,}, such as {''.join(several[:1])})."
    return Catalogue(names, counts, list(columns), column, images, list(unused), [said] * bool(several))


def _samples(shard: Path) -> Iterator[tuple[dict[str, Any], list[str]]]:
    """Each sample that has pictures, and their keys, with a plain `jpg` before a `mask.png`. Nothing is unpickled."""
    from webdataset.tariterators import group_by_keys, tar_file_expander

    def shown(name: str) -> bool:
        return not name.rpartition("/")[2].startswith(".")

    try:
        with _opened(shard) as stream:
            for sample in group_by_keys(tar_file_expander([{"url": shard.name, "stream": stream}], select_files=shown)):
                if pictures := sorted((key for key in sample if f".{key}".endswith(SUFFIXES)), key=lambda k: "." in k):
                    yield sample, pictures
    except (tarfile.TarError, zlib.error, EOFError, OSError, ValueError) as error:
        cause = str(error.args[0] if error.args else error).partition(" @ ")[0]
        raise UserError(f"{shard} is truncated, damaged or no tar file ({cause}). Download it again.") from error


def _opened(shard: Path) -> IO[bytes] | gzip.GzipFile:
    """tarfile takes a cut within a header for the end. gzip knows a cut, and a whole tar ends in a block of zeros."""
    with shard.open("rb") as file:
        if file.read(2) == b"\x1f\x8b":
            return gzip.open(shard)
        file.seek(max(0, shard.stat().st_size - tarfile.BLOCKSIZE))
        if file.read() != bytes(tarfile.BLOCKSIZE):
            raise EOFError("it has no end mark")
    return shard.open("rb")


def _cells(sample: dict[str, Any], name: str) -> dict[str, object]:
    """The plain values of its .json, also those one level down, and its .cls as the label."""
    try:
        record = json.loads(sample.get("json", "{}"))
    except ValueError as error:
        raise UserError(f"The .json of {name} is damaged ({error}). Mend it, or leave that shard out.") from error
    cells: dict[str, object] = {}
    for key, value in record.items() if isinstance(record, dict) else ():
        cells |= value if isinstance(value, dict) else {key: value}
    cells = {key.lower(): value for key, value in cells.items() if isinstance(value, str | int | float)}
    label = next((sample[key] for key in LABEL_FILES if key in sample), None)
    return cells if label is None else cells | {"label": label.decode(errors="backslashreplace")}

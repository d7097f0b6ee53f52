"""Prepared data on disk: written once, atomically, and memory-mapped from then on.

An entry is `data/SOURCE/STATE/VARIANT/`: where the data came from, the state of its files, and how it was prepared.
It holds `pixels.u8`, the raw images, and `index.npz`, everything else.
"""

import hashlib
import json
import os
import shutil
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
from filelock import FileLock, Timeout

from ..base.errors import UserError
from ..base.files import atomic, write_json
from ..base.images import Preprocessing
from ..base.sizes import check_space
from .dataset import Contents, Dataset
from .progress import notify
from .survey import Expected, Unprepared, is_surveying

VERSION = 3  # raise it whenever the same source would be prepared differently

Write = Callable[[np.ndarray], None]
"""Appends N×H×W×C uint8 images to the entry being built."""


class _Tally:
    """A survey's `Write`. It takes no images, and only notes how large they would be."""

    each = 0

    def __call__(self, images: np.ndarray) -> None:
        raise AssertionError("A source must ask `will_write` first.")


class _Appender:
    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.digest, self.shape = file, hashlib.sha256(), [0]

    def __call__(self, images: np.ndarray) -> None:
        data = np.ascontiguousarray(images).data
        self.file.write(data)
        self.digest.update(data)
        self.shape = [self.shape[0] + len(images), *images.shape[1:]]


def will_write(write: Write, count: int, each: int) -> bool:
    """Ask before writing `count` images of `each` bytes. It refuses what will not fit, and a survey wants none."""
    if isinstance(write, _Tally):
        write.each = each
    elif isinstance(write, _Appender):
        remedy = "Free some space, set ICP_CACHE to a folder on another disk, or lower --image-size."
        check_space(count * each, f"The cache of {count:,} images", root(), remedy)
    return not isinstance(write, _Tally)


def root() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "icp"
    return Path(os.environ.get("ICP_CACHE") or default).expanduser()


def cached(
    name: str,
    preprocessing: Preprocessing,
    build: Callable[[Write], Contents],
    *,
    path: Path | None,
    watched: Iterable[str | Path],
    variant: object = None,
    expected: Callable[[], Expected] | None = None,
) -> Dataset:
    """The data set that `build` writes, built only if the `watched` files or the `variant` are new for this `path`.

    `build` must ask `will_write` first. A survey calls it too, unless told what is `expected` of it.
    """
    source = root() / "data" / f"{name}-{_key([path and path.resolve()])}"
    watched = list(watched)
    state, inodes = _state(watched)
    entry = source / _key([VERSION, state]) / _key([variant])
    if is_surveying() and _open(entry, inodes) is None:
        tally = _Tally()
        return Unprepared(name, preprocessing, expected() if expected else Expected(build(tally), tally.each))
    try:
        with _locked(source):
            stored = _open(entry, inodes)
            if stored is None:
                for superseded in set(source.glob("*")) - {entry.parent}:
                    shutil.rmtree(superseded, ignore_errors=True)
                stored = _build(entry, build, inodes)
                if _state(watched) != (state, inodes):  # it may hold files other than those that it is filed under
                    (entry / "index.npz").unlink()
    except OSError as error:
        raise UserError(
            f"Could not prepare {name} in {root()}: {error}. "
            "Check the free space and permissions, or set ICP_CACHE to another folder."
        ) from error
    pixels, contents, digest = stored
    for notice in contents.notices:
        notify(notice)
    return Dataset(name, preprocessing, pixels, contents, digest)


def remembered(path: Path, watched: Iterable[str | Path], look: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """What `look` finds in the data at `path`. It looks again only if the `watched` files have changed."""
    file = root() / "overviews" / f"{_key([path.resolve()])}.json"
    state = _key([VERSION, *_state(watched)])
    with suppress(OSError, ValueError, KeyError, TypeError):
        return json.loads(file.read_bytes())[state]
    found = look()
    if not is_surveying():
        with suppress(OSError):  # preparing the data says what is wrong with the cache
            write_json(file, {state: found})
    return found


def _key(values: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for value in values:
        digest.update(f"{value!a}\n".encode())
    return digest.hexdigest()[:16]


def _state(files: Iterable[str | Path]) -> tuple[str, str]:
    """Keys of the files' names, sizes and times, and of their inodes.

    A link or a renamed folder can put another file under a name, and files written together share their size and times.
    """
    states: list[tuple[object, ...]] = []
    inodes = []
    for file in files:
        try:
            status = os.stat(file)
        except OSError:  # a dangling link is named later, as an unreadable image
            states.append((str(file),))
        else:
            # ctime catches an edit that kept the size and restored the modification time.
            states.append((str(file), status.st_size, status.st_mtime_ns, status.st_ctime_ns))
            inodes.append(status.st_ino)
    return _key(states), _key(inodes)


@contextmanager
def _locked(source: Path) -> Iterator[None]:
    source.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(source.with_suffix(".lock"))
    try:
        lock.acquire(timeout=2)
    except Timeout:
        notify("Waiting for another process that is preparing the same data.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _open(entry: Path, inodes: str) -> tuple[np.ndarray, Contents, str] | None:
    if not (entry / "index.npz").exists():
        return None
    # The index checks itself, as any zip does. The pixels are hashed again only if something has written to them.
    with suppress(OSError, ValueError, KeyError, TypeError, EOFError, RuntimeError, zipfile.BadZipFile):
        with (entry / "index.npz").open("rb") as file, np.load(file) as archive:
            arrays = dict(archive)
        index = json.loads(arrays.pop("index").tobytes())
        if index.get("inodes") != inodes:
            return None
        with (entry / "pixels.u8").open("rb") as file:
            untouched = os.fstat(file.fileno()).st_mtime_ns == index["written"]
            if untouched or hashlib.file_digest(file, "sha256").hexdigest() == index["pixels"]:
                return _map(entry, index["shape"]), Contents(**index["contents"], **arrays), index["digest"]
    notify("The cached copy of this data is damaged, so it is prepared again.")
    return None


def _map(entry: Path, shape: list[int]) -> np.ndarray:
    return np.asarray(np.memmap(entry / "pixels.u8", np.uint8, "r")).reshape(shape)


def _build(entry: Path, build: Callable[[Write], Contents], inodes: str) -> tuple[np.ndarray, Contents, str]:
    shutil.rmtree(entry, ignore_errors=True)  # whatever a killed process left
    try:
        # Plain writes report a full disk as an error, where filling a memory map would die of SIGBUS.
        with atomic(entry / "pixels.u8") as scratch, scratch.open("wb") as file:
            contents = build(write := _Appender(file))
        digest, shape = write.digest, write.shape

        arrays: dict[str, Any] = {key: value for key, value in vars(contents).items() if isinstance(value, np.ndarray)}
        index: dict[str, Any] = {
            "shape": shape,
            "inodes": inodes,
            "pixels": digest.hexdigest(),
            "written": (entry / "pixels.u8").stat().st_mtime_ns,
            "contents": {key: value for key, value in vars(contents).items() if key not in arrays},
        }
        for array in (contents.split, contents.labels, contents.factors, contents.attributes):
            digest.update(b"" if array is None else array.tobytes())
        index["digest"] = _key([digest.hexdigest(), contents.label_names, contents.attribute_names])
        with atomic(entry / "index.npz") as scratch:  # written last: its presence marks the entry as whole
            np.savez(scratch, index=np.frombuffer(json.dumps(index).encode(), np.uint8), **arrays)
    except BaseException:
        shutil.rmtree(entry, ignore_errors=True)
        with suppress(OSError):
            entry.parent.rmdir()
            entry.parent.parent.rmdir()
        raise
    return _map(entry, shape), contents, index["digest"]

"""A frozen trunk's features of a data set. Each image's are computed once, when first needed, and cached on disk."""

import hashlib
import time
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from ..base.files import atomic
from ..base.inputs import to_float
from ..data import Dataset, cache
from ..data.progress import bar
from ..networks.histogram import BINS, histogram
from ..networks.trunks import Trunk

SAVE_SECONDS = 60
CHUNK = 64


class Features:
    """`table` has a row for each image of the data, and `known` says which are filled. `marks` follow their pixels."""

    def __init__(self, trunk: Trunk, data: Dataset) -> None:
        self.trunk = trunk
        self.table, self.known = np.zeros((len(data), trunk.width), np.float16), np.zeros(len(data), bool)
        self.marks = np.zeros(len(data), np.uint64)
        self.path = _path(trunk, data.fingerprint, data.preprocessing.size) if data.cached else None
        self._read()

    def fill(self, data: Dataset, rows: np.ndarray, device: torch.device) -> None:
        missing, saved = np.unique(rows[~self.known[rows]]), time.monotonic()
        if not len(missing):
            return
        try:
            with bar(f"Features from {self.trunk.repository}", len(missing)) as progress:
                for start in range(0, len(missing), CHUNK):
                    chunk = missing[start : start + CHUNK]
                    images = to_float(data.batch(chunk))
                    self.table[chunk] = self.trunk.features(images.to(device)).cpu().numpy()
                    self.marks[chunk], self.known[chunk] = _marks(images), True
                    progress.update(len(chunk))
                    if time.monotonic() - saved > SAVE_SECONDS:
                        self._write()
                        saved = time.monotonic()
        finally:
            self._write()

    def _read(self) -> None:
        if self.path and (saved := _saved(self.path)):
            rows, self.table[saved[0]], self.marks[saved[0]] = saved
            self.known[rows] = True

    def _write(self) -> None:
        self._read()  # another process may have added some
        if self.path:
            with atomic(self.path) as scratch:
                rows = np.flatnonzero(self.known)
                np.savez(scratch, rows=rows, features=self.table[rows], marks=self.marks[rows])


def _path(trunk: Trunk, fingerprint: str, size: int) -> Path:
    looks = f" {trunk.coarse}" * (0 < trunk.coarse < size)
    key = hashlib.sha256(f"{fingerprint} {trunk.checksum} {trunk.side}{looks}".encode()).hexdigest()[:16]
    return cache.root() / "features" / f"{key}.npz"


def _saved(path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """Rows, features and marks. A zip checks itself, and what a damaged one held is computed again."""
    with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile), np.load(path) as saved:
        return saved["rows"], saved["features"], saved.get("marks", np.zeros(len(saved["rows"]), np.uint64))
    return None


def _marks(images: Tensor) -> list[int]:
    pixels = (images * 255).round().byte().cpu().numpy()
    return [int.from_bytes(hashlib.sha256(each.tobytes()).digest()[:8]) for each in pixels]


_OPEN: WeakKeyDictionary[Dataset, dict[Trunk, Features]] = WeakKeyDictionary()


def features(trunk: Trunk, data: Dataset, rows: np.ndarray, device: torch.device) -> Tensor:
    """N×F, on the CPU. Those that are not cached are computed on `device`."""
    if trunk.colour:
        return _coloured(trunk, features(trunk.with_colour(0), data, rows, device), colours(data, rows))
    own = _OPEN.setdefault(data, {})
    if trunk not in own:
        own[trunk] = Features(trunk, data)
    own[trunk].fill(data, rows, device)
    return torch.from_numpy(own[trunk].table[rows]).float()


def colours(data: Dataset, rows: np.ndarray) -> Tensor:
    """These rows' histograms, on the CPU. They are too cheap to cache."""
    chunks = (data.batch(rows[start : start + CHUNK]) for start in range(0, len(rows), CHUNK))
    return torch.cat([torch.empty(0, BINS), *(histogram(to_float(each)).cpu() for each in chunks)])


def reusing(trunk: Trunk, fingerprint: str, size: int) -> Callable[[Tensor], Tensor]:
    """`trunk.features`, but it looks first among those cached for that data, and knows a picture by its pixels."""
    plain, saved = trunk.with_colour(0), _saved(_path(trunk, fingerprint, size))
    known = dict(zip(saved[2].tolist(), torch.from_numpy(saved[1]), strict=True)) if saved else {}

    def look(images: Tensor) -> Tensor:
        marks = _marks(images)
        fresh = iter(plain.features(images[[mark not in known for mark in marks]]).cpu())
        found = torch.stack([known[mark].float() if mark in known else next(fresh) for mark in marks])
        return _coloured(trunk, found, histogram(images).cpu()) if trunk.colour else found

    return look


def _coloured(trunk: Trunk, found: Tensor, histograms: Tensor) -> Tensor:
    return torch.cat([found, (trunk.colour * histograms).half().float()], 1)

"""A frozen trunk's features of a data set. Each image's are computed once, when first needed, and cached on disk."""

import hashlib
import time
import zipfile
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
from ..networks.trunks import Trunk

SAVE_SECONDS = 60
CHUNK = 64


class Features:
    """`table` has a row for each image of the data, and `known` says which are filled."""

    def __init__(self, trunk: Trunk, data: Dataset) -> None:
        self.trunk = trunk
        self.table, self.known = np.zeros((len(data), trunk.width), np.float16), np.zeros(len(data), bool)
        key = hashlib.sha256(f"{data.fingerprint} {trunk.checksum} {trunk.side}".encode()).hexdigest()[:16]
        self.path: Path | None = cache.root() / "features" / f"{key}.npz" if data.cached else None
        self._read()

    def fill(self, data: Dataset, rows: np.ndarray, device: torch.device) -> None:
        missing, saved = np.unique(rows[~self.known[rows]]), time.monotonic()
        if not len(missing):
            return
        try:
            with bar(f"Features from {self.trunk.repository}", len(missing)) as progress:
                for start in range(0, len(missing), CHUNK):
                    chunk = missing[start : start + CHUNK]
                    self.table[chunk] = self.trunk.features(to_float(data.batch(chunk)).to(device)).cpu().numpy()
                    self.known[chunk] = True
                    progress.update(len(chunk))
                    if time.monotonic() - saved > SAVE_SECONDS:
                        self._write()
                        saved = time.monotonic()
        finally:
            self._write()

    def _read(self) -> None:
        """A zip checks itself, and what a damaged one held is computed again."""
        if self.path:
            with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile), np.load(self.path) as saved:
                rows, self.table[saved["rows"]] = saved["rows"], saved["features"]
                self.known[rows] = True

    def _write(self) -> None:
        self._read()  # another process may have added some
        if self.path:
            with atomic(self.path) as scratch:
                np.savez(scratch, rows=np.flatnonzero(self.known), features=self.table[self.known])


_OPEN: WeakKeyDictionary[Dataset, dict[Trunk, Features]] = WeakKeyDictionary()


def features(trunk: Trunk, data: Dataset, rows: np.ndarray, device: torch.device) -> Tensor:
    """N×F, on the CPU. Those that are not cached are computed on `device`."""
    own = _OPEN.setdefault(data, {})
    if trunk not in own:
        own[trunk] = Features(trunk, data)
    own[trunk].fill(data, rows, device)
    return torch.from_numpy(own[trunk].table[rows]).float()

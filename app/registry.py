"""The models that the app has, kept as new as their folders."""

import hashlib
import os
import sys
import threading
import time
import warnings
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import icp

from .photos.pictures import data_uri

BUNDLED = Path(__file__).parent / "checkpoints"
FILES = ("config.json", "model.safetensors", "metrics.json")
LOOK_EVERY = 2.0  # seconds
EARLIER = 6  # saves that stay open after newer ones came, for the visitors who are still working with them
_DRAWING = threading.Lock()  # matplotlib's text layout is shared between threads


def is_parted(model: icp.Model) -> bool:
    return bool(model.info["training"].get("parting"))


@dataclass(eq=False)
class Entry:
    """One save of a model. `source` is its folder or Hub id, and `place` a short form of it that visitors may see."""

    model: icp.Model
    source: Path | str
    place: str
    bundled: bool = False
    stamp: str = ""

    @property
    def key(self) -> str:
        """Names the model to a page, across its saves and across restarts of the app."""
        return _digest(self.source)

    @property
    def save(self) -> str:
        return _digest(self.source, self.stamp)

    @property
    def data(self) -> str:
        return str(self.model.info["data"]["description"])

    @property
    def subject(self) -> str:
        """What tells it from other models of its method."""
        if self.model.trunk:
            return f"{self.data}, on pretrained features"
        return f"{self.data}, parted preset" if is_parted(self.model) else self.data

    @property
    def is_baseline(self) -> bool:
        return len(self.model.parts) == 1

    @cached_property
    def plots(self) -> dict[str, str]:
        with _DRAWING:
            return {name: data_uri(picture) for name, picture in self.model.plots().items()}


class ModelRegistry:
    """The models that `sources` name, and then the bundled ones. A source is a folder to search, or a Hub id."""

    def __init__(self, sources: Sequence[str]) -> None:
        self._groups: dict[Path | str, dict[Path | str, Entry]] = {}
        self._refused: dict[Path, str] = {}
        self._earlier: deque[Entry] = deque(maxlen=EARLIER)
        self._looking, self._looked = threading.Lock(), time.monotonic()
        for source in sources:
            self._add(source)
        self._watched = [root for root in self._groups if isinstance(root, Path)]
        if BUNDLED.resolve() not in self._groups:
            with warnings.catch_warnings(action="ignore"):  # of a trunk to download, which the page says itself
                self._search(BUNDLED.resolve(), bundled=True)
        if not self.entries():
            raise icp.UserError(
                "This copy has no bundled models. Name some with --models FOLDER or --models USER/NAME."
            )

    @property
    def changes(self) -> bool:
        """Whether newer saves may come."""
        return bool(self._watched)

    def entries(self) -> list[Entry]:
        if time.monotonic() - self._looked > LOOK_EVERY:
            with self._looking:
                for root in self._watched:
                    self._search(root)
                self._looked = time.monotonic()
        return self._held()

    def saved(self, save: object) -> Entry | None:
        """The very save that a page opened."""
        return next((entry for entry in [*self._held(), *self._earlier] if entry.save == save), None)

    def _held(self) -> list[Entry]:
        found: dict[Path | str, Entry] = {}
        for group in self._groups.values():
            for source, entry in group.items():
                found.setdefault(source, entry)
        return list(found.values())

    def _add(self, source: str) -> None:
        folder = Path(os.path.expanduser(source)).resolve()
        if not source or not folder.is_dir():
            self._groups[source] = {source: Entry(icp.load(source), source, source)}
            return
        if (folder / "model.safetensors").exists():  # named outright, so damage is an error
            self._groups[folder] = {folder: _open(folder, folder)}
        self._search(folder)
        if not self._groups[folder]:
            raise icp.UserError(
                f"{source} holds no model that opens. Give the --out folder of `icp train`, or a folder with "
                "config.json and model.safetensors."
            )

    def _search(self, root: Path, bundled: bool = False) -> None:
        """Open what is new under `root`. A model whose folder is gone or damaged stays as it was."""
        group = dict(self._groups.get(root, {}))
        for place, inner, files in os.walk(root):
            folder, old = Path(place), group.get(Path(place))
            if "model.safetensors" not in files:
                continue
            inner.clear()  # a run's earlier models are opened only by name
            if (stamp := _stamp(folder)) in (old and old.stamp, self._refused.get(folder)):
                continue
            try:
                group[folder] = _open(folder, root, bundled)
                self._earlier.extend([old] if old else [])
            except icp.UserError as error:
                self._refused[folder] = stamp
                print(f"Skipping {folder}: {error}", file=sys.stderr)
        self._groups[root] = {entry.source: entry for entry in _ranked(list(group.values()))}


def _open(folder: Path, root: Path, bundled: bool = False) -> Entry:
    place = "/".join(folder.parts[-2:]) if folder == root else folder.relative_to(root).as_posix()
    stamp = _stamp(folder)  # first, so that a save during the loading is seen at the next look
    return Entry(icp.load(folder), folder, place, bundled, stamp)


def _stamp(folder: Path) -> str:
    try:
        return str([(path.name, path.stat().st_mtime_ns) for name in FILES if (path := folder / name).exists()])
    except OSError:
        return "gone"


def _digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:12]


def _ranked(entries: list[Entry]) -> list[Entry]:
    """Faces make the best first picture, the sharper the better. A pretrained trunk makes the best classifier, and a
    model of several parts has more to show than its baseline."""
    entries = sorted(entries, key=lambda entry: str(entry.source))
    order = list(dict.fromkeys(entry.data for entry in entries))
    return sorted(entries, key=lambda e: (-_face_size(e), order.index(e.data), not e.model.trunk, e.is_baseline))


def _face_size(entry: Entry) -> int:
    return entry.model.preprocessing.size if entry.model.preprocessing.faces else 0

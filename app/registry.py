"""The models that the app has, kept as new as their folders."""

import hashlib
import os
import sys
import threading
import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import icp

from .photos.pictures import data_uri

BUNDLED = Path(__file__).parent / "checkpoints"
FILES = ("config.json", "model.safetensors", "prior.safetensors", "metrics.json")
PLOTS = ("traversal", "information", "plane", "spectrum", "weights", "confusion")
LOOK_EVERY = 2.0  # seconds
IN_USE = 16  # saves that stay open for the visitors who last worked with them, whatever becomes of their folders
DRAWING = threading.Lock()  # matplotlib's text layout is shared between threads


class Gone(icp.UserError):
    """What a page names is no longer here, so the page should open what is."""


def is_parted(model: icp.Model) -> bool:
    return bool(model.info["training"].get("parting"))


@dataclass(eq=False)
class Entry:
    """One save of a model. `source` is its folder or Hub id, and `place` where that lies in the folder searched."""

    model: icp.Model
    source: Path | str
    place: str
    bundled: bool = False
    stamp: str = ""
    depth: int = 0  # below the folder searched

    @property
    def key(self) -> str:
        """Names the model to a page, across its saves and across restarts of the app."""
        return _digest(self.source)

    @property
    def save(self) -> str:
        return _digest(self.source, self.stamp)

    @property
    def name(self) -> str:
        """The end of its path, from the name of its run: RUN/METHOD/seed-N."""
        if isinstance(self.source, str):
            return self.source
        parts = self.source.parts[1:]
        return "/".join(parts[-max(self.depth, 3 if parts[-1].startswith("seed-") else 1) :])

    @property
    def run(self) -> str:
        """The start of its `name`, which the methods and seeds of one sweep share."""
        if isinstance(self.source, str):
            return self.source
        parts = self.name.split("/")
        own = 2 if parts[-1].startswith("seed-") else 1
        return "/".join(parts[:-own]) or self.name

    @property
    def bundle(self) -> str | None:
        """The folder of the bundled models that were trained side by side with it."""
        return self.place.partition("/")[0] if self.bundled else None

    @property
    def data(self) -> str:
        return str(self.model.info["data"]["description"])

    @property
    def subject(self) -> str:
        """What tells it from other models of its method."""
        if self.model.trunk:
            exposed = self.model.calibration and self.model.calibration.exposed
            return f"{self.data}, on pretrained features" + ", with outliers" * bool(exposed)
        if self.bundled and self.model.prior:
            return f"{self.data}, with learned edits"
        return f"{self.data}, parted preset" if is_parted(self.model) else self.data

    @property
    def is_baseline(self) -> bool:
        return len(self.model.parts) == 1

    @cached_property
    def plots(self) -> dict[str, str]:
        """A finished run has them in its folder, and some take seconds to draw."""
        paths = self.source.glob("*.png") if isinstance(self.source, Path) and self.model.metrics else ()
        try:
            pictures = {path.stem: icp.read_image(path) for path in paths if path.stem in PLOTS}
        except icp.UserError:
            pictures = {}
        with DRAWING:
            pictures = pictures or self.model.plots()
        return {name: data_uri(each, "jpeg" if name == "traversal" else "png") for name, each in pictures.items()}


class ModelRegistry:
    """The models that `sources` name, and then the bundled ones. A source is a folder to search, or a Hub id.

    If `patient`, a run that has not saved yet is waited for. `data` has the user's own pictures.
    """

    def __init__(self, sources: Sequence[str], patient: bool = False, data: Path | None = None) -> None:
        self.data = data
        self._groups: dict[Path | str, dict[Path | str, Entry]] = {}
        self._refused: dict[Path, str] = {}
        self._in_use: dict[str, Entry] = {}
        self._using = threading.Lock()
        self._looking, self._looked = threading.Lock(), time.monotonic()
        for source in sources:
            self._add(source, patient)
        self._watched = [root for root in self._groups if isinstance(root, Path)]
        if BUNDLED.resolve() not in self._groups:
            with warnings.catch_warnings(action="ignore"):  # of a trunk to download, which the page says itself
                self._search(BUNDLED.resolve(), bundled=True)
        while self.unsaved and not self.entries():
            time.sleep(LOOK_EVERY)
        if not self.entries():
            raise icp.UserError(
                "This copy has no bundled models. Name some with --models FOLDER or --models USER/NAME."
            )

    @property
    def changes(self) -> bool:
        """Whether newer saves may come."""
        return bool(self._watched)

    @property
    def unsaved(self) -> list[str]:
        """The names of the folders whose runs have not saved yet."""
        return [root.name for root in self._watched if not self._groups[root] and _has_run(root)]

    def entries(self) -> list[Entry]:
        if time.monotonic() - self._looked > LOOK_EVERY:
            with self._looking:
                for root in self._watched:
                    self._search(root)
                self._looked = time.monotonic()
        return self._held()

    def saved(self, save: object) -> Entry:
        """The very save that a page opened. Asking for it keeps it open."""
        with self._using:
            entry = self._in_use.pop(str(save), None) or next((e for e in self._held() if e.save == save), None)
            if not entry:
                raise Gone("The app no longer had that save of the model, so this is the newest one.")
            self._in_use = dict([*self._in_use.items(), (entry.save, entry)][-IN_USE:])
        return entry

    def _held(self) -> list[Entry]:
        found: dict[Path | str, Entry] = {}
        for group in self._groups.values():
            for source, entry in group.items():
                found.setdefault(source, entry)
        return list(found.values())

    def _add(self, source: str, patient: bool) -> None:
        folder = Path(os.path.expanduser(source)).resolve()
        if not source or not folder.is_dir():
            self._groups[source] = {source: Entry(icp.load(source), source, source)}
            return
        if (folder / "model.safetensors").exists():  # named outright, so damage is an error
            self._groups[folder] = {folder: _open(folder, folder)}
        self._search(folder)
        if not self._groups[folder] and patient and _has_run(folder):
            print(f"{source} has not saved a model yet. The app will offer it when it has.", file=sys.stderr)
        elif not self._groups[folder]:
            raise icp.UserError(
                f"{source} holds no model that opens. Give the --out folder of `icp train`, or a folder with "
                "config.json and model.safetensors."
            )

    def _search(self, root: Path, bundled: bool = False) -> None:
        """Open what is new under `root`. A model whose folder is gone goes too, and a damaged one stays as it was."""
        known, group = self._groups.get(root, {}), {}
        for place, inner, files in os.walk(root):
            folder, old = Path(place), known.get(Path(place))
            if "model.safetensors" not in files:
                continue
            inner.clear()  # a run's earlier models are opened only by name
            if old:
                group[folder] = old
            if (stamp := _stamp(folder)) in (old and old.stamp, self._refused.get(folder)):
                continue
            try:
                group[folder] = _open(folder, root, bundled)
            except icp.UserError as error:
                self._refused[folder] = stamp
                print(f"Skipping {folder}: {error}", file=sys.stderr)
        self._groups[root] = {entry.source: entry for entry in _ranked(list(group.values()))}


def _open(folder: Path, root: Path, bundled: bool = False) -> Entry:
    place = "/".join(folder.parts[-2:]) if folder == root else folder.relative_to(root).as_posix()
    stamp = _stamp(folder)  # first, so that a save during the loading is seen at the next look
    return Entry(icp.load(folder), folder, place, bundled, stamp, len(folder.relative_to(root).parts))


def _has_run(root: Path) -> bool:
    """Training makes this file before its first step."""
    return any(not (lock.parents[1] / "model.safetensors").exists() for lock in root.glob("**/state/lock"))


def _stamp(folder: Path) -> str:
    try:
        return str([(path.name, path.stat().st_mtime_ns) for name in FILES if (path := folder / name).exists()])
    except OSError:
        return "gone"


def _digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:12]


def _ranked(entries: list[Entry]) -> list[Entry]:
    """Faces make the best first picture, the sharper the better. The best classifier has a pretrained trunk and many
    classes, and a model of several parts has more to show than its baseline."""
    entries = sorted(entries, key=lambda entry: str(entry.source))
    order = list(dict.fromkeys(entry.data for entry in entries))

    def rank(entry: Entry) -> tuple[int, int, int, str, bool]:
        classes = len(entry.model.labels) if entry.model.classifies and entry.model.trunk else 0
        return -_face_size(entry), -classes, order.index(entry.data), entry.bundle or "", entry.is_baseline

    return sorted(entries, key=rank)


def _face_size(entry: Entry) -> int:
    return entry.model.preprocessing.size if entry.model.preprocessing.faces else 0

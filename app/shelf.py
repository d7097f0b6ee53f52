"""Which models the app offers, in which order, and which of them belong side by side."""

import os
import sys
import threading
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import icp

from .photos.pictures import data_uri

BUNDLED = Path(__file__).parent / "checkpoints"
_DRAWING = threading.Lock()  # matplotlib's text layout is shared between threads


@dataclass(eq=False)
class Entry:
    """`source` is the model's folder or Hub id, and `place` a short form of it that visitors may see."""

    model: icp.Model
    source: Path | str
    place: str
    bundled: bool = False

    @property
    def data(self) -> str:
        return str(self.model.info["data"]["description"])

    @property
    def subject(self) -> str:
        """What tells it from other models of its method."""
        return f"{self.data}, on pretrained features" if self.model.trunk else self.data

    @cached_property
    def plots(self) -> dict[str, str]:
        with _DRAWING:
            return {name: data_uri(picture) for name, picture in self.model.plots().items()}


Pair = tuple[Entry, ...]  # a model of several parts and its baseline, or either alone


def stock(sources: Sequence[str]) -> list[Entry]:
    """The models that `sources` name, and then the bundled ones."""
    entries = find(sources)
    given = {entry.source for entry in entries}
    with warnings.catch_warnings(action="ignore"):  # of a trunk to download, which the page says when it matters
        entries += [entry for entry in _search(BUNDLED.resolve(), bundled=True) if entry.source not in given]
    if not entries:
        raise icp.UserError("This copy has no bundled models. Name some with --models FOLDER or --models USER/NAME.")
    return entries


def find(sources: Sequence[str]) -> list[Entry]:
    """Each source is a model's folder, a folder to search, or a Hub id."""
    entries: dict[Path | str, Entry] = {}
    for source in sources:
        folder = Path(os.path.expanduser(source)).resolve()
        if not source or not folder.is_dir():
            found = [Entry(icp.load(source), source, source)]
        elif (folder / "model.safetensors").exists():
            found = [Entry(icp.load(folder), folder, "/".join(folder.parts[-2:]))]
        elif not (found := _search(folder)):
            raise icp.UserError(
                f"{source} holds no model that opens. Give the --out folder of `icp train`, or a folder with "
                "config.json and model.safetensors."
            )
        for entry in found:
            entries.setdefault(entry.source, entry)
    return list(entries.values())


def _search(root: Path, bundled: bool = False) -> list[Entry]:
    entries = []
    for folder in sorted(weights.parent for weights in root.rglob("model.safetensors")):
        try:
            entries.append(Entry(icp.load(folder), folder, folder.relative_to(root).as_posix(), bundled))
        except icp.UserError as error:
            print(f"Skipping {folder}: {error}", file=sys.stderr)
    # Faces make the best first picture, the sharper the better. A pretrained trunk makes the best classifier, and a
    # model of several parts has more to show than its baseline.
    order = list(dict.fromkeys(entry.data for entry in entries))
    return sorted(entries, key=lambda e: (-_face_size(e), order.index(e.data), not e.model.trunk, _is_baseline(e)))


def _face_size(entry: Entry) -> int:
    return entry.model.preprocessing.size if entry.model.preprocessing.faces else 0


def _is_baseline(entry: Entry) -> bool:
    return len(entry.model.parts) == 1


def decoders(entries: Sequence[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.model.draws]


def classifiers(entries: Sequence[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.model.classifies]


def pairs(entries: Sequence[Entry]) -> list[Pair]:
    """Every model, beside the most alike model of the other structure that learned the same thing."""
    found = []
    for entry in entries:
        rivals = [e for e in entries if _lesson(e) == _lesson(entry) and _is_baseline(e) != _is_baseline(entry)]
        closest = sorted(rivals, key=lambda rival: _differences(entry.model, rival.model))[:1]
        found.append(tuple(sorted([entry, *closest], key=_is_baseline)))
    return list(dict.fromkeys(found))


def self_contained(choices: Sequence[Pair]) -> Pair:
    """The first pair that needs no download, or an empty one."""
    return next((pair for pair in choices if not pair[0].model.trunk), ())


def _lesson(entry: Entry) -> tuple[object, ...]:
    model = entry.model
    return entry.bundled, model.task, model.info["data"]["fingerprint"], model.preprocessing, model.trunk


def _differences(one: icp.Model, other: icp.Model) -> list[bool]:
    settings = ("preset", "backbone", "steps", "seed", "beta")
    return [one.info["training"].get(name) != other.info["training"].get(name) for name in settings]


def captions(choices: Sequence[Pair]) -> list[str]:
    """A name for each choice. Where that would not tell two apart, it says where they came from."""
    names = [f"{' and '.join(entry.model.title for entry in pair)} · {pair[0].subject}" for pair in choices]
    counts = Counter(names)
    places = ["bundled" if pair[0].bundled else ", ".join(entry.place for entry in pair) for pair in choices]
    names = [name if counts[name] == 1 else f"{name} ({place})" for name, place in zip(names, places, strict=True)]
    return [name if names.count(name) == 1 else f"{number}. {name}" for number, name in enumerate(names, 1)]

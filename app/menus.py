"""What each tab offers of the registry: which models, which of them side by side, and under which names."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import icp

from .photos.examples import takes_photos
from .registry import Entry, Gone, ModelRegistry

Pair = tuple[Entry, ...]  # a model of several parts and its baseline, or either alone
# By the name of a data set, or else of a bundle
DATA = {
    "celeba": "Faces (CelebA)",
    "faces3d": "3D Faces",
    "dsprites": "dSprites",
    "cifar10": "CIFAR-10",
    "everyday": "Everyday things",
}
MATCHED = ("preset", "backbone", "steps", "seed", "beta")  # what a pair should share, the most important first


@dataclass(frozen=True)
class Menu:
    registry: ModelRegistry
    takes: Callable[[icp.Model], bool]
    paired: bool = False
    promised: dict[object, Pair] = field(default_factory=dict, init=False)  # by key, all that `options` has listed

    def choices(self) -> list[Pair]:
        entries = [entry for entry in self.registry.entries() if self.takes(entry.model)]
        return pairs(entries) if self.paired else [(entry,) for entry in entries]

    def options(self) -> list[tuple[str, str]]:
        """The caption and the key of each choice, for the HTTP API. They stay valid when a folder goes."""
        choices = self.choices()
        self.promised.update({key_of(pair): pair for pair in choices})
        return list(zip(captions(choices), map(key_of, choices), strict=True))

    def choose(self, key: object) -> Pair:
        """No key gives the first choice. A model that has since got a partner, or another one, comes with it."""
        wanted = set(str(key).split("-"))
        shared = {pair: len(wanted & {entry.key for entry in pair}) for pair in self.choices()}
        if not shared or (key and not any(shared.values())):
            if key in self.promised:
                return self.promised[key]
            raise Gone("That model's folder was removed or renamed, so it has left the menu.")
        return max(shared, key=shared.__getitem__)

    def offer(self) -> dict[str, object]:
        """What the page's two menus list: the data, and then its models."""
        choices = self.choices()
        options = list(map(option, choices))
        counts = Counter((each["data"], each["name"]) for each in options)
        for each, pair in zip(options, choices, strict=True):
            if counts[each["data"], each["name"]] > 1:
                each["data"] = _folder_above(pair[0]) + each["data"]
        names = [(each["data"], each["name"]) for each in options]
        for number, (each, name) in enumerate(zip(options, names, strict=True)):
            if names.count(name) > 1:
                each["name"] = f"{names[: number + 1].count(name)}. {each['name']}"
        first = next((entry.key for entry in self.registry.entries()), None)
        return {"options": options, "first": first, "changes": self.registry.changes, "unsaved": self.registry.unsaved}


def option(pair: Pair) -> dict[str, Any]:
    """What a page needs to name `pair`, to notice a newer save of it, and to know whether a photo suits it."""
    first = pair[0]
    return {
        "model": key_of(pair),
        "save": "-".join(entry.save for entry in pair),
        "data": data_name(first) if first.bundled else f"{first.run} · {first.data}",
        "name": _bundled_name(pair) if first.bundled else _own_name(pair),
        "photos": takes_photos(first.model),
    }


def data_name(entry: Entry) -> str:
    return DATA.get(entry.model.info["data"]["name"]) or DATA.get(entry.bundle or "", entry.data)


def _bundled_name(pair: Pair) -> str:
    """With what the bundle's name says beyond its data and its version, such as "pretrained"."""
    _, *words = str(pair[0].bundle).split("-")
    methods = " and ".join(entry.model.full_name for entry in pair)
    return ", ".join([methods, *(word for word in words if not re.fullmatch(r"v?\d+", word))])


def _own_name(pair: Pair) -> str:
    """Such as "icp and beta-vae · seed 0". The first menu names the run."""
    names, seeds = [], []
    for entry in pair:
        name = entry.name.removeprefix(pair[0].run).lstrip("/")
        name, _, seed = name.partition("/seed-")
        names.append(name or entry.model.full_name)
        if seed and seed not in seeds:
            seeds.append(seed)
    words = [" and ".join(names)]
    if seeds:
        words.append(f"seed {' and '.join(seeds)}")
    if not all(is_finished(entry.model) for entry in pair):
        words.append("unfinished")
    return " · ".join(words)


def _folder_above(entry: Entry) -> str:
    """What tells two runs of one name apart."""
    if isinstance(entry.source, str):
        return ""
    above = entry.source.parts[1 : -len(entry.name.split("/"))]
    return f"{above[-1]}/" if above else ""


def is_finished(model: icp.Model) -> bool:
    """One from `icp.teach` is never scored. A classifier gets its calibration only once its training has ended."""
    return bool(model.metrics or model.calibration)


def draws(model: icp.Model) -> bool:
    return model.draws


def classifies(model: icp.Model) -> bool:
    return model.classifies


def key_of(pair: Pair) -> str:
    return "-".join(entry.key for entry in pair)


def pairs(entries: Sequence[Entry]) -> list[Pair]:
    """Every model, beside the nearest model of the other structure that learned the same thing."""
    found = []
    for entry in entries:
        rivals = [e for e in entries if _problem(e) == _problem(entry) and e.is_baseline != entry.is_baseline]
        closest = sorted(rivals, key=lambda rival: _distance(entry, rival))[:1]
        found.append(tuple(sorted([entry, *closest], key=lambda each: each.is_baseline)))
    return list(dict.fromkeys(found))


def self_contained(choices: Sequence[Pair]) -> Pair:
    """The first pair that needs no download, or an empty one."""
    return next((pair for pair in choices if not pair[0].model.trunk), ())


def _problem(entry: Entry) -> tuple[object, ...]:
    model = entry.model
    return entry.bundle, model.task, model.info["data"]["fingerprint"], model.preprocessing, model.trunk


def _distance(one: Entry, other: Entry) -> tuple[bool, int, list[bool]]:
    """A model of the same sweep is nearest, then one in a folder nearby, and then one with the same settings."""
    shared = set(Path(one.source).parents) & set(Path(other.source).parents)
    trainings = one.model.info["training"], other.model.info["training"]
    differences = [trainings[0].get(name) != trainings[1].get(name) for name in MATCHED]
    return one.run != other.run, -len(shared), differences


def captions(choices: Sequence[Pair]) -> list[str]:
    """A name for each choice. Where that would not tell two apart, it says where they came from."""
    names = [f"{' and '.join(entry.model.title for entry in pair)} · {pair[0].subject}" for pair in choices]
    counts = Counter(names)
    places = ["bundled" if pair[0].bundled else ", ".join(entry.place for entry in pair) for pair in choices]
    names = [name if counts[name] == 1 else f"{name} ({place})" for name, place in zip(names, places, strict=True)]
    return [name if names.count(name) == 1 else f"{number}. {name}" for number, name in enumerate(names, 1)]

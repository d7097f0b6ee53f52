"""What each tab offers of the registry: which models, which of them side by side, and under which names."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import icp

from .registry import Entry, ModelRegistry

Pair = tuple[Entry, ...]  # a model of several parts and its baseline, or either alone


@dataclass(frozen=True)
class Menu:
    registry: ModelRegistry
    takes: Callable[[icp.Model], bool]
    paired: bool = False

    def choices(self) -> list[Pair]:
        entries = [entry for entry in self.registry.entries() if self.takes(entry.model)]
        return pairs(entries) if self.paired else [(entry,) for entry in entries]

    def options(self) -> list[tuple[str, str]]:
        """The caption and the key of each choice."""
        choices = self.choices()
        return list(zip(captions(choices), map(key_of, choices), strict=True))

    def choose(self, key: object) -> Pair:
        """No key gives the first choice. A model that has since got a partner, or another one, comes with it."""
        wanted = set(str(key).split("-"))
        shared = {pair: len(wanted & {entry.key for entry in pair}) for pair in self.choices()}
        best = max(shared, key=shared.__getitem__)
        if key and not shared[best]:
            raise icp.UserError("The app has other models than when this page was opened. Reload the page.")
        return best

    def state(self, pair: Pair) -> dict[str, object]:
        """What a page needs to name `pair` in its menu, and to notice a newer save of it."""
        save = "-".join(entry.save for entry in pair)
        return {"model": key_of(pair), "save": save, "options": self.options(), "changes": self.registry.changes}


def draws(model: icp.Model) -> bool:
    return model.draws


def classifies(model: icp.Model) -> bool:
    return model.classifies


def key_of(pair: Pair) -> str:
    return "-".join(entry.key for entry in pair)


def pairs(entries: Sequence[Entry]) -> list[Pair]:
    """Every model, beside the most alike model of the other structure that learned the same thing."""
    found = []
    for entry in entries:
        rivals = [e for e in entries if _problem(e) == _problem(entry) and e.is_baseline != entry.is_baseline]
        closest = sorted(rivals, key=lambda rival: _differences(entry.model, rival.model))[:1]
        found.append(tuple(sorted([entry, *closest], key=lambda each: each.is_baseline)))
    return list(dict.fromkeys(found))


def self_contained(choices: Sequence[Pair]) -> Pair:
    """The first pair that needs no download, or an empty one."""
    return next((pair for pair in choices if not pair[0].model.trunk), ())


def _problem(entry: Entry) -> tuple[object, ...]:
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

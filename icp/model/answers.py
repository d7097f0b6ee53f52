"""What a classifier says of one picture. The app, the commands and the HTTP API all give this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .calibration import SUREST

NONE = "none of these"
TORN = 0.7  # a class with less than this share is in doubt, and a group with more is worth naming
FEWEST_KNOWN = 3  # of a group's classes. One or two names may be alike by chance, as a computer's mouse is

# Wider groups of everyday classes, after CIFAR-100's superclasses. They serve any model whose classes have these names.
GROUPS = {
    "a tree": "maple_tree oak_tree palm_tree pine_tree willow_tree",
    "a flower": "orchid poppy rose sunflower tulip",
    "a fruit or vegetable": "apple mushroom orange pear sweet_pepper",
    "a person": "baby boy girl man woman",
    "a fish": "aquarium_fish flatfish ray shark trout",
    "a water mammal": "beaver dolphin otter seal whale",
    "an insect": "bee beetle butterfly caterpillar cockroach",
    "an invertebrate": "crab lobster snail spider worm",
    "a reptile or amphibian": "crocodile dinosaur frog lizard snake turtle",
    "a carnivore": "bear cat dog fox leopard lion tiger wolf",
    "a large plant eater": "camel cattle deer elephant horse kangaroo",
    "a small mammal": "hamster mouse porcupine possum rabbit raccoon shrew skunk squirrel",
    "a container for food": "bottle bowl can cup plate",
    "a household device": "clock keyboard lamp telephone television",
    "a piece of furniture": "bed chair couch table wardrobe",
    "a building or structure": "bridge castle house road skyscraper",
    "a landscape": "cloud forest mountain plain sea",
    "a vehicle": "airplane automobile bicycle bus lawn_mower motorcycle pickup_truck rocket ship streetcar tank "
    "tractor train truck",
}


class Group(NamedTuple):
    name: str
    probability: float


@dataclass(frozen=True)
class Answer:
    """`classes` has each class's probability if the picture is one of them, the likeliest first.

    `strangeness` is above 0 for a picture that is none of them, and None if the model cannot tell. `none` is the chance
    of that, which only a model that has been shown outliers has.
    """

    classes: dict[str, float]
    strangeness: float | None
    none: float | None

    @classmethod
    def of(
        cls, labels: Sequence[str], shares: Sequence[float], strangeness: float | None, none: float | None
    ) -> "Answer":
        """Classes with one name count as one."""
        by_name = dict.fromkeys(labels, 0.0)
        for label, share in zip(labels, shares, strict=True):
            by_name[label] += share
        return cls(_ranked(by_name), strangeness, none)

    @property
    def familiar(self) -> bool | None:
        return None if self.strangeness is None else self.strangeness <= 0

    @property
    def label(self) -> str:
        """The likeliest class, or "none of these"."""
        return NONE if self.familiar is False else next(iter(self.classes))

    @property
    def shares(self) -> dict[str, float]:
        """What the chance of `none` leaves to each class."""
        return {name: share * (1 - (self.none or 0)) for name, share in self.classes.items()}

    @property
    def spread(self) -> dict[str, float]:
        """The classes alone, with the chance of `none` spread evenly over them, as `Classifier.classify` gives."""
        return {name: share + (self.none or 0) / len(self.classes) for name, share in self.shares.items()}

    @property
    def probabilities(self) -> dict[str, float]:
        """They add up to 1, and `label` leads. "none of these" is among them only if it is the answer."""
        if self.familiar is not False:
            return self.spread
        none = SUREST if self.none is None else self.none
        found = {name: share * (1 - none) for name, share in self.classes.items()}
        return _ranked(found | {NONE: none + found.get(NONE, 0)})

    @property
    def group(self) -> Group | None:
        """The wider group, such as "a tree", if the model is sure of that but torn between the classes in it."""
        if self.familiar is False or self.classes[self.label] >= TORN:
            return None
        for name, words in GROUPS.items():
            members = [each for each in words.split() if each in self.classes]
            if self.label not in members or not FEWEST_KNOWN <= len(members) < len(self.classes):
                continue
            share = sum(self.classes[each] for each in members)
            if share >= TORN:
                return Group(name, share * (1 - (self.none or 0)))
        return None

    def __str__(self) -> str:
        words = [f"{name} {share:.1%}" for name, share in list(self.shares.items())[:3]]
        if self.none is not None:
            words.append(f"none {self.none:.1%}")
        line = ", ".join(words)
        if self.familiar is False:
            return f"{line} -> {NONE}"
        if self.group:
            return f"{line} -> {self.group.name} {self.group.probability:.1%}"
        return line


def _ranked(shares: Mapping[str, float]) -> dict[str, float]:
    return dict(sorted(shares.items(), key=lambda pair: -pair[1]))

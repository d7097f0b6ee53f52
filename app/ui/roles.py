"""What each part of a model holds, in words that follow from its own figures."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

import icp

from ..photos.examples import REMEMBERED
from .figures import scores

NAMED = 0.3  # a part holds a factor if its dimensions tell this much of it between them
NOTHING = 0.1  # of an error that is removed
SHARES = {  # the least share of the mean picture's error that a part removes, and the words for it
    0.95: "nearly all of the picture",
    0.6: "the main shapes and colours",
    NOTHING: "only a rough impression of the picture",
}
PLAIN = {"azimuth": "turn", "elevation": "tilt"}


def is_detail(model: icp.Model, part: str) -> bool:
    return model.span(part) == model.detail


def adds_to_first(model: icp.Model, part: str) -> bool:
    """Whether the part was trained on what the first one leaves out, so that what it draws alone says little."""
    return model.variant.parts_differ and part != model.parts[0].name


@lru_cache(REMEMBERED)
def variance(model: icp.Model) -> float:
    """The mean squared distance of a pixel of its examples from their mean picture."""
    return float(model.decode(model.examples).var(0, correction=0).mean())


def removed(model: icp.Model, part: str) -> float:
    """The share of the mean picture's error that a part removes; or, if it adds to the first part, of that one's.

    A model carries no images, so the mean picture's error is estimated as its own plus the variance of what it draws.
    """
    whole, parts = model.metrics["mse"], model.metrics["parts"]
    if adds_to_first(model, part):
        return 1 - whole / max(parts[model.parts[0].name]["mse"], 1e-12)
    return 1 - parts[part]["mse"] / max(whole + variance(model), 1e-12)


def holds(model: icp.Model, part: str) -> str:
    """Such as "identity and light", for a model that draws."""
    if "mse" not in scores(model, part):
        return "what it has learned so far"
    share, first = removed(model, part), model.parts[0].name
    if adds_to_first(model, part):
        return f"the detail that {first} leaves out" if share >= NOTHING else f"next to nothing that {first} lacks"
    if share < NOTHING:
        return "next to nothing"
    if found := factors(model, part):
        return listed([factor_name(name) for name in found])
    return next(words for least, words in SHARES.items() if share >= least)


def factor_name(name: str) -> str:
    return f"{PLAIN[name]} ({name})" if name in PLAIN else name


def factors(model: icp.Model, part: str) -> list[str]:
    """The known factors that the part's dimensions are named after, the best held first."""
    told: dict[str, float] = defaultdict(float)
    for dimension in model.dimensions[model.span(part)] if "information" in model.metrics else ():
        if dimension.name:
            told[dimension.name] += dimension.strength
    return sorted((name for name in told if told[name] >= NAMED), key=lambda name: -told[name])


def listed(words: Sequence[str]) -> str:
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} and {words[-1]}"

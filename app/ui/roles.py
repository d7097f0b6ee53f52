"""What each part of a model holds, in words that follow from its own figures."""

from collections import defaultdict
from collections.abc import Sequence

import icp

from .figures import scores

NAMED = 0.3  # a part holds a factor if its dimensions tell this much of it between them
NEARLY_ALL, MAIN = 1.5, 5.0  # a part's error, over the whole code's


def is_detail(model: icp.Model, part: str) -> bool:
    return model.span(part) == model.detail


def adds_to_first(model: icp.Model, part: str) -> bool:
    """Whether the part was trained on what the first one leaves out, so that what it draws alone says little."""
    return model.variant.parts_differ and part != model.parts[0].name


def holds(model: icp.Model, part: str) -> str:
    """Such as "azimuth, elevation and light", for a model that draws."""
    if adds_to_first(model, part):
        return f"the detail that {model.parts[0].name} leaves out"
    if found := factors(model, part):
        return listed(found)
    if len(model.parts) == 1:
        return "all that the model keeps of the picture"
    if model.detail.start < model.width:
        return "a sketch of the shapes, colours and light"
    if "mse" not in scores(model, part):
        return "what it has learned so far"
    error, best = model.metrics["parts"][part]["mse"], model.metrics["mse"]
    if error < NEARLY_ALL * best:
        return "nearly all of the picture"
    return "the main shapes and colours" if error < MAIN * best else "only a rough impression of the picture"


def factors(model: icp.Model, part: str) -> list[str]:
    """The known factors that the part's dimensions are named after, the best held first."""
    told: dict[str, float] = defaultdict(float)
    for dimension in model.dimensions[model.span(part)] if "information" in model.metrics else ():
        if dimension.name:
            told[dimension.name] += dimension.strength
    return sorted((name for name in told if told[name] >= NAMED), key=lambda name: -told[name])


def listed(words: Sequence[str]) -> str:
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} and {words[-1]}"

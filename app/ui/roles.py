"""What each part of a model holds, in words that follow from its own figures."""

from collections.abc import Sequence

import icp

from .figures import scores

SPREAD = 0.3  # a part holds a factor if its dimensions tell this much of it between them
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
    return model.parts_differ and part != model.parts[0].name


def removed(model: icp.Model, part: str) -> float | None:
    """The share of the mean picture's error that a part removes; or, if it adds to the first part, of that one's.

    It is None if the model's scores lack the mean picture's error.
    """
    scored = model.metrics
    if adds_to_first(model, part):
        return 1 - scored["mse"] / max(scored["parts"][model.parts[0].name]["mse"], 1e-12)
    if "mean_picture_mse" not in scored:
        return None
    return 1 - scored["parts"][part]["mse"] / max(scored["mean_picture_mse"], 1e-12)


def holds(model: icp.Model, part: str) -> str:
    """Such as "identity and light", for a model that draws."""
    if "mse" not in scores(model, part):
        return "what it has learned so far"
    share = removed(model, part)
    is_empty = share is not None and share < NOTHING
    named = [factor_name(name) for name in factors(model, part)]
    if adds_to_first(model, part):
        first = model.parts[0].name
        if is_empty:
            return f"next to nothing that {first} lacks"
        if named:
            return f"what {first} leaves out, mainly {listed(named)}"
        return f"the detail that {first} leaves out"
    if is_empty:
        return "next to nothing"
    if named:
        return listed(named)
    if share is None:
        return "what it draws alone"
    return next(words for least, words in SHARES.items() if share >= least)


def factor_name(name: str) -> str:
    return f"{PLAIN[name]} ({name})" if name in PLAIN else name


def factors(model: icp.Model, part: str) -> list[str]:
    """The known factors that the part holds, the best held first: those that its sliders are named after, and those
    that are spread over its dimensions, if it has no bottleneck to sort them."""
    if "information" not in model.metrics:
        return []
    span = model.span(part)
    information = model.metrics["information"]
    told = {}
    for name, row in zip(information["factors"], information["matrix"], strict=True):
        noise = min(row)  # a histogram finds some information in any dimension
        told[name] = sum(share - noise for share in row[span])
    found = [each.name for each in model.dimensions[span] if each.name and each.visible]
    if "kl" not in scores(model, part):
        found += [name for name in told if told[name] >= SPREAD]
    return sorted(dict.fromkeys(found), key=lambda name: -told.get(name, 0))


def listed(words: Sequence[str]) -> str:
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} and {words[-1]}"

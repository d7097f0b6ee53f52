"""Reading the figures of metrics.json for the page."""

from collections.abc import Mapping

import icp

NATS = "A nat is a unit of information: 1.44 bits, or about that many answers of yes or no."


def scores(model: icp.Model, part: str | None = None) -> Mapping[str, object]:
    """The test figures of the whole or of one part. An unfinished run has none."""
    return model.metrics if part is None else model.metrics.get("parts", {}).get(part, {})


def heading(key: str) -> str:
    text = icp.FIGURES[key].heading
    return text[0].upper() + text[1:] if text[0].isascii() else text  # a capital β looks like a B


def figure(found: Mapping[str, object], key: str, why_not: str) -> str:
    return icp.FIGURES[key].show(found, brief=True) or why_not


def lone_parts(model: icp.Model) -> list[str]:
    """The parts that are worth showing alone: none, if one part is the whole."""
    return [part.name for part in model.parts] if len(model.parts) > 1 else []

"""Markdown tables of figures, for cards, reports and the terminal."""

import re
from collections.abc import Iterable, Sequence

from ..metrics.figures import FIGURES, Check, Scores


def plain(text: object) -> str:
    """Text that stays text in Markdown: no markup, link or HTML, and on one line."""
    return re.sub(r"([\\`*_\[\]<>|&$~#])", r"\\\1", " ".join(str(text).split()))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [[plain(cell) for cell in row] for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells)


def scores_table(scores: Scores) -> str:
    """A column for the whole representation and, if it has several parts, one for each."""
    columns = {"whole": scores}
    if len(scores["parts"]) > 1:
        columns |= {f"{name} alone": part for name, part in scores["parts"].items()}
    rows = [[each.heading, *map(each.show, columns.values())] for each in FIGURES.values() if each.key in scores]
    return "\n\n".join([table(["", *columns], rows), *map(plain, scores.get("cautions", []))])


def plane_table(history: list[Check]) -> str:
    """Where each part ended in the information plane."""
    signs = {"upper": "≤", "lower": "≥"}
    rows = [
        [name, f"{signs[at['input_bound']]} {at['input']:.2f}", f"≥ {at['target']:.2f}"]
        for name, at in history[-1]["parts"].items()
    ]
    return table(["part", "I(x; part), nats", "I(part; t), nats"], rows)

"""Markdown tables of figures, for cards, reports and the terminal."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

# Key in metrics.json -> heading and format.
FIGURES = {
    "accuracy": ("accuracy", "{:.2%}"),
    "mse": ("MSE", "{:.5f}"),
    "ssim": ("SSIM", "{:.3f}"),
    "kl": ("KL, nats", "{:.1f}"),
    "mig": ("MIG", "{:.3f}"),
    "mig_binned": ("MIG, binned", "{:.3f}"),
    "dci": ("DCI", "{:.3f}"),
    "dependence": ("dependence", "{:.3f}"),
    "effective_rank": ("effective rank", "{:.1f}"),
    "active_dimensions": ("active", "{:.0f}"),
    "gap": ("train–test gap", "{:z.5f}"),
}


def plain(text: object) -> str:
    """Text that stays text in Markdown: no markup, link or HTML, and on one line."""
    return re.sub(r"([\\`*_\[\]<>|&$~#])", r"\\\1", " ".join(str(text).split()))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [[plain(cell) for cell in row] for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells)


def scores_table(scores: dict[str, Any]) -> str:
    """A column for the whole representation and, if it has several parts, one for each."""
    columns = {"whole": scores}
    if len(scores["parts"]) > 1:
        columns |= {f"{name} alone": part for name, part in scores["parts"].items()}
    rows = [
        [heading, *(form.format(column[key]) if key in column else "" for column in columns.values())]
        for key, (heading, form) in FIGURES.items()
        if key in scores
    ]
    return table(["", *columns], rows)


def plane_table(history: list[dict[str, Any]]) -> str:
    """Where each part ended in the information plane."""
    signs = {"upper": "≤", "lower": "≥"}
    rows = [
        [name, f"{signs[at['input_bound']]} {at['input']:.2f}", f"≥ {at['target']:.2f}"]
        for name, at in history[-1]["parts"].items()
    ]
    return table(["part", "I(x; part), nats", "I(part; t), nats"], rows)

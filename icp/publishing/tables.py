"""Tables of figures: Markdown for cards, reports and the terminal, and CSV for spreadsheets."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence

from ..metrics.figures import BETWEEN_PARTS, FIGURES, Check, Recall, Scores

DIRECTIONS = "A part's dependence is the share of its variance that the other parts predict, so each has its own."
MOST_CLASSES = 20


def plain(text: object) -> str:
    """Text that stays text in Markdown: no markup, link or HTML, and on one line."""
    return re.sub(r"([\\`*_\[\]<>|&$~#])", r"\\\1", " ".join(str(text).split()))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [[plain(cell) for cell in row] for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells)


def scored(name: str, scores: Scores) -> str:
    """The line above a table of figures. The data's own description may count all of its images."""
    split = "all" if scores["split"] == "all" else f"the {scores['split']} split"
    return f"{name}, scored on {scores['images']:,} images ({split} of {scores['data']}):"


def scores_table(scores: Scores) -> str:
    """A column for the whole representation and, if it has several parts, one for each."""
    columns: dict[str, Mapping[str, object]] = {
        "whole": {key: value for key, value in scores.items() if key not in BETWEEN_PARTS}
    }
    if len(scores["parts"]) > 1:
        columns |= {f"{name} alone": part for name, part in scores["parts"].items()}
    rows = [[each.heading, *map(each.show, columns.values())] for each in FIGURES.values() if each.key in scores]
    notes = [DIRECTIONS] * ("dependence" in scores) + list(map(plain, scores.get("cautions", [])))
    if "outliers" in scores:
        counts = f"{scores['rescored']:,} of these images, and those for outliers of {scores['outliers']:,} others"
        notes.append(f"The figure for familiar is of {counts}.")
    if scores.get("probed", scores["images"]) != scores["images"]:
        notes.append(f"The probes were fitted on the training split, and scored on {scores['probed']:,} other images.")
    return "\n\n".join([table(["", *columns], rows), *_recall_table(scores.get("recall", {})), *notes])


def _recall_table(recall: Mapping[str, Recall]) -> list[str]:
    """The weakest class comes first."""
    shares = {name: each["found"] / each["images"] for name, each in recall.items()}
    names = sorted(shares, key=shares.__getitem__)[:MOST_CLASSES]
    rows = [[name, f"{shares[name]:.1%}", "{found:,} of {images:,}".format(**recall[name])] for name in names]
    heading = "class" if len(names) == len(shares) else f"the weakest of {len(shares):,} classes"
    return [table([heading, "recall", "found"], rows)] if rows else []


def plane_table(history: list[Check]) -> str:
    """Where each part ended in the information plane."""
    signs = {"upper": "≤", "lower": "≥"}
    rows = [
        [name, f"{signs[at['input_bound']]} {at['input']:.2f}", f"≥ {at['target']:.2f}"]
        for name, at in history[-1]["parts"].items()
    ]
    return table(["part", "I(x; part), nats", "I(part; t), nats"], rows)


def spreadsheet(rows: Sequence[Mapping[str, object]]) -> bytes:
    """CSV with a column for every key. Text that a spreadsheet would take for a formula gets an apostrophe first."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for row in rows for key in row)))
    writer.writeheader()
    writer.writerows({key: _cell(value) for key, value in row.items()} for row in rows)
    return text.getvalue().encode(errors="backslashreplace")


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.6g}"
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value

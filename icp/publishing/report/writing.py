"""The report's Markdown, CSV and pictures."""

import hashlib
import statistics
from pathlib import Path

from ...base.errors import UserError
from ...base.files import MANIFEST, write_bytes, write_json
from ...base.storage import read_json
from ...metrics.figures import BETWEEN_PARTS, FIGURES
from ..plots import plane, png
from ..tables import DIRECTIONS, plain, spreadsheet, table
from . import curves
from .paper import published
from .runs import Group, collect, departures, distinctions, varying

PART_FIGURES = (
    "accuracy",
    "balanced_accuracy",
    "mse",
    "linear_probe",
    "knn",
    "mig_binned",
    "effective_rank",
    "active_dimensions",
    *BETWEEN_PARTS,
)
PAPERS = "the paper's"


def write_report(folder: Path, out: Path) -> str:
    """Write report.md, runs.csv and the plots to `out`, and give the Markdown."""
    sets = collect(folder)
    sections, files = ["# Results"], {}
    for number, groups in enumerate(sets, 1):
        about = groups[0].runs[0]
        sections += [f"## {plain(about.data['description'])}", _summary(groups), _note(groups), *departures(groups)]
        if any(len(group.settings.parts) > 1 for group in groups):
            sections += ["Each part alone:", _parts(groups), DIRECTIONS]
        pictures = curves.draw(groups) if len(groups) > 1 else {}  # one setting trades nothing off
        if migs := curves.mig_over_steps(groups):
            pictures["mig"] = migs
        for index, group in enumerate(groups, 1):
            history = group.runs[0].record["history"]
            if group.settings.competition and any(point["parts"] for point in history):
                pictures[f"plane-row{index}"] = plane(history)
        for name, picture in pictures.items():
            files[f"{number}-{name}.png"] = png(picture)
            sections.append(f"![{name}]({number}-{name}.png)")
    text = "\n\n".join(sections) + "\n"
    publish(out, files | {"report.md": text.encode(), "runs.csv": runs_csv([group for s in sets for group in s])})
    return text


def _note(groups: list[Group]) -> str:
    """How to read the summary, as far as it has such columns."""
    scores = groups[0].runs[0].metrics
    sentences = {
        f"Figures are on {scores['images']:,} images ({scores['split']} split).": True,
        "MIG and DCI are over the grid of factors.": any(group.values("dci") for group in groups),
        "A method with no bottleneck has the binned MIG of its first part, which is another estimator, and so only "
        "roughly comparable.": any(group.binned_migs for group in groups),
        "A ± is the standard deviation over seeds, after their mean.": any(len(group.runs) > 1 for group in groups),
        f"The last column is {PAPERS} figure for the published method, from its own data and training.": any(
            published(group.settings) for group in groups
        ),
    }
    return plain(" ".join(sentence for sentence, applies in sentences.items() if applies))


def _cell(values: list[float], key: str) -> str:
    form = FIGURES[key].form
    spread = f" ± {form.format(statistics.stdev(values))}" if len(values) > 1 else ""
    return form.format(statistics.fmean(values)) + spread if values else ""


def _lead(groups: list[Group]) -> list[dict[str, str]]:
    return [
        {"method": group.title, "β": "" if group.beta is None else f"{group.beta:g}", "settings": distinction}
        for group, distinction in zip(groups, distinctions(groups), strict=True)
    ]


def _filled(rows: list[dict[str, str]]) -> str:
    header = [name for name in rows[0] if any(row[name] for row in rows)]
    return table(header, [[row[name] for name in header] for row in rows])


def _summary(groups: list[Group]) -> str:
    rows = []
    for group, lead in zip(groups, _lead(groups), strict=True):
        settings, records = group.settings, [run.record for run in group.runs]
        row = lead | {"widths": "+".join(str(part.width) for part in settings.parts)}
        row |= {"seeds": str(len(records)), "steps": f"{settings.steps:,}"}
        row |= {
            each.heading: _cell(group.values(key), key) for key, each in FIGURES.items() if key not in BETWEEN_PARTS
        }
        if group.binned_migs:
            row[FIGURES["mig"].heading] = f"{_cell(group.binned_migs, 'mig')} (binned)"
        row["parameters"] = f"{records[0]['parameters']:,}"
        row["time, s"] = f"{statistics.fmean(record['seconds'] for record in records):,.0f}"
        row["hardware"] = "; ".join(dict.fromkeys(record["hardware"] for record in records))
        rows.append(row | {PAPERS: published(settings)})
    return _filled(rows)


def _parts(groups: list[Group]) -> str:
    rows = []
    for group, lead in zip(groups, _lead(groups), strict=True):
        for part in group.settings.parts if len(group.settings.parts) > 1 else ():
            cells = {FIGURES[key].heading: _cell(group.values(key, part.name), key) for key in PART_FIGURES}
            about = {"part": part.name, "width": str(part.width), "constraint": part.constraint}
            rows.append(lead | {"steps": f"{group.settings.steps:,}"} | about | cells)
    return _filled(rows)


def runs_csv(groups: list[Group]) -> bytes:
    """A row for each run, with a column for each setting that differs between them."""
    rows, differing = [], varying(groups)
    for group in groups:
        for run in group.runs:
            row: dict[str, object] = {"data": run.data["description"], "name": group.title, "beta": group.beta}
            row |= {key: getattr(run.settings, key) for key in ("method", "seed", "steps", "backbone")}
            row |= {name: run.settings.shown(name) for name in differing if name not in row}
            row |= {key: run.record.get(key) for key in ("parameters", "seconds", "hardware", "command")}
            row |= {key: run.metrics.get(key) for key in FIGURES if key in run.metrics}
            for name, part in run.metrics["parts"].items() if len(run.settings.parts) > 1 else ():
                row |= {f"{key}/{name}": part.get(key) for key in PART_FIGURES if key in part}
            rows.append(row)
    return spreadsheet(rows)


def publish(out: Path, files: dict[str, bytes]) -> None:
    """An earlier report is replaced, but only files that are still exactly as it left them."""
    before = read_json(out / MANIFEST) if (out / MANIFEST).exists() else {}
    present = {path.name: path for path in out.glob("*") if path.is_file()}
    ours = {name for name in before if name in present and before[name] == _digest(present[name].read_bytes())}
    for name in files.keys() & present.keys() - ours:
        if present[name].read_bytes() != files[name]:
            raise UserError(f"{out / name} is yours, or was edited since the last report. Choose another --out.")
    for name in ours - files.keys():
        present[name].unlink()
    for name, content in files.items():
        write_bytes(out / name, content)
    write_json(out / MANIFEST, {name: _digest(content) for name, content in files.items()})


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()

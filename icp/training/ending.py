"""A command's last words: its runs side by side, a picture of what they learned, and what to do next."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..analysis.passes import spread
from ..base.files import write_bytes
from ..base.inputs import to_float
from ..data.progress import notify
from ..metrics.figures import FIGURES, TOO_FEW
from ..metrics.headline import headline
from ..model.core import Model
from ..model.loading import load
from ..publishing.contact_sheet import COLUMNS, contact_sheet
from ..publishing.plots import png
from ..publishing.tables import plain, table
from .folders import COMPLETE, SHEET
from .job import Job
from .planning import Plan

MOST_ON_SHEET = 4  # models


def conclude(job: Job) -> None:
    plans = [plan for plan in job.plans if (plan.folder / COMPLETE).exists()]
    if not plans:
        return
    models = _by_name(plans, job.request.root)
    paragraphs = [*_comparison(models), *_notes(models)]
    if plans[0].config.draws:
        sheet = _write_sheet(job, plans, models)
        paragraphs.append(f"{sheet} shows reconstructions, sliders and samples.")
    paragraphs.append(_next_step(job, plans))
    notify("\n" + "\n\n".join(paragraphs))


def _by_name(plans: Sequence[Plan], root: Path) -> dict[str, Model]:
    """Runs of one method, in a sweep or with several seeds, are told apart by their folders."""
    models = [load(plan.folder, **plan.own.given) for plan in plans]
    names = [model.full_name for model in models]
    if len(set(names)) < len(names):
        names = [plan.folder.relative_to(root).as_posix() for plan in plans]
    return dict(zip(names, models, strict=True))


def _comparison(models: Mapping[str, Model]) -> list[str]:
    """The few metrics that say whether a model does its task. Each card has the others."""
    first = next(iter(models.values())).metrics
    shown = [each for each in FIGURES.values() if each.better and any(each.key in m.metrics for m in models.values())]
    header = ["", *(f"{each.heading} ({each.better} is better)" for each in shown)]
    rows = [[name, *(each.show(model.metrics, brief=True) for each in shown)] for name, model in models.items()]
    scored = f"On {first['images']:,} {first['split']} images, of {first['data']}:"
    meanings = [f"{each.heading}: {each.meaning} {each.scale}" for each in shown]
    if judged := headline(first):
        meanings.append(f"Always naming the commonest class would score {judged.guessing:.1%} in {judged.name}.")
    return [scored, table(header, rows), "\n".join(meanings)]


def _notes(models: Mapping[str, Model]) -> list[str]:
    """What would explain a poor figure, or a flattering one. What holds for all the models is said once."""
    whose: dict[str, list[str]] = {}
    for name, model in models.items():
        cautions = [each for each in model.metrics.get("cautions", []) if not each.startswith(TOO_FEW) or "MIG" in each]
        for note in filter(None, [*cautions, model.info["run"].get("shortcut")]):
            whose.setdefault(str(note), []).append(name)
    return [
        plain(note if len(names) == len(models) else f"{', '.join(names)}: {note}") for note, names in whose.items()
    ]


def _write_sheet(job: Job, plans: Sequence[Plan], models: Mapping[str, Model]) -> Path:
    path = plans[0].folder / SHEET
    if path.exists() and all(plan.is_complete for plan in plans):
        return path
    data = job.data(plans[0])
    alike = [(name, model) for name, model in models.items() if model.preprocessing == data.preprocessing]
    if not alike:
        alike = list(models.items())[:1]
    pictures = to_float(data.batch(spread(data.splits[data.scored_split], COLUMNS)))
    write_bytes(path, png(contact_sheet(dict(alike[:MOST_ON_SHEET]), pictures, data.scored_split)))
    return path


def _next_step(job: Job, plans: Sequence[Plan]) -> str:
    request = job.request
    cards = f"{plans[0].folder / 'README.md'} has all the metrics."
    if request.own:  # the app cannot open such a model
        return cards
    words = ["icp-app", "--models", str(request.root)]
    if request.recipe == "folder" and isinstance(request.data, str | Path):
        words += ["--data", str(request.data)]
    return f"{cards} To see the models, run:\n\n    {shlex.join(words)}"

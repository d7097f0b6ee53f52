"""A study's report: the verdict, medians with intervals, each seed, the tuning, and the trade-off."""

from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from ...metrics.figures import FIGURES
from ..plots import canvas, picture, png
from ..tables import plain, table
from .evidence import LEVEL, interval, is_higher
from .runs import Group, departures, read_result
from .writing import publish, runs_csv

COMPARED = ("mig", "dci", "sap", "modularity", "factor_vae_score", "beta_vae_score", "mse")


@dataclass(frozen=True)
class Trial:
    """One value of a method's tuned setting, with its MIG on validation data. The `chosen` one has all the seeds."""

    method: str
    setting: str
    value: float
    mig: float
    folders: list[Path]
    chosen: bool = False


def write_study(trials: list[Trial], out: Path) -> str:
    """Write study.md, runs.csv and trade-off.png to `out`, and give the Markdown."""
    groups = [Group([*map(read_result, trial.folders)]) for trial in trials]
    chosen = [group for trial, group in zip(trials, groups, strict=True) if trial.chosen]
    chosen.sort(key=lambda group: -interval(group.values("mig")).median)
    first, coverage = chosen[0].runs[0], interval(chosen[0].values("mig")).coverage
    hardware = "; ".join(dict.fromkeys(run.record["hardware"] for group in groups for run in group.runs))
    tuning = [
        [group.title, trial.setting, f"{trial.value:g}", f"{trial.mig:.3f}", _choice(trial, trials)]
        for trial, group in zip(trials, groups, strict=True)
    ]
    parted = any(len(group.settings.parts) > 1 for group in chosen)
    sections = [
        f"# A study of {plain(first.data['description'])}",
        f"Each run took {first.settings.steps:,} steps of {first.settings.batch_size} images, on {plain(hardware)}.",
        "## Verdict",
        "\n".join(f"- {line}" for line in verdict({group.title: group.values("mig") for group in chosen})),
        f"A method is called better only if an exact Mann–Whitney test of the seeds' MIGs gives p < {LEVEL}, which "
        "takes four seeds or more. Each pair is tested alone, so one in twenty equal pairs may pass.",
        "## Medians",
        f"In brackets is an interval that holds the true median with a chance of {coverage:.0%}. A method with two "
        "parts is scored by z, except for its MSE, which is that of the whole code on the test split.",
        table(["method", *(FIGURES[key].heading for key in COMPARED)], map(_medians, chosen)),
        *departures(chosen),
        "![Each run's MIG against its reconstruction error](trade-off.png)",
        "## Each seed",
        _seeds(chosen),
        *(["“y from z” is the share of y's variance that z predicts."] if parted else []),
        "## Tuning",
        f"Every method was tuned by the same rule, with seed {first.settings.seed}. That seed's run was chosen as the "
        "best of its trials, so it may flatter each method a little. `--widen` tries beyond an end of the range.",
        table(["method", "setting", "value", "MIG on validation", ""], tuning),
    ]
    text = "\n\n".join(sections) + "\n"
    files = {"study.md": text.encode(), "runs.csv": runs_csv(groups), "trade-off.png": png(_trade_off(groups, chosen))}
    publish(out, files)
    return text


def verdict(migs: dict[str, list[float]]) -> list[str]:
    """A sentence for each method that the seeds put above another, and one for the rest."""
    beaten = {name: [other for other in migs if is_higher(own, migs[other])] for name, own in migs.items()}
    lines = [f"{name} is better than {', '.join(others)}." for name, others in beaten.items() if others]
    pairs, told = len(migs) * (len(migs) - 1) // 2, sum(map(len, beaten.values()))
    if not told:
        return ["The seeds do not tell any of these methods apart."]
    return lines + ["The seeds do not tell any other pair apart."] * (told < pairs)


def _choice(trial: Trial, trials: list[Trial]) -> str:
    values = [each.value for each in trials if each.method == trial.method]
    at_end = len(values) > 1 and trial.value in (min(values), max(values))
    return ("chosen, at an end of the range" if at_end else "chosen") if trial.chosen else ""


def _values(group: Group, key: str) -> list[float]:
    return group.values(key, None if key == "mse" else group.settings.parts[0].name)


def _medians(group: Group) -> list[str]:
    return [group.title, *(_median(_values(group, key), FIGURES[key].form) for key in COMPARED)]


def _median(values: list[float], form: str) -> str:
    return "{} ({} to {})".format(*map(form.format, interval(values)[:3])) if values else ""


def _seeds(groups: list[Group]) -> str:
    header = ["method", "seed", "MIG", "MSE", "KL, nats", "MSE of z alone", "y from z", "z from y"]
    header += ["z kept when mixed", "y kept when mixed"]
    rows = []
    for group, run in ((each, run) for each in groups for run in each.runs):
        row = [group.title, str(run.settings.seed)]
        row += [FIGURES[key].show(run.metrics) for key in ("mig", "mse", "kl")]
        z, *rest = (run.metrics["parts"][part.name] for part in run.settings.parts)
        own = [("mse", z), ("dependence", rest[0]), ("dependence", z), ("kept", z), ("kept", rest[0])] if rest else []
        rows.append(row + ([FIGURES[key].show(scores) for key, scores in own] or [""] * 5))
    return table(header, rows)


def _trade_off(groups: list[Group], chosen: list[Group]) -> Image.Image:
    figure, axes = canvas(7.5, 4.4)
    for number, best in enumerate(chosen):
        colour = f"C{number}"
        axes.scatter(best.values("mse"), best.values("mig"), color=colour, label=best.title)
        for group in (each for each in groups if each.settings.method == best.settings.method and each is not best):
            axes.scatter(group.values("mse"), group.values("mig"), facecolors="none", edgecolors=colour)
    axes.set(xlabel="reconstruction error (MSE)", ylabel="MIG", title="Each run; hollow ones lost in tuning")
    figure.legend(loc="outside right upper")
    return picture(figure)

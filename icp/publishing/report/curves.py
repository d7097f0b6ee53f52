"""The report's plots: trade-offs, with a line through the settings that differ only in β, and MIG during training."""

import statistics
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from ...config.schema import TrainConfig
from ...metrics.figures import FIGURES
from ..plots import canvas, literal, picture
from .runs import Group, Result, distinctions

Reading = Callable[[Result], float | None]


def _metric(key: str) -> Reading:
    return lambda run: FIGURES[key].read(run.metrics)


def _bottleneck(key: Literal["input", "target"]) -> Reading:
    """Where the first part with an upper bound, which is the one that β presses on, ended in the plane."""

    def read(run: Result) -> float | None:
        history = run.record["history"]
        kept = [point for point in history if point["step"] == run.record["kept_step"]]
        return next((at[key] for point in kept for at in point["parts"].values() if at["input_bound"] == "upper"), None)

    return read


MSE = ("reconstruction error (MSE)", _metric("mse"))
COMPRESSION = ("I(x; z), upper bound, nats", _bottleneck("input"))
PLOTS = {
    "trade-off": [(MSE, ("MIG", _metric("mig"))), (MSE, ("KL, nats", _metric("kl")))],
    "bottleneck": [
        (COMPRESSION, ("I(z; t), lower bound, nats", _bottleneck("target"))),
        (COMPRESSION, ("train–test gap in error", _metric("gap"))),
    ],
}


def draw(groups: list[Group]) -> dict[str, Image.Image]:
    """Those plots for which some run has the figures."""
    lines: dict[TrainConfig, tuple[str, list[Group]]] = {}
    for group, distinction in zip(groups, distinctions(groups), strict=True):
        alike = sum(other.title == group.title and other.beta == group.beta for other in groups) > 1
        label = f"{group.title}, {group.settings.steps:,} steps {distinction}" if alike else group.title
        lines.setdefault(replace(group.settings, seed=0, beta=0), (label, []))[1].append(group)
    pictures = {}
    for name, panels in PLOTS.items():
        panels = [(x, y) for x, y in panels if any(_points(group, x[1], y[1]) for group in groups)]
        if not panels:
            continue
        figure = Figure((5.2 * len(panels) + 1.4, 4), dpi=110, layout="constrained")
        for axes, (x, y) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
            for number, (label, line) in enumerate(lines.values()):
                _line(axes, line, x[1], y[1], literal(label), f"C{number}")
            axes.set(xlabel=x[0], ylabel=y[0])
            axes.locator_params(nbins=6)
        figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper", fontsize=8)
        pictures[name] = picture(figure)
    return pictures


def mig_over_steps(groups: list[Group]) -> Image.Image | None:
    """A line for each run, in its setting's colour, or None if no run has a MIG at its checks."""
    figure, axes = canvas(8, 4)
    for number, (group, label) in enumerate(zip(groups, _labels(groups), strict=True)):
        if group.binned_migs:
            label += " (binned)"
        for run in group.runs:
            checks = [check for check in run.record["history"] if "mig" in check]
            if checks:
                steps = [check["step"] for check in checks]
                axes.plot(steps, [check["mig"] for check in checks], ".-", color=f"C{number}", label=literal(label))
                label = ""  # one entry in the legend serves all seeds
    if not axes.lines:
        return None
    axes.set(xlabel="step", ylabel="MIG on validation data")
    axes.set_ylim(bottom=0)
    figure.legend(loc="outside right upper", fontsize=8)
    return picture(figure)


def _labels(groups: list[Group]) -> list[str]:
    """Each group's name, with its other settings if the name is not its own."""
    labels = []
    for group, distinction in zip(groups, distinctions(groups), strict=True):
        words = [group.title]
        if sum(other.title == group.title for other in groups) > 1:
            beta = "" if group.beta is None else f"β {group.beta:g}"
            words += [beta, f"{group.settings.steps:,} steps", distinction]
        labels.append(", ".join(word for word in words if word))
    return labels


def _points(group: Group, x: Reading, y: Reading) -> list[tuple[float, float]]:
    pairs = [(x(run), y(run)) for run in group.runs]
    return [(across, up) for across, up in pairs if across is not None and up is not None]


def _line(axes: Axes, line: list[Group], x: Reading, y: Reading, label: str, colour: str) -> None:
    """Faint dots are single seeds."""
    means = []
    for group in line:
        if points := _points(group, x, y):
            across, up = zip(*points, strict=True)
            axes.scatter(across, up, s=12, color=colour, alpha=0.35)
            means.append(at := (statistics.fmean(across), statistics.fmean(up)))
            axes.annotate(f"β {group.beta:g}", at, xytext=(4, 4), textcoords="offset points", fontsize=7)
    if means:
        axes.plot(*zip(*means, strict=True), marker="o", color=colour, label=label)

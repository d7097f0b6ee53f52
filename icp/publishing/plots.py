"""Pictures of one model. Figures are built without pyplot, so they need no display and are safe in threads."""

import io
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from ..analysis import traversal
from ..metrics.figures import Check, Scores
from ..model.core import Model

MOST_TICKS = 30


def canvas(width: float = 6.4, height: float = 4.0) -> tuple[Figure, Axes]:
    figure = Figure((width, height), dpi=110, layout="constrained")
    return figure, figure.subplots()


def picture(figure: Figure) -> Image.Image:
    renderer = FigureCanvasAgg(figure)
    renderer.draw()
    return Image.fromarray(np.asarray(renderer.buffer_rgba())).convert("RGB")


def png(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()


def literal(text: str) -> str:
    """Users' text, which matplotlib must not read as mathematics."""
    return text.replace("$", r"\$")


def model_plots(model: Model) -> dict[str, Image.Image]:
    """Its task's own plots and then the common ones, where the model has the figures for them."""
    names = [*model.solving.plots, *COMMON_PLOTS]
    return {name: PLOTS[name].draw(model) for name in names if PLOTS[name].applies(model)}


def strongest_dimensions(model: Model) -> Image.Image:
    titles = [model.dimensions[index].title for index in traversal.strongest(model, part=model.slider_part)]
    return traversal.grid(traversal.traverse(model, part=model.slider_part), titles)


def _by_dimension(model: Model, values: np.ndarray, rows: list[str], title: str, scale: str) -> Image.Image:
    """A heat map whose columns are the model's dimensions, with the borders between parts marked."""
    figure, axes = canvas(8, min(6, 1.8 + 0.25 * len(rows)))
    shown = axes.imshow(values, aspect="auto", cmap="magma", vmin=0, vmax=1, interpolation="nearest")
    figure.colorbar(shown, label=scale)
    spans = [model.span(part.name) for part in model.parts]
    for span in spans[1:]:
        axes.axvline(span.start - 0.5, color="#2de1fc", linewidth=2.5)
    if model.width <= MOST_TICKS:
        axes.set_xticks(range(model.width), [literal(dimension.label) for dimension in model.dimensions])
    else:
        names = [f"{part.name} ({part.width} dimensions)" for part in model.parts]
        axes.set_xticks([(span.start + span.stop - 1) / 2 for span in spans], names)
    if len(rows) <= MOST_TICKS:
        axes.set_yticks(range(len(rows)), map(literal, rows))
    axes.set_title(title)
    return picture(figure)


def classifier_weights(model: Model) -> np.ndarray:
    """Classes×D: the joint classifier's absolute weights, over their largest (the paper's Figure 2)."""
    size = model.solvers[0].get_parameter("weight").detach().abs().cpu().numpy()
    return size / size.max()


def weights(model: Model) -> Image.Image:
    title = "What each class draws on"
    return _by_dimension(model, classifier_weights(model), model.labels, title, "|weight|, normalised")


def information(model: Model) -> Image.Image:
    found = model.metrics["information"]
    title = "What each dimension tells of each factor"
    matrix = np.pad(found["matrix"], ((0, 0), (0, model.width - model.detail.start)))
    return _by_dimension(model, matrix, found["factors"], title, "I / H(factor), binned")


def confusion(model: Model) -> Image.Image:
    counts = np.array(model.metrics["confusion"])
    figure, axes = canvas(6.4, 5.4)
    figure.colorbar(axes.imshow(counts, cmap="Blues"), label="images")
    if len(counts) <= MOST_TICKS:
        names = list(map(literal, model.labels))
        axes.set_xticks(range(len(names)), names, rotation=45, ha="right")
        axes.set_yticks(range(len(names)), names)
    if len(counts) <= 12:
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if count > counts.max() / 2 else "black"
            axes.text(column, row, str(count), ha="center", va="center", fontsize=8, color=colour)
    axes.set(xlabel="answer", ylabel="truth", title="Confusion matrix")
    return picture(figure)


def plane(history: list[Check]) -> Image.Image:
    """Each part's path. Parts have a panel each, since an upper and a lower bound do not share an axis."""
    points = [point for point in history if point["parts"]]
    names = list(points[0]["parts"])
    figure = Figure((1.6 + 3.2 * len(names), 3.8), dpi=110, layout="constrained")
    panels = figure.subplots(1, len(names), sharey=True, squeeze=False)[0]
    for axes, name in zip(panels, names, strict=True):
        path = [point["parts"][name] for point in points]
        across, up = [at["input"] for at in path], [at["target"] for at in path]
        axes.plot(across, up, color="0.7", zorder=1)
        dots = axes.scatter(across, up, c=[point["step"] for point in points], cmap="viridis", zorder=2)
        axes.axhline(points[-1]["ceiling"], color="0.5", linestyle=":", label="most that this bound can show")
        axes.set(xlabel=literal(f"I(x; {name}), {path[-1]['input_bound']} bound, nats"), title=literal(name))
    panels[0].set_ylabel("I(part; t), lower bound, nats")
    panels[0].legend(loc="lower right", fontsize=8)
    figure.colorbar(dots, ax=panels, label="step")
    return picture(figure)


def spectrum(parts: dict[str, Scores]) -> Image.Image:
    figure, axes = canvas()
    for name, found in parts.items():
        values = np.maximum(found["singular_values"], 1e-4)
        label = f"{name}: effective rank {found['effective_rank']:.1f}, {found['active_dimensions']} active"
        axes.semilogy(range(1, len(values) + 1), values, marker=".", label=literal(label))
    axes.set(xlabel="rank", ylabel="singular value", title="Has a part collapsed?")
    axes.legend()
    return picture(figure)


@dataclass(frozen=True)
class Plot:
    caption: str
    draw: Callable[[Model], Image.Image]
    applies: Callable[[Model], bool] = lambda model: True


COMMON_PLOTS = ("information", "plane", "spectrum")
PLOTS = {
    "traversal": Plot("Each row moves one dimension across its range", strongest_dimensions),
    "weights": Plot("The classifier's absolute weights", weights),
    "confusion": Plot("Confusion matrix", confusion, lambda model: "confusion" in model.metrics),
    "information": Plot(
        "Information between dimensions and factors", information, lambda model: "information" in model.metrics
    ),
    "plane": Plot(
        "Each part's path in the information plane",
        lambda model: plane(model.info["run"]["history"]),
        lambda model: any(point["parts"] for point in model.info["run"]["history"]),
    ),
    "spectrum": Plot(
        "Each part's singular values",
        lambda model: spectrum(model.metrics["parts"]),
        lambda model: "parts" in model.metrics,
    ),
}

"""The Inspect tab: what each part of a model learned, from the figures stored with it."""

from collections.abc import Sequence

import icp

from ..shelf import Entry
from ..ui import widgets
from ..ui.figures import figure, heading, lone_parts, scores
from ..ui.markup import Html, join, tag
from ..ui.panel import Call, Reply, mount
from .classify import WEIGHTS

LEAD = (
    "ICP claims that z keeps little, that y keeps much, and that the two are independent. "
    "These measurements on held-out images let you check."
)
BOUNDS = (
    "What a part keeps of the image x, and tells of the target t (the class, or the image again), in nats at the last "
    "check of training. ≤ marks an upper bound and ≥ a lower one."
)
PLOTS = {
    "plane": (
        "The information plane",
        "Each part's path during training: what it keeps of the image x, against what it tells of the target t.",
    ),
    "spectrum": ("Collapse", "A curve that drops early belongs to a part that uses few of its dimensions."),
    "information": ("Factors and dimensions", "A disentangled code has one bright cell in each row."),
    "weights": WEIGHTS,
    "confusion": ("Mistakes", "How often each class was taken for each other one."),
    "traversal": ("The strongest dimensions", "Each row moves one dimension across its range."),
}


def build(entries: Sequence[Entry]) -> None:
    def show(call: Call) -> Reply:
        entry = call.choose("model", entries)
        plots = [widgets.plot(entry, name, *words) for name, words in PLOTS.items()]
        cards = tag("div.columns", _figures(entry.model), tag("div.stack", _parts(entry.model), _run(entry.model)))
        result = join(cards, tag("div.columns", plots), widgets.terms(entry))
        return {"slots": {"about": widgets.about(entry), "result": result}}

    body = join(widgets.introduction(LEAD, [(entry,) for entry in entries]), tag("div", data_slot="result"))
    mount("inspect", body, "form.js", show)


def _figures(model: icp.Model) -> Html | None:
    if not model.metrics:
        return None
    parts = lone_parts(model)
    columns = [scores(model, part) for part in (None, *parts)]
    rows = [
        [join(heading(key), tag("small", each.meaning)), *(figure(column, key) for column in columns)]
        for key, each in icp.FIGURES.items()
        if key in model.metrics
    ]
    header = ["", "Whole", *(widgets.part_name(model, part) for part in parts)]
    basis = tag("small", f"{model.metrics.get('images')} images of the {model.metrics.get('split')} split")
    return tag("section.card", tag("h3", "Figures ", basis), widgets.table(header, rows))


def _parts(model: icp.Model) -> Html:
    history = [point["parts"] for point in model.info["run"]["history"] if point["parts"]]
    rows = []
    for part in model.parts:
        bounds = ["–", "–"]
        if history and (at := history[-1].get(part.name)):
            bounds = [f"{'≤' if at['input_bound'] == 'upper' else '≥'} {at['input']:.2f}", f"≥ {at['target']:.2f}"]
        name = join(widgets.part_name(model, part.name), tag("small", part.constraint))
        rows.append([name, part.width, *bounds])
    note = tag("p.note", BOUNDS)
    return tag("section.card", tag("h3", "Parts"), widgets.table(["", "Width", "I(x; part)", "I(part; t)"], rows), note)


def _run(model: icp.Model) -> Html:
    run = model.info["run"]
    cost = f"{run['parameters']:,} parameters, {run['steps']:,} steps, {run['seconds']:,.0f} s on {run['hardware']}."
    words = [[tag("span", word), " "] for word in str(run["command"]).split()]  # so that no flag breaks at a hyphen
    return tag("section.card", tag("h3", "Training"), tag("pre", words), tag("p.note", cost))

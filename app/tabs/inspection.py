"""The Inspect tab: what each part of a model learned, from the figures stored with it."""

import icp

from ..menus import Menu
from ..registry import ModelRegistry
from ..ui import answers, atlas, widgets
from ..ui.figures import NATS, figure, heading, lone_parts, scores
from ..ui.markup import Html, join, tag
from ..ui.panel import Call, Reply, mount
from .classify import WEIGHTS

LEAD = (
    "ICP claims that z keeps little, that y keeps much, and that the two are independent. "
    "These measurements on held-out images let you check."
)
BOUNDS = (
    "I(a; b) is the information that a and b share. These are what a part keeps of the image x, and what it tells of "
    "the target t, which is the class, the image again or another view of it. "
    f"≤ marks an upper bound and ≥ a lower one, in nats. {NATS}"
)
PLOTS = {
    "plane": (
        "The information plane",
        "It plots what a part keeps of the image, across, against what it tells of the target, up, at each check of "
        f"training. A good compressed code ends high and to the left. {NATS}",
    ),
    "spectrum": ("Collapse", "A curve that drops early belongs to a part that uses few of its dimensions."),
    "information": ("Factors and dimensions", "A disentangled code has one bright cell in each row."),
    "weights": WEIGHTS,
    "confusion": ("Mistakes", "How often each class was taken for each other one."),
    "traversal": ("The strongest dimensions", "Each row moves one dimension across its range."),
}


def build(registry: ModelRegistry) -> None:
    menu = Menu(registry, lambda model: True)

    def show(call: Call) -> Reply:
        (entry,) = menu.choose(call.fields.get("model"))
        model = entry.model
        plots = [widgets.plot(entry, name, *words) for name, words in PLOTS.items()]
        cards = tag(
            "div.columns",
            tag("div.stack", _figures(model), _run(model)),
            tag("div.stack", atlas.card(model), _parts(model)),
        )
        result = join(answers.cards(model), cards, tag("div.columns", plots), widgets.terms(entry))
        return {"slots": {"about": widgets.about([entry]), "result": result}, "state": menu.state((entry,))}

    mount("inspect", LEAD, tag("div", data_slot="result"), ["form.js"], show, menu=menu)


def _figures(model: icp.Model) -> Html | None:
    if not model.metrics:
        return None
    parts = lone_parts(model)
    rows = []
    for key, each in icp.FIGURES.items():
        if key in model.metrics:
            cells = [
                figure(scores(model, part), key, tag("small", _why_not(model, part, key))) for part in (None, *parts)
            ]
            rows.append([join(heading(key), tag("small", each.meaning, " ", each.scale)), *cells])
    header = ["", "Whole", *(widgets.part_name(model, part) for part in parts)]
    basis = tag("small", f"{model.metrics.get('images', 0):,} images of the {model.metrics.get('split')} split")
    cautions = [tag("p.note", each) for each in model.metrics.get("cautions", [])]
    return tag("section.card.figures", tag("h3", "Figures ", basis), widgets.table(header, rows), cautions)


def _why_not(model: icp.Model, part: str | None, key: str) -> str:
    if any(key in scores(model, each.name) for each in model.parts):
        return "needs a bottleneck" if key in ("kl", "mig") else "not scored for detail"
    return "whole only"


def _parts(model: icp.Model) -> Html:
    history = [point["parts"] for point in model.info["run"]["history"] if point["parts"]]
    rows = []
    for part in model.parts:
        row = [join(widgets.part_name(model, part.name), tag("small", part.constraint)), f"{part.width:,}"]
        if history and (at := history[-1].get(part.name)):
            row += [
                f"{'≤' if at['input_bound'] == 'upper' else '≥'} {max(0, at['input']):.2f}",
                f"≥ {max(0, at['target']):.2f}",
            ]
        rows.append(row)
    header = ["", "Numbers", *(["I(x; part)", "I(part; t)"] if history else [])]
    note = BOUNDS if history else "There are no bounds on its information, for want of a check on 20 or more images."
    if history and (ceiling := model.info["run"]["history"][-1].get("ceiling")):
        note += f" The second bound cannot show more than {ceiling:.2f}."
    return tag("section.card", tag("h3", "Parts"), widgets.table(header, rows), tag("p.note", note))


def _run(model: icp.Model) -> Html:
    run = model.info["run"]
    cost = f"{run['parameters']:,} parameters, {run['steps']:,} steps, {run['seconds']:,.0f} s on {run['hardware']}."
    words = [[tag("span", word), " "] for word in str(run["command"]).split()]  # so that no flag breaks at a hyphen
    return tag("section.card", tag("h3", "Training"), tag("pre", words), tag("p.note", cost))

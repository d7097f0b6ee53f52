"""The Inspect tab: a map of a model's pictures, and what each of its parts learned, from its stored metrics."""

import icp

from ..menus import Menu, option
from ..registry import ModelRegistry
from ..ui import atlas, findings, widgets
from ..ui.figures import NATS, figure, heading, lone_parts, scores
from ..ui.markup import Html, join, tag
from ..ui.panel import Call, Handlers, Reply, mount
from .collection_map import Maps

LEAD = (
    "ICP claims that z keeps little, that y keeps much, and that the two are independent. "
    "These measurements on held-out images let you check."
)
BOUNDS = (
    "I(a; b) is the information that a and b share. These are what a part keeps of the image x, and what it tells of "
    "the target t, which is the class, the image again or another view of it. "
    f"≤ marks an upper bound and ≥ a lower one, in nats. {NATS} A lower bound is only what a small probe could "
    "prove. It can lie far below the truth, so a low one does not mean that a part keeps little."
)
UNPROVED = 0.05  # nats
PLOTS = {
    "plane": (
        "The information plane",
        "It plots what a part keeps of the image, across, against what it tells of the target, up, at each check of "
        f"training. A good compressed code ends high and to the left. A part without a bottleneck has only lower "
        f"bounds here, and may keep far more than it is shown to. A bound below 0 says nothing. {NATS}",
    ),
    "spectrum": ("Directions in use", "A part that uses few of its dimensions has a curve that drops early."),
    "information": ("Factors and dimensions", "A disentangled code has one bright cell in each row."),
    "weights": ("The classifier's weights", "Absolute values, as in the paper's Figure 2. A line divides the parts."),
    "confusion": ("Mistakes", "How often each class was taken for each other one."),
    "traversal": ("The strongest dimensions", "Each row moves one dimension across its range."),
}


def build(registry: ModelRegistry) -> Handlers:
    menu = Menu(registry, lambda model: True)
    maps = Maps(registry)

    def show(call: Call) -> Reply:
        (entry,) = menu.choose(call.fields.get("model"))
        model = entry.model
        plots = [widgets.plot(entry, name, *words) for name, words in _plots(model).items()]
        cards = tag("div.columns", _figures(model), tag("div.stack", _parts(model), _run(model)))
        slots = {
            "findings": findings.cards(model),
            "result": join(cards, tag("div.columns", plots), widgets.terms(entry)),
            "about": widgets.about([entry]),
        }
        return {"slots": slots, "option": option((entry,)), "map": maps.offer(entry, call)}

    opening = [tag("div", data_slot="findings"), atlas.card()]
    if registry.data:
        opening.reverse()
    body = tag("div.stack", opening, widgets.form())
    return mount("inspect", LEAD, body, ["map.js", "inspect.js"], show, *maps.handlers, menu=menu)


def _too_few(model: icp.Model) -> str:
    """N images span fewer than N directions, however many a part uses."""
    if (count := model.metrics.get("images", 0)) > max(part.width for part in model.parts):
        return ""
    return f" {count:,} test images can show at most {count - 1:,} directions, so a limit there is no collapse."


def _plots(model: icp.Model) -> dict[str, tuple[str, str]]:
    title, caption = PLOTS["spectrum"]
    return PLOTS | {"spectrum": (title, caption + _too_few(model))}


def _at_least(nats: float) -> Html:
    return join(f"≥ {nats:.2f}") if nats >= UNPROVED else tag("small", "no bound found")


def _figures(model: icp.Model) -> Html | None:
    if not model.metrics:
        return None
    parts = lone_parts(model)
    rows = []
    for key, each in icp.FIGURES.items():
        if key in model.metrics:
            cells = [_cell(model, part, key) for part in (None, *parts)]
            limit = _too_few(model) if key == "effective_rank" else None
            rows.append([join(heading(key), tag("small", each.meaning, " ", each.scale, limit)), *cells])
    header = ["", "Whole", *(widgets.part_name(model, part) for part in parts)]
    basis = tag("small", f"{model.metrics.get('images', 0):,} images of the {model.metrics.get('split')} split")
    cautions = [tag("p.note", each) for each in model.metrics.get("cautions", [])]
    return tag("section.card.figures", tag("h3", "Metrics ", basis), widgets.table(header, rows), cautions)


def _cell(model: icp.Model, part: str | None, key: str) -> Html:
    """On a phone the table is far longer than the screen, so each cell carries its column's heading."""
    whose = tag("span.whose", widgets.part_name(model, part) if part else "Whole")
    return join(whose, figure(scores(model, part), key, tag("small", _why_not(model, part, key))))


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
            kept = f"≤ {at['input']:.2f}" if at["input_bound"] == "upper" else _at_least(at["input"])
            row += [kept, _at_least(at["target"])]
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

"""The Classify tab: what ICP, each of its parts and its baseline take a picture for."""

import icp

from ..menus import Menu, Pair, classifies, option, self_contained
from ..photos import examples
from ..photos.uploads import Sight
from ..registry import ModelRegistry
from ..trunks import obstacle
from ..ui import own_examples, widgets
from ..ui.answer_cards import MAPS, answer_cards, seen_picture
from ..ui.markup import Html, join, tag
from ..ui.panel import Call, Handlers, Reply, mount, mount_empty

LEAD = (
    "Give the models a picture and they name it, or say that it is none of their classes, and show where they looked. "
    "Each part of the code also answers alone."
)
MOST_LISTED = 20  # classes; more are folded away
INSTEAD = " Meanwhile, a model that needs no download answers."
WEIGHTS = "The classifier's weights", "Absolute values, as in the paper's Figure 2. A line divides the parts."


def build(registry: ModelRegistry) -> Handlers:
    menu = Menu(registry, classifies, paired=True)
    if not menu.choices():
        return mount_empty("knows classes", "icp train cifar10")

    def show(call: Call) -> Reply:
        wanted = menu.choose(call.fields.get("model"))
        download = obstacle(wanted[0].model)
        pair = self_contained(menu.choices()) if download else wanted
        # The cup comes first, since the cat fills its frame and so leaves a map nothing to pick out.
        things = [examples.photo(name) for name in reversed(examples.THINGS)]
        offered = own_examples.offered(wanted[0], registry.data, call) or things
        notice = widgets.waiting(wanted[0].model, download, INSTEAD if pair else "") if download else None
        shown = pair or wanted
        sight = widgets.chosen_sight(pair[0].model, call, offered) if pair else None
        slots = {"about": widgets.about(shown), "result": join(notice, _result(pair, sight) if sight else None)}
        return {"slots": slots, "option": option(shown)} | widgets.picker(shown[0].model, offered, sight)

    def progress(call: Call) -> Reply:
        return widgets.progress(obstacle(menu.choose(call.fields.get("model"))[0].model))

    return mount("classify", LEAD, widgets.photo_form(), ["gallery.js", "form.js"], show, progress, menu=menu)


def _result(pair: Pair, sight: Sight) -> Html:
    model = pair[0].model
    wholes, parts = answer_cards([entry.model for entry in pair], sight)
    given = tag(
        "section.card.input",
        tag("h3", "Input"),
        tag("div.duo", widgets.framing(sight), seen_picture(sight.image)),
        tag("p.note", MAPS),
    )
    weights = widgets.plot(pair[0], "weights", *WEIGHTS)
    return join(
        tag("div.trio", given, wholes),
        tag("h2", f"What each part of {model.title} looks at, and would say alone") if parts else None,
        tag("div.columns", tag("div.halves", parts) if parts else None, weights),
        tag("div.known", _classes(model), tag("p", _mistakes(model))),
        widgets.terms(pair[0]),
    )


def _classes(model: icp.Model) -> Html:
    names = ", ".join(model.labels)
    if len(model.labels) <= MOST_LISTED:
        return tag("p", f"It knows these {len(model.labels)} classes: {names}.")
    return tag("details", tag("summary", f"It knows these {len(model.labels):,} classes"), tag("p", names))


def _mistakes(model: icp.Model) -> str:
    """Both ways in which “none of these” goes wrong, as far as they were measured."""
    if not model.calibration:
        return "It cannot tell when a picture is none of them, and answers with one whatever the picture shows."
    scores, own = model.metrics, "some of its own pictures"
    if "familiar" in scores:
        count = scores.get("rescored", scores["images"])
        own = f"{1 - scores['familiar']:.1%} of {count:,} {scores['split']} pictures of its own classes"
    others = "it takes some pictures of other things for its own"
    if "outliers_familiar" in scores:
        others = (
            f"it takes {scores['outliers_familiar']:.1%} of {scores['outliers']:,} pictures of other things for its "
            f"own, and gives {scores['outliers_sure']:.1%} of them a class at 90% or more"
        )
    return f"{model.title} makes two kinds of mistake. It says “none of these” to {own}. And {others}."

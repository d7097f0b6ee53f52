"""The Classify tab: what ICP, each of its parts and its baseline take a picture for."""

from collections.abc import Sequence

from torch import Tensor

import icp

from ..photos import examples
from ..photos.pictures import data_uri
from ..photos.uploads import Sight, see
from ..shelf import Entry, Pair, classifiers, pairs
from ..ui import widgets
from ..ui.figures import figure, lone_parts, scores
from ..ui.markup import Html, join, tag
from ..ui.panel import Call, Reply, mount, mount_empty

LEAD = (
    "Give the models a picture and they name it. "
    "Each part of the code also has a classifier of its own, so you can see what it would say alone."
)
WEIGHTS = "The classifier's weights", "Absolute values, as in the paper's Figure 2. A line divides the parts."
TOP = 5


def probabilities(model: icp.Model, image: Tensor, part: str | None = None) -> dict[str, float]:
    """1×C×H×W -> each class's probability, likeliest first."""
    found = zip(model.labels, model.classify(image, part)[0].tolist(), strict=True)
    return dict(sorted(found, key=lambda item: -item[1]))


def build(entries: Sequence[Entry]) -> None:
    choices = pairs(classifiers(entries))
    if not choices:
        return mount_empty("classify", "knows classes", "icp train cifar10")

    def show(call: Call) -> Reply:
        pair = call.choose("model", choices)
        model = pair[0].model
        offered = [examples.photo(name) for name in examples.THINGS]
        source = call.choose("example", offered).picture if call.upload is None else call.upload
        slots = {"about": widgets.about(pair[0]), "examples": widgets.thumbnails(offered)}
        slots["result"] = _result(pair, see(model, source, call.find_face))
        return {"slots": slots, "faces": model.preprocessing.faces}

    return mount("classify", widgets.photo_form(LEAD, choices), "form.js", show)


def _result(pair: Pair, sight: Sight) -> Html:
    model = pair[0].model
    size = model.preprocessing.size
    seen = tag(
        "figure",
        tag("img.picture.pixels", src=data_uri(sight.image[0]), alt="What the model saw"),
        tag("figcaption", f"All it sees: {size}×{size}."),
    )
    given = tag("section.card.input", tag("h3", "Input"), tag("div.duo", widgets.framing(sight), seen))
    known = (
        f"It knows only these {len(model.labels)} classes, and answers with one of them whatever the picture shows: "
        f"{', '.join(map(str, model.labels))}."
    )
    alone = [_card(model, sight.image, part) for part in lone_parts(model)]
    return join(
        tag("div.trio", given, [_card(entry.model, sight.image) for entry in pair]),
        tag("p.known", known),
        tag("h2", f"What each part of {model.title} would say") if alone else None,
        tag("div.columns", tag("div.halves", alone) if alone else None, widgets.plot(pair[0], "weights", *WEIGHTS)),
        widgets.terms(pair[0]),
    )


def _card(model: icp.Model, image: Tensor, part: str | None = None) -> Html:
    bars = [
        tag("li", tag("span", label), tag("span", f"{share:.1%}"), tag("i", style=f"--share:{share:.2%}"))
        for label, share in list(probabilities(model, image, part).items())[:TOP]
    ]
    accuracy = tag("small", figure(scores(model, part), "accuracy"), " test accuracy") if model.metrics else None
    return tag(
        f"section.card.{widgets.colour(model, part)}" if part else "section.card",
        tag("h3", tag("b", f"{part} alone" if part else model.title), " ", accuracy),
        tag("ol.bars", bars),
    )

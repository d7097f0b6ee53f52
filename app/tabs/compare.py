"""The Compare tab: one image, as ICP and its baseline reconstruct it."""

from dataclasses import dataclass

from torch import Tensor
from torch.distributions import Normal, kl_divergence

import icp

from ..menus import Menu, Pair, draws, option
from ..photos import examples
from ..photos.pictures import FULL_ERROR, data_uri, error_map
from ..photos.uploads import Sight
from ..registry import ModelRegistry
from ..ui import own_examples, widgets
from ..ui.figures import NATS, figure, heading, lone_parts, scores
from ..ui.judging import verdict
from ..ui.markup import Html, join, tag
from ..ui.panel import Call, Handlers, Reply, mount, mount_empty

LEAD = "Each model squeezes the same picture into a short list of numbers, and draws it again."
LEGEND = (
    f"Error maps run from black, for no error, to pale yellow, for {FULL_ERROR} or more. Lower MSE and higher SSIM are "
    f"better. KL is how much a bottleneck keeps of an image, so a part without one has none. {NATS}"
)
UNLIKE = "This photo may be unlike all that the model learned from. For a fair look, upload a picture of that kind."
MIG = " MIG is 1 when each known factor has one dimension to itself, and 0 when none has. It needs many images."


@dataclass(frozen=True)
class Reconstruction:
    image: Tensor
    scores: dict[str, float]


def reconstruct(model: icp.Model, image: Tensor, part: str | None = None) -> Reconstruction:
    """`image` is 1×C×H×W."""
    mean, std = model.posterior(image)
    decoded = model.decode(mean, part)
    found = {"mse": float(icp.metrics.mse(image, decoded)[0]), "ssim": float(icp.metrics.ssim(image, decoded)[0])}
    if part:
        mean, std = mean[:, model.span(part)], std[:, model.span(part)]
    if (noisy := std > 0).any():
        found["kl"] = float(kl_divergence(Normal(mean[noisy], std[noisy]), Normal(0, 1)).sum())
    return Reconstruction(decoded[0], found)


def build(registry: ModelRegistry) -> Handlers:
    menu = Menu(registry, draws, paired=True)
    if not menu.choices():
        return mount_empty("draws images", "icp train celeba")

    def show(call: Call) -> Reply:
        pair = menu.choose(call.fields.get("model"))
        model = pair[0].model
        own_pictures = own_examples.offered(pair[0], registry.data, call)
        offered = own_pictures or examples.real(model)
        sight = widgets.chosen_sight(model, call, offered)
        result = _result(pair, sight, example=call.upload is None, is_own=bool(own_pictures))
        slots = {"about": widgets.about(pair), "result": result}
        return {"slots": slots, "option": option(pair)} | widgets.picker(model, offered, sight)

    return mount("compare", LEAD, widgets.photo_form(), ["gallery.js", "form.js"], show, menu=menu)


def _result(pair: Pair, sight: Sight, example: bool, is_own: bool) -> Html:
    """`is_own` says whether the examples are the user's own pictures."""
    model, image = pair[0].model, sight.image
    size = model.preprocessing.size
    picture = tag("img.picture", src=data_uri(image[0]), alt="The input")
    origin = widgets.framing(sight)
    notice = None if example else widgets.unsuited(pair[0])
    if example and is_own:
        origin = join(origin, tag("p.note", "One of your pictures that was held out of training."))
    elif example and examples.held_out(model):
        origin = tag("p.note", "A real image from the test split, which no model drew or learned from.")
    elif example and not model.preprocessing.faces:
        notice = UNLIKE
    given = tag("section.card.input", tag("h3", "Input ", tag("small", f"{size}×{size}")), picture, origin)
    found = [reconstruct(entry.model, image) for entry in pair]
    cards = [_card(entry.model, image, each) for entry, each in zip(pair, found, strict=True)]
    alone = [_card(model, image, reconstruct(model, image, part), part) for part in lone_parts(model)]
    key = tag(
        "section.key", tag("h2", f"What each part of {model.title} holds"), [_role(model, p) for p in model.parts]
    )
    sentence, remarks = verdict([entry.model for entry in pair], [each.scores for each in found])
    return join(
        tag("p.card.notice", notice) if notice else None,
        tag("div.verdict", tag("p.plain", sentence), tag("p", remarks)),
        tag("div.trio.pictures", given, cards),
        tag("p.note", LEGEND, MIG if any("mig" in entry.model.metrics for entry in pair) else None),
        tag("div.trio.pictures", key, alone) if alone else None,
        widgets.terms(pair[0]),
    )


def _role(model: icp.Model, part: icp.Part) -> Html:
    return tag("p", widgets.part_name(model, part.name), f" {widgets.ROLES[part.constraint]}.")


def _card(model: icp.Model, image: Tensor, found: Reconstruction, part: str | None = None) -> Html:
    name = f"{part} alone" if part else model.title
    size = next((f"{each.width:,} numbers" for each in model.parts if each.name == part), widgets.size(model))
    errors = tag("img.errors", src=data_uri(error_map(image[0], found.image)), alt=f"Error map of {name}")
    return tag(
        f"section.card.{widgets.colour(model, part)}" if part else "section.card",
        tag("h3", tag("b", name if part else model.full_name), " ", tag("small", size)),
        tag("img.picture", src=data_uri(found.image), alt=f"Reconstruction by {name}"),
        tag("div.scores", errors, _table(found, model, part)),
        None if part else tag("p.note", widgets.state(model).capitalize(), "."),
    )


def _table(found: Reconstruction, model: icp.Model, part: str | None) -> Html:
    tested = scores(model, part)
    columns = {"This image": found.scores} | ({"Test set": tested} if tested else {})
    rows = [
        [heading(key), *(figure(column, key, tag("small", "test set only")) for column in columns.values())]
        for key in ("mse", "mig", "ssim", "kl")
        if key in found.scores or key in tested
    ]
    return widgets.table(["", *columns], rows)

"""The Compare tab: one image, as ICP and its baseline reconstruct it."""

from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor
from torch.distributions import Normal, kl_divergence

import icp

from ..photos import examples
from ..photos.pictures import FULL_ERROR, data_uri, error_map
from ..photos.uploads import see
from ..shelf import Entry, Pair, decoders, pairs
from ..ui import widgets
from ..ui.figures import figure, heading, lone_parts, scores
from ..ui.markup import Html, join, tag
from ..ui.panel import Call, Reply, mount, mount_empty

LEAD = (
    "Each model squeezes the same picture into a short list of numbers and draws it again. "
    "See what survives, and what each part holds on its own."
)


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


def build(entries: Sequence[Entry]) -> None:
    choices = pairs(decoders(entries))
    if not choices:
        return mount_empty("compare", "draws images", "icp train celeba")

    def show(call: Call) -> Reply:
        pair = call.choose("model", choices)
        model = pair[0].model
        offered = [examples.photo(name) for name in examples.PORTRAITS if model.preprocessing.faces]
        offered += examples.decoded(model)[:6]
        source = call.choose("example", offered) if call.upload is None else call.upload
        slots = {"about": widgets.about(pair[0]), "examples": widgets.thumbnails(offered)}
        slots["result"] = _result(pair, *_input(model, source, call))
        return {"slots": slots, "faces": model.preprocessing.faces}

    return mount("compare", widgets.photo_form(LEAD, choices), "form.js", show)


def _input(model: icp.Model, source: bytes | examples.Example, call: Call) -> tuple[Tensor, Html]:
    """The model's input, and a word on where it came from."""
    if isinstance(source, examples.Example) and source.decoded is not None:
        note = f"This example was drawn by {model.title} from a held-out image's code, so it favours that model."
        return source.decoded[None], tag("p.note", note)
    sight = see(model, source if isinstance(source, bytes) else source.picture, call.find_face)
    return sight.image, widgets.framing(sight)


def _result(pair: Pair, image: Tensor, origin: Html) -> Html:
    model = pair[0].model
    size = model.preprocessing.size
    picture = tag("img.picture", src=data_uri(image[0]), alt="The input")
    given = tag("section.card.input", tag("h3", "Input ", tag("small", f"{size}×{size}")), picture, origin)
    alone = [_card(model, image, part) for part in lone_parts(model)]
    key = tag(
        "section.key", tag("h2", f"What each part of {model.title} holds"), [_role(model, p) for p in model.parts]
    )
    legend = (
        f"Error maps run from black, for no error, to pale yellow, for {FULL_ERROR} or more. Lower MSE and higher SSIM "
        "are better. KL is what a bottleneck keeps of an image, in nats; a part without noise is not counted in it."
    )
    return join(
        tag("div.trio.pictures", given, [_card(entry.model, image) for entry in pair]),
        tag("p.note", legend),
        tag("div.trio.pictures", key, alone) if alone else None,
        widgets.terms(pair[0]),
    )


def _role(model: icp.Model, part: icp.Part) -> Html:
    return tag("p", widgets.part_name(model, part.name), f" {widgets.ROLES[part.constraint]}.")


def _card(model: icp.Model, image: Tensor, part: str | None = None) -> Html:
    found = reconstruct(model, image, part)
    name = f"{part} alone" if part else model.title
    size = next((f"{each.width:,} numbers" for each in model.parts if each.name == part), widgets.size(model))
    rows = [
        [heading(key), figure(found.scores, key), figure(scores(model, part), key)] for key in ("mse", "ssim", "kl")
    ]
    errors = tag("img.errors", src=data_uri(error_map(image[0], found.image)), alt=f"Error map of {name}")
    return tag(
        f"section.card.{widgets.colour(model, part)}" if part else "section.card",
        tag("h3", tag("b", name), " ", tag("small", size)),
        tag("img.picture", src=data_uri(found.image), alt=f"Reconstruction by {name}"),
        tag("div.scores", errors, widgets.table(["", "This image", "Test set"], rows)),
    )

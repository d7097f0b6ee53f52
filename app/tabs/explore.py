"""The Explore tab: move a code's dimensions and watch the image. ui/static/explore.js is its other half."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

import icp

from ..photos import examples
from ..photos.pictures import bytes_uri, data_uri
from ..photos.uploads import see
from ..shelf import Entry, decoders
from ..ui import sliders, widgets
from ..ui.figures import lone_parts
from ..ui.markup import Html, join, tag
from ..ui.panel import Call, Reply, mount, mount_empty

LEAD = (
    "A model turns an image into a short list of numbers, and can draw it again from them. "
    "Drag a slider to change the numbers, or upload a picture of your own."
)
STARTS = 12


def build(entries: Sequence[Entry]) -> None:
    entries = decoders(entries)
    if not entries:
        return mount_empty("explore", "draws images", "icp train celeba")

    def open_model(call: Call) -> Reply:
        entry = call.choose("model", entries)
        model = entry.model
        portraits = examples.encoded_portraits(model)
        shown = [*portraits, *examples.decoded(model)][:STARTS]
        return {
            "slots": {
                "about": widgets.about(entry),
                "examples": widgets.thumbnails(shown),
                "decoders": _choice("decoder", "Decode from", model, "Joint", "{} only", model.slider_part),
                "targets": _choice("target", "Mix two pictures: the next one sets", model, "Everything", "Just {}"),
                "origins": _origins(model),
                "sliders": join(sliders.cards(model), widgets.terms(entry)),
            },
            "faces": model.preprocessing.faces,
            "parts": [dimension.part for dimension in model.dimensions],
            "detail": model.detail.start,
            "opening": 0 if portraits else examples.most_typical(model),
            "examples": [{"code": each.code, "picture": each.thumbnail} for each in shown],
        }

    def draw(call: Call) -> Reply:
        model = call.choose("model", entries).model
        start, code = _codes(model, call)
        part = call.fields["part"]
        return {"picture": data_uri((model.decode(code, part) if part else model.edit(start, code - start))[0])}

    def sample(call: Call) -> Reply:
        model = call.choose("model", entries).model
        code = model.sample()
        return {"code": code[0].tolist(), "picture": data_uri(model.decode(code)[0])}

    def encode(call: Call) -> Reply:
        model = call.choose("model", entries).model
        sight = see(model, call.upload or b"", call.find_face)
        note = "" if sight.face is None else widgets.framing_note(sight)
        return {"code": model.encode(sight.image)[0].tolist(), "picture": data_uri(sight.image[0]), "note": note}

    def traversal(call: Call) -> Reply:
        model = call.choose("model", entries).model
        kind = "gif" if call.fields["kind"] == "gif" else "png"
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / f"traversal.{kind}"
            icp.save_traversal(model, path, _codes(model, call)[1], part=call.fields["part"] or None)
            return {"name": path.name, "content": bytes_uri(path.read_bytes(), kind)}

    body = join(widgets.introduction(LEAD, [(entry,) for entry in entries]), tag("div.studio", _stage(), _controls()))
    return mount("explore", body, "explore.js", open_model, draw, sample, encode, traversal)


def _codes(model: icp.Model, call: Call) -> tuple[Tensor, Tensor]:
    """Where the visitor started; and the dimensions' sliders, plus each attribute's slider times its direction."""
    names = "base", "code", "amounts", "kept"
    start, code, amounts, kept = (torch.tensor(call.fields[name], dtype=torch.float32) for name in names)
    if not start.shape == code.shape == (model.width,) or amounts.shape != (len(model.directions),):
        raise icp.UserError("These sliders belong to another model. Reload the page.")
    vectors = torch.tensor([direction.vector for direction in model.directions], dtype=torch.float32)
    code[model.detail] *= kept
    return start, code + amounts @ vectors.view(-1, model.width)


def _stage() -> Html:
    actions = tag(
        "div.actions",
        tag("button.button", "Reset", data_action="reset", title="Put every slider back"),
        tag("button.button", "↓ GIF", data_download="gif", title="Download the strongest sliders as a moving picture"),
        tag("button.button", "↓ Grid", data_download="png", title="Download the strongest sliders as a grid"),
    )
    picture = tag("img.picture", alt="The decoded image")
    return tag("div.stage", picture, tag("div.tools", tag("div", data_slot="decoders"), actions))


def _controls() -> Html:
    start = tag(
        "section.card.start",
        tag("h3", "Start from"),
        tag("div.thumbs", data_slot="examples"),
        tag(
            "div.row",
            tag("button.button", "Random", data_action="random"),
            widgets.uploader(),
            widgets.face_switch(),
            widgets.upload_note(),
        ),
        tag("div.row.mix", tag("div", data_slot="targets"), tag("div.row", data_slot="origins")),
        tag("p.note", role="status"),
    )
    return tag("div.stack", start, tag("div.stack", data_slot="sliders"))


def _choice(name: str, legend: str, model: icp.Model, whole: str, alone: str, first: str | None = None) -> Html:
    """Radio buttons for the whole code and for each part."""
    if not lone_parts(model):
        return join()
    options = {"": whole} | {part: alone.format(part) for part in lone_parts(model)}
    buttons = [
        tag("label", tag("input.unseen", type="radio", name=name, value=value, checked=value == (first or "")), text)
        for value, text in options.items()
    ]
    return tag("fieldset", tag("legend", legend), tag("div.segments", buttons))


def _origins(model: icp.Model) -> Html:
    """The picture that each part was taken from."""
    return join(
        [
            tag(
                f"figure.origin.{widgets.colour(model, part.name)}",
                tag("img", alt="", data_origin=part.name),
                tag("figcaption", tag("b", part.name), " from"),
            )
            for part in model.parts
        ]
    )

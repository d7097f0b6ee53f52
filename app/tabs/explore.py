"""The Explore tab: move a code's dimensions and watch the image. ui/static/explore.js is its other half."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

import icp

from ..photos import examples
from ..photos.pictures import bytes_uri, data_uri
from ..photos.uploads import see
from ..shelf import Entry, decoders
from ..ui import widgets
from ..ui.figures import lone_parts
from ..ui.markup import Html, join, tag
from ..ui.panel import Call, Reply, mount, mount_empty

LEAD = (
    "A model turns an image into a few numbers, and can draw it again from them. "
    "Drag a slider to change one number and see what it stands for."
)
NAMES = " Names were matched afterwards."
REACH = 2  # an attribute's slider goes this many average steps each way
UNFOLDED = 18  # of a part's sliders; more would bury the next part, and slow the browser's painting


def build(entries: Sequence[Entry]) -> None:
    entries = decoders(entries)
    if not entries:
        return mount_empty("explore", "draws images", "icp train celeba")

    def open_model(call: Call) -> Reply:
        entry = call.choose("model", entries)
        model = entry.model
        shown = examples.decoded(model)
        return {
            "slots": {
                "about": widgets.about(entry),
                "examples": widgets.thumbnails(shown),
                "decoders": _choice("decoder", "Decode from", model, "Joint", "{} only", model.slider_part),
                "targets": _choice("target", "Mix two pictures: the next one sets", model, "Everything", "Just {}"),
                "origins": _origins(model),
                "sliders": join(_attributes(model), [_part(model, p) for p in model.parts], widgets.terms(entry)),
            },
            "faces": model.preprocessing.faces,
            "parts": [dimension.part for dimension in model.dimensions],
            "opening": examples.most_typical(model),
            "examples": [
                {"code": code, "picture": each.thumbnail}
                for code, each in zip(model.examples.tolist(), shown, strict=True)
            ],
        }

    def draw(call: Call) -> Reply:
        model = call.choose("model", entries).model
        return {"picture": data_uri(model.decode(_code(model, call), call.fields["part"] or None)[0])}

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
            icp.save_traversal(model, path, _code(model, call), part=call.fields["part"] or None)
            return {"name": path.name, "content": bytes_uri(path.read_bytes(), kind)}

    body = join(widgets.introduction(LEAD, [(entry,) for entry in entries]), tag("div.studio", _stage(), _controls()))
    return mount("explore", body, "explore.js", open_model, draw, sample, encode, traversal)


def _code(model: icp.Model, call: Call) -> Tensor:
    """The dimensions' sliders, plus each attribute's slider times its direction."""
    code, amounts = (torch.tensor(call.fields[name], dtype=torch.float32) for name in ("code", "amounts"))
    if code.shape != (model.width,) or amounts.shape != (len(model.directions),):
        raise icp.UserError("These sliders belong to another model. Reload the page.")
    vectors = torch.tensor([direction.vector for direction in model.directions], dtype=torch.float32)
    return code + amounts @ vectors.view(-1, model.width)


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


def _attributes(model: icp.Model) -> Html | None:
    if not model.directions:
        return None
    ranked = sorted(enumerate(model.directions), key=lambda item: -item[1].effect)
    sliders = [
        _slider(
            tag("b", direction.name),
            f"A linear probe finds it with an AUC of {direction.strength:.2f}",
            min=-REACH,
            max=REACH,
            value=0,
            data_direction=number,
        )
        for number, direction in ranked
    ]
    note = tag("p.note", "Fitted from labels after training, not learned. Each one moves many dimensions at once.")
    return tag("section.card.attributes", tag("h3", "Attributes"), note, tag("div.sliders", sliders))


def _part(model: icp.Model, part: icp.Part) -> Html:
    ranked = sorted(model.dimensions[model.span(part.name)], key=lambda dimension: -dimension.effect)
    live, dead = ([_dimension(d) for d in ranked if d.visible == visible] for visible in (True, False))
    shown = UNFOLDED if len(live) > UNFOLDED + 6 else len(live)
    return tag(
        f"section.card.{widgets.colour(model, part.name)}",
        tag("h3", tag("b", part.name), f" {widgets.ROLES[part.constraint]}"),
        tag("p.note", "Learned without labels, strongest first.", NAMES if any(d.name for d in ranked) else None),
        tag("div.sliders", live[:shown]),
        _fold(live[shown:], "weaker ones"),
        _fold(dead, "with no visible effect"),
        data_part=part.name,
    )


def _fold(sliders: list[Html], kind: str) -> Html | None:
    return tag("details", tag("summary", f"{len(sliders)} {kind}"), tag("div.sliders", sliders)) if sliders else None


def _dimension(dimension: Any) -> Html:
    hint = f"Moves a pixel by {dimension.effect:.3f} on average"
    if dimension.name:
        hint += f", and tells {dimension.strength:.0%} of {dimension.name}"
    label = join(tag("code", dimension.label), dimension.name and join(" ", tag("b", dimension.name)))
    return _slider(label, hint, data_index=dimension.index, data_low=dimension.low, data_high=dimension.high)


def _slider(label: Html, hint: str, **attributes: object) -> Html:
    field = tag("input", type="range", step="any", **attributes)
    return tag("div", tag("label.slider", tag("span", label), tag("small", aria_hidden="true"), field, title=hint))

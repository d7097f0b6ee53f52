"""The frame of the Explore tab, whose slots a model fills."""

import icp

from . import widgets
from .figures import lone_parts
from .markup import Html, join, tag

SAVES = {
    "picture": ("Picture", "The edited picture, at the model's size"),
    "pair": ("Before and after", "The original beside the edit"),
    "photo": ("Whole photo", "The edit put back into the photo, at the photo's own size"),
    "film": ("GIF of my edit", "From the original to the edit, and back"),
    "sliders": ("GIF of the sliders", "The eight strongest dimensions in motion"),
    "grid": ("Grid of the sliders", "The eight strongest dimensions, a row for each"),
}


def page() -> Html:
    newer = tag("p", "Training has saved a newer model. ", tag("button.button", "Open it", data_action="newer"))
    controls = [_start(), tag("div", data_slot="attributes"), _mix(), tag("div.stack", data_slot="sliders")]
    return join(
        tag("div.card.notice.newer", newer, hidden=True),
        tag("div.editor", tag("div.preview", _stage(), _tools()), tag("div.stack", controls)),
    )


def decoders(model: icp.Model) -> Html:
    """Radio buttons for the whole code and for each part."""
    if not lone_parts(model):
        return join()
    options = {"": "Joint"} | {part: f"{part} only" for part in lone_parts(model)}
    first = model.slider_part or ""
    buttons = [
        tag("label", tag("input.unseen", type="radio", name="decoder", value=value, checked=value == first), text)
        for value, text in options.items()
    ]
    return tag("div.segments", buttons, role="radiogroup", aria_label="Decode from", title="Which part draws")


def _stage() -> Html:
    original = tag("figure", tag("img.original", alt="The original"), tag("figcaption", "Original"))
    edit = tag("figure.edit", tag("img.picture", alt="The decoded image"), tag("figcaption", "Drawn from the sliders"))
    reset = tag("button.button", "Reset", data_action="reset", title="Put every slider back")
    return tag("div.stage", tag("div.aside", original, reset), edit)


def _tools() -> Html:
    saves = [tag("button.button", f"↓ {text}", data_save=kind, title=hint) for kind, (text, hint) in SAVES.items()]
    return tag("div.tools", tag("div", data_slot="decoders"), tag("div.saves", saves))


def _start() -> Html:
    random = tag("button.button", "Random", data_action="random")
    return tag(
        "section.card.start",
        tag("h3", "Start from"),
        tag("div.thumbs", data_slot="examples"),
        tag("div.row", random, widgets.uploader(), widgets.face_switch(), widgets.upload_note()),
        tag("p.note", role="status"),
        tag("div", data_slot="faces"),
    )


def _mix() -> Html:
    morph = tag("button.button", "↓ GIF of a morph", data_save="morph", title="From your picture to the second")
    return tag(
        "section.card.mix",
        tag("h3", "Mix it with a second picture"),
        tag("div.thumbs", data_slot="others"),
        tag("div", data_slot="crossings"),
        tag("div.row", widgets.uploader("label.button", "Upload a second picture"), morph),
    )

"""The frame of the Explore tab, whose slots a model fills."""

import icp

from . import sliders, widgets
from .figures import lone_parts
from .markup import Html, join, tag

PHOTO, DRAWING = "photo", "drawing"  # the views that are no part's
SAVES = {
    "photo": ("Whole photo", "At its own size, with every face's edit"),
    "picture": ("Picture", "What you see here"),
    "pair": ("Before and after", "The original beside the edit"),
    "film": ("GIF of my edit", "From the original to the edit, and back"),
    "morph": ("GIF of a morph", "From your edit to the second picture"),
    "sliders": ("GIF of the sliders", "The first eight dimensions in motion"),
    "grid": ("Grid of the sliders", "The same dimensions, a row for each"),
}


def page() -> Html:
    """The sliders come first, so that the keyboard reaches them first."""
    newer = tag("p", "Training has saved a newer model. ", tag("button.button", "Open it", data_action="newer"))
    preview = tag("div.preview", _stage(), tag("div.views", tag("div", data_slot="views"), tag("p.note")), _start())
    rest = tag("div.stack.rest", _mix(), tag("div.note.about", data_slot="about"))
    editor = tag("div.editor", tag("div.stack.controls", data_slot="sliders"), preview, rest)
    return join(tag("div.card.notice.newer", newer, hidden=True), editor, _marking())


def views(model: icp.Model) -> Html:
    """Radio buttons for what the large picture shows. Each has the sentence that says so."""
    size = model.preprocessing.size
    options = {
        PHOTO: ("Photo", "The real photo, whose own pixels carry the edit."),
        DRAWING: ("Model's drawing", f"What the model itself draws, at {size}×{size}."),
    }
    options |= {f"part:{part}": (f"{part} only", f"What {part} draws alone.") for part in lone_parts(model)}
    buttons = [
        tag("label", tag("input.unseen", type="radio", name="view", value=value, data_caption=caption), text)
        for value, (text, caption) in options.items()
    ]
    return tag("div.segments", buttons, role="radiogroup", aria_label="Show")


def first_view(model: icp.Model) -> str:
    """Of a picture that is no photo. Where y repeats z, moving one part alone gives the joint decoder codes that it
    never saw, so z's own drawing comes first. Attributes need the whole code, though."""
    return f"part:{model.slider_part}" if model.slider_part and not model.attributes else DRAWING


def wishes(model: icp.Model) -> Html:
    """The attributes that Random can be asked for."""
    if not (model.prior and model.attributes):
        return join()
    choices = [tag("option", text, value=sign) for sign, text in (("", "either"), (1, "yes"), (-1, "no"))]
    rows = [tag("label", name, tag("select", choices, data_wish=name)) for name in sliders.attribute_names(model)]
    summary = tag("summary.button", "with…", aria_label="Attributes for Random")
    return tag("details.popup.wishes", summary, tag("div", tag("p.note", "Random makes a new picture with:"), rows))


def _stage() -> Html:
    original = tag("figure", tag("img.original", alt="The original"), tag("figcaption", "Original"))
    edit = tag("div.edit", tag("img.picture", alt="The edited picture", aria_busy="true"), tag("canvas", hidden=True))
    reset = tag("button.button", "Reset", data_action="reset", title="Put every slider back")
    saves = [tag("button", tag("b", text), tag("small", hint), data_save=kind) for kind, (text, hint) in SAVES.items()]
    save = tag("details.popup.saves", tag("summary.button", "Save"), tag("div", saves))
    return tag("div.stage", edit, tag("div.aside", original, tag("div.history", widgets.history()), reset, save))


def _start() -> Html:
    random = tag("div.random", tag("button.button", "Random", data_action="random"), tag("div", data_slot="wishes"))
    upload = widgets.uploader(text=join("Upload", tag("span.wide", " a picture")))
    return tag(
        "section.start",
        tag("p.caution", role="status"),
        tag("div.row.finding", widgets.face_switch(), tag("button.button", "Mark a face", data_action="mark")),
        widgets.face_choice(),
        widgets.thumbs("starts", "Pictures to start from"),
        tag("div.row", upload, random, widgets.clear_button("your pictures and edits")),
        widgets.upload_note("Your pictures and edits stay in this browser, and the server saves none."),
    )


def _marking() -> Html:
    """Where the visitor marks the eyes of a face that the finder missed. static/marking.js is its other half."""
    eyes = [tag("button.eye", aria_label=f"{name} eye. The arrow keys move it") for name in ("One", "The other")]
    photo = tag("div.photo", tag("img", alt="Your photo", draggable="false"), tag("div.outline"), eyes)
    return tag(
        "dialog.marking",
        tag("p", tag("b", "Click one eye, and then the other."), " Drag a mark to move it."),
        tag("div.scroller", photo),
        tag(
            "div.row",
            tag("button.button.primary", "Use this face", data_action="use-marks"),
            tag("button.button", "Zoom", data_action="zoom"),
            tag("button.button", "Turn over", data_action="turn-over", title="If the outline is upside down"),
            tag("button.button", "Cancel", data_action="cancel-marks"),
        ),
        aria_label="Mark a face",
    )


def _mix() -> Html:
    return tag(
        "section.card.mix",
        tag("h3", "Mix it with a second picture"),
        widgets.thumbs("seconds", "Second pictures"),
        tag("div", data_slot="crossings"),
        tag("div.row", widgets.uploader("label.button", "Upload a second picture")),
    )

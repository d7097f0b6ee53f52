"""Pieces of the page that several tabs share."""

from collections.abc import Mapping, Sequence

import icp

from ..menus import data_name
from ..photos import examples
from ..photos.examples import Example
from ..photos.pictures import data_uri, thumbnail
from ..photos.uploads import LIMITS, MAX_BYTES, Sight, see
from ..registry import Entry
from ..trunks import Download
from .markup import Html, join, tag
from .panel import Call

ROLES = {
    "bottleneck": "has a bottleneck, so it keeps as little as it can",
    "bottleneck-tc": "has a bottleneck that keeps its dimensions independent",
    "infomax": "has infomax, so it keeps as much as it can",
    "none": "has no constraint",
}
COLOURS = 4


def colour(model: icp.Model, part: str) -> str:
    """The CSS class that gives a part its colour on every tab."""
    return f"part-{[each.name for each in model.parts].index(part) % COLOURS}"


def part_name(model: icp.Model, part: str) -> Html:
    return tag(f"b.{colour(model, part)}", part)


def history() -> Html:
    """static/state.js keeps both buttons current."""
    undo = tag("button.button", "Undo", data_action="undo", title="Ctrl+Z", aria_disabled="true")
    return join(undo, tag("button.button", "Redo", data_action="redo", title="Ctrl+Shift+Z", aria_disabled="true"))


def clear_button(what: str) -> Html:
    """static/storage.js empties the tab's store, and the tab's own script resets its state."""
    return tag("button.button", "Clear", data_action="clear", title=f"Remove {what} from this browser")


def about(entries: Sequence[Entry]) -> Html:
    """Each model that is shown, with its own steps and state."""
    models = [[tag("b", e.model.full_name), f": {size(e.model)}, {state(e.model)}. "] for e in entries]
    return join(models, f"On the frozen {trunk.repository}." if (trunk := entries[0].model.trunk) else None)


def state(model: icp.Model) -> str:
    steps, planned = model.info["run"]["steps"], model.info["training"]["steps"]
    if model.metrics or steps < planned:
        return f"finished after {steps:,} steps" if model.metrics else f"unfinished at step {steps:,} of {planned:,}"
    return f"unscored after {steps:,} steps"


def size(model: icp.Model) -> str:
    weights = model.info["run"]["parameters"]
    count = f"{weights / 1e6:.1f} M" if weights >= 1e6 else f"{weights:,}"
    return f"{model.width:,} numbers, {count} weights"


def waiting(model: icp.Model, download: Download, instead: str = "") -> Html:
    """Why a model cannot answer yet. `follow`, in static/requests.js, keeps the progress current."""
    assert model.trunk
    if download.error:
        return tag("div.card.notice", tag("p", download.error, instead))
    meter = tag("progress", value=f"{download.share:.3f}", aria_label="Download")
    return tag("div.card.notice", tag("p", f"Downloading {model.trunk.needs}. This happens once.", instead), meter)


def progress(download: Download | None) -> dict[str, object]:
    return {"running": bool(download and download.running), "share": download.share if download else 1}


def terms(entry: Entry) -> Html:
    return tag("p.note.terms", entry.model.info["data"]["terms"])


def uploader(selector: str = "label.button.primary", text: str = "Upload a picture", multiple: bool = False) -> Html:
    field = tag("input.unseen", type="file", accept="image/*,.heic,.heif", multiple=multiple, data_limit=MAX_BYTES)
    return tag(selector, field, text)


def upload_note(keeping: str = "The server does not keep it.") -> Html:
    return tag("span.note.limits", f"Or drop or paste one. {LIMITS} {keeping}")


def face_switch() -> Html:
    return tag("label.switch", tag("input", type="checkbox", name="face", checked=True), "Find the face", hidden=True)


def thumbs(name: str, label: str) -> Html:
    """A place for small pictures to choose from, which static/gallery.js fills."""
    return tag(f"div.thumbs.{name}", role="toolbar", aria_label=label)


def face_choice() -> Html:
    return tag("div.faces", tag("span.note"), thumbs("found", "Faces in the photo"), hidden=True)


def photo_form() -> Html:
    """The frame of a tab that answers a picture. static/form.js fills it."""
    choices = thumbs("starts", "Pictures"), uploader(), face_switch(), upload_note(), face_choice()
    return join(tag("div.card.picker", *choices), form())


def form() -> Html:
    return join(tag("div", data_slot="result"), tag("p.note.about", data_slot="about"))


def picker(model: icp.Model, offered: Sequence[Example], sight: Sight | None) -> dict[str, object]:
    """What a `photo_form` needs, beside its slots."""
    return {
        "examples": [{"name": each.name, "thumbnail": each.thumbnail} for each in offered],
        "findsFaces": model.preprocessing.faces,
        "faces": (sight and sight.faces) or [],
        "thumbnail": sight and thumbnail(sight.preview),
    }


def unsuited(entry: Entry) -> str | None:
    """Why a photo comes out strangely, if it will."""
    if examples.takes_photos(entry.model):
        return None
    return f"This model has seen nothing but {data_name(entry)}, so it draws any picture as one of those."


def chosen_sight(model: icp.Model, call: Call, offered: Sequence[Example]) -> Sight:
    """What the model sees of a `photo_form`'s upload, or else of its chosen example."""
    if call.upload is None:
        number = call.fields.get("example", 0)
        return examples.sight(model, offered[number if number in range(len(offered)) else 0], call.find_face)
    return see(model, call.upload, call.find_face, call.face)


def framing(sight: Sight) -> Html:
    """The whole picture, dimmed outside what the model takes of it."""
    width, height = sight.size
    outline = ",".join(f"{corner.real / width:.2%} {corner.imag / height:.2%}" for corner in sight.corners)
    uri = data_uri(sight.preview, "jpeg")
    photos = tag("img", src=uri, alt="Your picture"), tag("img", src=uri, alt="", style=f"clip-path:polygon({outline})")
    return tag("figure", tag("div.framing", *photos), tag("figcaption", framing_note(sight)))


def framing_note(sight: Sight) -> str:
    notes = {True: "Framed on the face.", False: "No face found, so the centre is used.", None: "What the model takes."}
    return notes[sight.found]


def bars(shares: Mapping[str, float]) -> Html:
    rows = [
        tag("li", tag("span", label), tag("span", f"{share:.1%}"), tag("i", style=f"--share:{share:.2%}"))
        for label, share in shares.items()
    ]
    return tag("ol.bars", rows)


def plot(entry: Entry, name: str, title: str, caption: str) -> Html | None:
    if name not in entry.plots:
        return None
    picture = tag("img", src=entry.plots[name], alt=title)
    return tag("section.card.plot", tag("h3", title), tag("p.note", caption), picture, data_plot=name)


def table(header: Sequence[object], rows: Sequence[Sequence[object]]) -> Html:
    head = tag("tr", [tag("th", cell, scope="col") for cell in header])
    body = [tag("tr", tag("th", name, scope="row"), [tag("td", cell) for cell in cells]) for name, *cells in rows]
    return tag("div.table", tag("table", tag("thead", head), tag("tbody", body)))

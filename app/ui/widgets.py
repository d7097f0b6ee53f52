"""Pieces of the page that several tabs share."""

from collections.abc import Sequence

import icp

from ..photos.examples import Example
from ..photos.pictures import data_uri
from ..photos.uploads import LIMITS, MAX_BYTES, Sight
from ..shelf import Entry, Pair, captions
from ..trunks import Download
from .markup import Html, join, tag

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


def introduction(text: str, choices: Sequence[Pair]) -> Html:
    """What the tab is for, the menu of models, and room for what the chosen one was trained on."""
    options = [tag("option", caption, value=number) for number, caption in enumerate(captions(choices))]
    menu = tag("label.menu", tag("span", "Model"), tag("select", options, name="model"))
    return join(
        tag("div.top", tag("p.lead", text), tag("div", menu, tag("p.note", data_slot="about"))),
        tag("p.alert", role="alert", hidden=True),
    )


def about(entry: Entry) -> Html:
    steps = entry.model.info["run"]["steps"]
    unfinished = None if entry.model.metrics else " The run is unfinished, so it has no test figures yet."
    return join(f"{size(entry.model)}. Trained for {steps:,} steps on {entry.data}.", unfinished)


def size(model: icp.Model) -> str:
    base = f" on the frozen {model.trunk.repository}" if model.trunk else ""
    return f"{model.width:,} numbers, {model.info['run']['parameters'] / 1e6:.2g} M weights{base}"


def waiting(model: icp.Model, download: Download, instead: str = "") -> Html:
    """Why a model cannot answer yet. `follow`, in static/common.js, keeps the progress current."""
    assert model.trunk
    if download.error:
        return tag("div.card.notice", tag("p", download.error, instead))
    meter = tag("progress", value=f"{download.share:.3f}", aria_label="Download")
    return tag("div.card.notice", tag("p", f"Downloading {model.trunk.needs}. This happens once.", instead), meter)


def progress(download: Download | None) -> dict[str, object]:
    return {"running": bool(download and download.running), "share": download.share if download else 1}


def terms(entry: Entry) -> Html:
    return tag("p.note.terms", entry.model.info["data"]["terms"])


def thumbnails(examples: Sequence[Example]) -> Html:
    return join(
        [
            tag("button.thumb", tag("img", src=each.thumbnail, alt=each.name), title=each.name, data_example=number)
            for number, each in enumerate(examples)
        ]
    )


def uploader() -> Html:
    field = tag("input.unseen", type="file", accept="image/*,.heic,.heif", data_limit=MAX_BYTES)
    return tag("label.button.primary", field, "Upload a picture")


def upload_note() -> Html:
    return tag("span.note", f"Or drop or paste one. {LIMITS} It is not kept.")


def face_switch() -> Html:
    return tag("label.switch", tag("input", type="checkbox", name="face", checked=True), "Find the face", hidden=True)


def photo_form(text: str, choices: Sequence[Pair]) -> Html:
    """The frame of a tab that answers a picture. static/form.js fills its slots."""
    picker = tag("div.card.picker", tag("div.thumbs", data_slot="examples"), uploader(), face_switch(), upload_note())
    return join(introduction(text, choices), picker, tag("div", data_slot="result"))


def framing(sight: Sight) -> Html:
    """The whole picture, dimmed outside what the model takes of it."""
    left, top, right, bottom = sight.box
    place = f"left:{left:.2%};top:{top:.2%};width:{right - left:.2%};height:{bottom - top:.2%}"
    photo = tag("img", src=data_uri(sight.preview, "jpeg"), alt="Your picture")
    return tag("figure", tag("div.framing", photo, tag("i", style=place)), tag("figcaption", framing_note(sight)))


def framing_note(sight: Sight) -> str:
    notes = {True: "Framed on the face.", False: "No face found, so the centre is used.", None: "What the model takes."}
    return notes[sight.face]


def plot(entry: Entry, name: str, title: str, caption: str) -> Html | None:
    if name not in entry.plots:
        return None
    picture = tag("img", src=entry.plots[name], alt=title)
    return tag("section.card.plot", tag("h3", title), tag("p.note", caption), picture, data_plot=name)


def table(header: Sequence[object], rows: Sequence[Sequence[object]]) -> Html:
    head = tag("tr", [tag("th", cell, scope="col") for cell in header])
    body = [tag("tr", tag("th", name, scope="row"), [tag("td", cell) for cell in cells]) for name, *cells in rows]
    return tag("div.table", tag("table", tag("thead", head), tag("tbody", body)))

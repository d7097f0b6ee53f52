"""Pieces of the page that several tabs share."""

from collections.abc import Mapping, Sequence

import icp

from ..photos import examples
from ..photos.examples import Example, Start
from ..photos.pictures import data_uri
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


def about(entries: Sequence[Entry]) -> Html:
    """Each model that is shown, with its own steps and state."""
    models = [[tag("b", each.model.title), f": {size(each.model)}, {state(each.model)}. "] for each in entries]
    return join(models, f"On the frozen {trunk.repository}." if (trunk := entries[0].model.trunk) else None)


def state(model: icp.Model) -> str:
    steps, planned = model.info["run"]["steps"], model.info["training"]["steps"]
    if model.metrics or steps < planned:
        return f"finished after {steps:,} steps" if model.metrics else f"unfinished at step {steps:,} of {planned:,}"
    return f"unscored after {steps:,} steps"


def size(model: icp.Model) -> str:
    return f"{model.width:,} numbers, {model.info['run']['parameters'] / 1e6:.2g} M weights"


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


def thumbnails(offered: Sequence[Example | Start]) -> Html:
    return join(
        [
            tag("button.thumb", tag("img", src=each.thumbnail, alt=each.name), title=each.name, data_example=number)
            for number, each in enumerate(offered)
        ]
    )


def uploader(selector: str = "label.button.primary", text: str = "Upload a picture", multiple: bool = False) -> Html:
    field = tag("input.unseen", type="file", accept="image/*,.heic,.heif", multiple=multiple, data_limit=MAX_BYTES)
    return tag(selector, field, text)


def upload_note() -> Html:
    return tag("span.note", f"Or drop or paste one. {LIMITS} It is not kept.")


def face_switch() -> Html:
    return tag("label.switch", tag("input", type="checkbox", name="face", checked=True), "Find the face", hidden=True)


def photo_form() -> Html:
    """The frame of a tab that answers a picture. static/form.js fills its slots."""
    picker = tag("div.card.picker", tag("div.thumbs", data_slot="examples"), uploader(), face_switch(), upload_note())
    return join(picker, tag("div", data_slot="result"))


def chosen_sight(model: icp.Model, call: Call, offered: Sequence[Example]) -> Sight:
    """What the model sees of a `photo_form`'s upload, or else of its chosen example."""
    if call.upload is None:
        return examples.sight(model, call.choose("example", offered), call.find_face)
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


def face_choice(sight: Sight) -> Html:
    if not sight.faces or len(sight.faces) < 2:
        return join()
    buttons = [
        tag(
            "button.thumb",
            tag("img", src=face, alt=f"Face {n + 1}"),
            data_face=n,
            aria_pressed=str(n == sight.face).lower(),
        )
        for n, face in enumerate(sight.faces)
    ]
    return tag("div.faces", tag("p.note", f"There are {len(buttons)} faces. Choose one:"), tag("div.thumbs", buttons))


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

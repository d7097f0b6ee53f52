"""The markup and the thumbnails of Inspect's map. static/map.js draws the map itself."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress

from PIL import Image

import icp

from ..photos.pictures import data_uri, to_picture
from . import roles, widgets
from .markup import Html, join, tag, text

SHEET_COLUMNS = 32
AT_ONCE = 64  # images at the model's size
THUMBNAIL = 96  # pixels, as is the next
PREVIEW = 480
ICON = 64  # a picture of this size or less is shown pixel for pixel
ODDEST = 24
MOST_GROUPS = 60  # of near copies
MOST_COPIES = 6  # pictures that are shown of a group
MOST_NAMED = 2  # and those that are named
MOST_LABELS = 4  # that are written under the chosen picture
KEYS = "A map of the pictures. The arrow keys pan it, plus and minus zoom it, and Enter chooses the middle picture."


def card() -> Html:
    """The frame, which static/inspect.js fills."""
    sources = [_segment("source", "yours", "Your pictures"), _segment("source", "own", "Examples")]
    controls = tag(
        "div.row",
        tag("div.segments.sources", sources, role="radiogroup", aria_label="Pictures", hidden=True),
        tag("div.choice", data_slot="layouts"),
        tag("label.choice.colours", tag("span.note", "Colour by"), tag("select", name="colour"), hidden=True),
        tag("button.button", "Map the newer save", data_action="remap", hidden=True),
    )
    zoom = tag(
        "div.zoom",
        tag("button.button", "+", data_action="zoom-in", aria_label="Zoom in"),
        tag("button.button", "−", data_action="zoom-out", aria_label="Zoom out"),
        tag("button.button", "Fit", data_action="fit"),
    )
    retry = tag("button.button", "Try again", data_action="retry", hidden=True)
    status = tag("div.waiting", tag("p", role="status"), tag("progress", aria_label="Progress"), retry)
    viewport = tag("div.viewport", tag("canvas", tabindex=0, role="application", aria_label=KEYS), zoom, status)
    hint = tag("p.note.hint", "Drag to pan, and scroll or pinch to zoom. Choose a picture to see its neighbours.")
    return tag(
        "section.card.atlas",
        tag("h3", "The map"),
        tag("p.note", tag("span", data_slot="mapped"), " ", tag("span.withheld")),
        controls,
        tag("div.plan", viewport, tag("div.legend"), tag("aside.stack", hint, tag("div.stack", data_slot="chosen"))),
        tag("div.columns", data_slot="lists"),
        aria_busy="true",
    )


def summary(collection: icp.Collection, kind: str) -> Html:
    count = f"{len(collection):,}"
    if len(collection) < collection.total:
        count = f"A random {count} of the {collection.total:,}"
    return join(f"{count} {kind}. Those with alike codes lie close together. The gaps between groups are not to scale.")


def layouts(model: icp.Model) -> Html:
    if len(model.parts) == 1:
        return join()
    choices = [_segment("layout", part.name, widgets.part_name(model, part.name)) for part in model.parts]
    choices.append(_segment("layout", "", "both" if len(model.parts) == 2 else "all"))
    return join(
        tag("span.note", "Lay out by"), tag("div.segments", choices, role="radiogroup", aria_label="Lay out by")
    )


def colourings(collection: icp.Collection) -> list[dict[str, object]]:
    """For each column of labels: its `values`, their `counts`, and each picture's place among them, or −1."""
    found: list[dict[str, object]] = []
    for heading, column in collection.labels.items():
        counts = Counter(value for value in column if value is not None)
        ordered = all(isinstance(value, int) for value in counts)
        values = sorted(counts) if ordered else sorted(counts, key=lambda value: -counts[value])
        places = {value: place for place, value in enumerate(values)}
        found.append(
            {
                "heading": text(roles.factor_name(heading)),
                "ordered": ordered,
                "values": [text(value) for value in values],
                "counts": [counts[value] for value in values],
                "places": [-1 if value is None else places[value] for value in column],
            }
        )
    return found


def sheet(collection: icp.Collection, rows: Sequence[int], side: int) -> str:
    """One picture of these rows' thumbnails, `SHEET_COLUMNS` to a line."""
    lines = math.ceil(len(rows) / SHEET_COLUMNS)
    found = Image.new("RGB", (min(len(rows), SHEET_COLUMNS) * side, lines * side))
    for start in range(0, len(rows), AT_ONCE):
        for number, image in enumerate(collection.images(rows[start : start + AT_ONCE]), start):
            line, column = divmod(number, SHEET_COLUMNS)
            found.paste(to_picture(image).resize((side, side), Image.Resampling.BILINEAR), (column * side, line * side))
    return data_uri(found, "jpeg", quality=92)


def chosen(
    collection: icp.Collection, row: int, part: str | None, neighbours: Mapping[int, float], tabs: Sequence[str]
) -> Html:
    known = [(heading, column[row]) for heading, column in collection.labels.items() if column[row] is not None]
    labels = [tag("small", text(f"{heading}: {value}")) for heading, value in known[:MOST_LABELS]]
    about = tag("div.about-picture", tag("b.name", text(collection.names[row])), labels)
    buttons = [tag("button.button", name, data_open=name, aria_label=f"Open in {name}") for name in tabs]
    title = ["Its neighbours by ", widgets.part_name(collection.model, part)] if part else "Its neighbours"
    thumbs = [_thumb(collection, other, f", at a distance of {distance:.2f}") for other, distance in neighbours.items()]
    return join(
        tag("div.duo", _preview(collection, row), about),
        tag("div", tag("h4", "Open it in"), tag("div.row", buttons)) if buttons else None,
        tag("div", tag("h4", title), tag("div.neighbours", thumbs)) if neighbours else None,
    )


def lists(collection: icp.Collection) -> Html:
    return join(_oddest(collection), _copies(collection))


def _oddest(collection: icp.Collection) -> Html:
    note = "These lie farthest from their neighbours. Look here for strays and damaged pictures."
    rows = collection.oddest(min(ODDEST, math.ceil(len(collection) / 4)))
    thumbs = [_thumb(collection, row) for row in rows]
    return tag("div.oddest", tag("h4", "The oddest"), tag("p.note", note), tag("div.thumbs", thumbs))


def _copies(collection: icp.Collection) -> Html:
    groups = collection.near_copies()
    note = "No two pictures are near copies."
    if groups:
        count = f"{len(groups):,} groups" if len(groups) > 1 else "one group"
        note = f"{sum(map(len, groups)):,} pictures, in {count}. Training keeps each group in one split."
    if len(groups) > MOST_GROUPS:
        note += f" These are the {MOST_GROUPS} largest."
    items = []
    for rows in groups[:MOST_GROUPS]:
        names = [text(collection.names[row]) for row in rows[:MOST_NAMED]]
        if len(rows) > MOST_NAMED:
            names.append(f"{len(rows) - MOST_NAMED:,} more")
        thumbs = [_thumb(collection, row) for row in rows[:MOST_COPIES]]
        items.append(tag("li", tag("div.thumbs", thumbs), tag("small", roles.listed(names))))
    return tag("div.copies", tag("h4", "Near copies"), tag("p.note", note), tag("ul", items) if items else None)


def _segment(name: str, value: str, label: object) -> Html:
    return tag("label", tag("input.unseen", type="radio", name=name, value=value), label)


def _thumb(collection: icp.Collection, row: int, more: str = "") -> Html:
    picture = to_picture(collection.images([row])[0])
    picture.thumbnail((THUMBNAIL, THUMBNAIL))
    name = text(collection.names[row])
    return tag("button.thumb", tag("img", src=data_uri(picture, "jpeg"), alt=name), title=name + more, data_row=row)


def _preview(collection: icp.Collection, row: int) -> Html:
    """The whole picture from its file, while that can be read. Otherwise it is what the model saw."""
    picture = to_picture(collection.images([row])[0])
    if path := collection.file(row):
        with suppress(icp.UserError):
            picture = collection.model.preprocessing.read(path)
    picture.thumbnail((PREVIEW, PREVIEW))
    if max(picture.size) <= ICON:
        return tag("img.picture.pixels", src=data_uri(picture), alt="The chosen picture")
    return tag("img.picture", src=data_uri(picture, "jpeg"), alt="The chosen picture")

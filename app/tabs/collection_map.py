"""The calls behind Inspect's map. ui/static/inspect.js makes them, and ui/atlas.py has the markup.

The user's pictures, their names and their labels go only to a browser on this machine.
"""

import base64
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial, wraps
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np

import icp

from ..jobs import Jobs, Report, Unfinished
from ..photos import examples, stand_ins
from ..photos.pictures import DAMAGED, data_uri
from ..photos.uploads import MAX_BYTES
from ..registry import Entry, Gone, ModelRegistry
from ..ui import atlas
from ..ui.markup import join, text
from ..ui.panel import Call, Handler, Reply

KEPT = 3  # maps of the user's pictures, each of which may take 150 MB
NEIGHBOURS = 12
MOST_THUMBNAILS = atlas.SHEET_COLUMNS**2  # in one call
LARGEST_THUMBNAIL = 128  # pixels
READING = "Reading the pictures, which happens once. For a large folder, the terminal shows how far it is"
NOT_LOCAL = "The pictures of --data are shown only to a browser on the machine that runs the app."


@dataclass(eq=False)
class Map:
    """`opening` is what a page needs to show it. A page's rows belong to one `token`, since a folder may change."""

    collection: icp.Collection
    private: bool
    opening: Reply
    token: str = field(default_factory=secrets.token_hex)
    layouts: Jobs[np.ndarray] = field(default_factory=lambda: Jobs(8))


class Maps:
    def __init__(self, registry: ModelRegistry) -> None:
        self.registry = registry
        self.data = registry.data
        self._private: Jobs[Map] = Jobs(KEPT)
        self._public: Jobs[Map] = Jobs(examples.REMEMBERED)
        self._by_token: WeakValueDictionary[str, Map] = WeakValueDictionary()

    @property
    def handlers(self) -> list[Handler]:
        return [_patient(self.open_map), _patient(self.layout), self.thumbnails, self.choose, self.picture_file]

    def offer(self, entry: Entry, call: Call) -> Reply:
        """Whether this visitor may see the user's pictures, and whether this model's map opens on them."""
        allowed = self.data is not None and call.local
        all_bundled = all(each.bundled for each in self.registry.entries())
        suited = not entry.bundled or (all_bundled and examples.takes_photos(entry.model))
        return {
            "hasYours": allowed,
            "yours": allowed and suited,
            "withheld": NOT_LOCAL if self.data and not allowed else "",
        }

    def open_map(self, call: Call) -> Reply:
        entry = self.registry.saved(call.fields.get("save"))
        data = self.data if call.fields.get("yours") else None
        if data and not call.local:
            raise icp.UserError(NOT_LOCAL)
        jobs = self._private if data else self._public
        found = jobs.result(entry.save, partial(_open, entry.model, data))
        self._by_token[found.token] = found
        return found.opening | {"token": found.token}

    def layout(self, call: Call) -> Reply:
        found = self._map(call)
        part = _part(call)

        def lay_out(report: Report) -> np.ndarray:
            report("Laying out the map", 0)
            return found.collection.layout(part, partial(report, "Laying out the map"))

        return {"cells": found.layouts.result(part, lay_out).tolist()}

    def thumbnails(self, call: Call) -> Reply:
        collection = self._map(call).collection
        rows = call.fields.get("rows")
        side = call.fields.get("side")
        if not isinstance(rows, list) or not 0 < len(rows) <= MOST_THUMBNAILS:
            raise icp.UserError(DAMAGED)
        if not isinstance(side, int) or not 0 < side <= LARGEST_THUMBNAIL:
            raise icp.UserError(DAMAGED)
        return {"sheet": atlas.sheet(collection, [_row(collection, row) for row in rows], side)}

    def choose(self, call: Call) -> Reply:
        collection = self._map(call).collection
        row = _row(collection, call.fields.get("row"))
        part = _part(call)
        neighbours = collection.neighbours(row, part, NEIGHBOURS)
        models = [entry.model for entry in self.registry.entries()]
        tabs = ["Explore", "Compare"] if any(each.draws for each in models) else []
        if any(each.classifies for each in models):
            tabs.append("Classify")
        card = atlas.chosen(collection, row, part, neighbours, tabs)
        return {"slots": {"chosen": card}, "neighbours": list(neighbours)}

    def picture_file(self, call: Call) -> Reply:
        """What another tab opens: the picture's own file if it has one, or else what the model saw of it."""
        collection = self._map(call).collection
        row = _row(collection, call.fields.get("row"))
        name = text(Path(collection.names[row]).name)
        path = collection.file(row)
        try:
            if path and path.stat().st_size <= MAX_BYTES:
                content = base64.b64encode(path.read_bytes()).decode()
                return {"name": name, "content": f"data:application/octet-stream;base64,{content}"}
        except OSError as error:
            raise icp.UserError(f"Cannot read {name}: {error.strerror}.") from error
        return {"name": name, "content": data_uri(collection.images([row])[0])}

    def _map(self, call: Call) -> Map:
        found = self._by_token.get(str(call.fields.get("token")))
        if found is None:
            raise Gone("The app no longer has this map.")
        if found.private and not call.local:
            raise icp.UserError(NOT_LOCAL)
        return found


def _open(model: icp.Model, data: Path | None, report: Report) -> Map:
    if model.trunk and not model.trunk.ready:
        report(f"Downloading {model.trunk.needs}", None)
        model.trunk.fetch()
    if data:
        report(READING, None)
        collection = icp.Collection(model, data, progress=partial(report, "Encoding the pictures"))
        kind = f"pictures from {text(data.resolve().name)}"
        report("Looking for odd pictures and near copies", None)
        lists = atlas.lists(collection)
    else:
        collection, kind = stand_ins.collection(model, partial(report, "Drawing samples"))
        lists = join()
    slots = {"mapped": atlas.summary(collection, kind), "layouts": atlas.layouts(model), "lists": lists}
    opening = {
        "slots": slots,
        "names": [text(name) for name in collection.names],
        "labels": atlas.colourings(collection),
        "sharpest": min(LARGEST_THUMBNAIL, collection.images([0]).shape[-1]),
        "sheetColumns": atlas.SHEET_COLUMNS,
    }
    return Map(collection, data is not None, opening)


def _patient(handler: Handler) -> Callable[[Call], Reply]:
    """Answers with how far the work has come, until it is done."""

    @wraps(handler)
    def answer(call: Call) -> Reply:
        try:
            return handler(call)
        except Unfinished as work:
            return {"doing": work.doing, "share": work.share}

    return answer


def _row(collection: icp.Collection, row: object) -> int:
    if not isinstance(row, int) or not 0 <= row < len(collection):
        raise icp.UserError(DAMAGED)
    return row


def _part(call: Call) -> str | None:
    part = call.fields.get("part")
    return str(part) if part else None

"""The user's own pictures, from `--data`, as the examples of the user's own models."""

from pathlib import Path

import icp

from ..jobs import Jobs, Unfinished
from ..photos.examples import REMEMBERED, Example
from ..photos.pictures import thumbnail
from ..registry import Entry
from .markup import text
from .panel import Call

COUNT = 8
PATIENCE = 10.0  # seconds. Reading a large folder for the first time takes minutes, and the app's photos stand in

_jobs: Jobs[list[Example]] = Jobs(REMEMBERED)


def offered(entry: Entry, data: Path | None, call: Call) -> list[Example]:
    """Some that the model did not learn from. There are none for a bundled model, or for a visitor from elsewhere."""
    if data is None or entry.bundled or not call.local:
        return []
    try:
        return _jobs.result((entry.save, data), lambda _: _held_out(entry.model, data), PATIENCE)
    except (Unfinished, icp.UserError):  # the map says why
        return []


def _held_out(model: icp.Model, data: Path) -> list[Example]:
    pictures = icp.Collection.held_out(model, data, COUNT)
    return [Example(text(name), picture, thumbnail(picture)) for name, picture in pictures.items()]

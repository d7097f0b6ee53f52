"""The pictures along a slider, for a drag to blend. Those that a visitor is likely to want are made ahead of time."""

import math
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from PIL import Image

import icp

from .edits import Edit
from .photos import starts
from .photos.pictures import data_uri
from .ui import sliders

Strip = dict[str, Any]  # the slider's `values`, and a `picture` with one for each, one below the other

USUAL = 25  # pictures along a slider, at 128 px or less
COSTLY = 9  # where each is made on a photo, or has its detail drawn anew
LEARNED = 5  # for a prior's attribute, which takes long to find, and then only grows along its slider
OPENING = 3  # of a model's pictures, those whose attributes are prepared as the app starts
TURN = 2.0  # seconds that a strip which nobody needs yet waits for its turn
_AHEAD = threading.Lock()  # such strips are made one at a time, so that they hold up no visitor's drag


@dataclass(frozen=True)
class Slider:
    """It runs from `low` to `high`, and the picture has it at `rest`."""

    key: str
    low: float
    rest: float
    high: float

    def stops(self, count: int) -> list[float]:
        """About `count` values, evenly spaced on each side of the rest, which is one of them."""

        def towards(end: float) -> list[float]:
            steps = math.ceil((count - 1) * abs(end - self.rest) / (self.high - self.low) - 1e-3)
            return [self.rest + step / steps * (end - self.rest) for step in range(1, steps + 1)]

        if not self.low <= self.rest <= self.high or self.low == self.high:
            return [self.rest]
        return [*reversed(towards(self.low)), self.rest, *towards(self.high)]


def answer(model: icp.Model, fields: Mapping[str, Any]) -> Strip:
    """The strip that a page asks for. If it only asks `ahead` and the app is busy, it is told to come back `later`."""
    slider = Slider(**fields["slider"])
    if not fields.get("ahead"):
        return _strip_for(model, fields, slider)
    if not _AHEAD.acquire(timeout=TURN):
        return {"later": True}
    try:
        return _strip_for(model, fields, slider)
    finally:
        _AHEAD.release()


@contextmanager
def preparing(model: icp.Model) -> Iterator[None]:
    """Meanwhile, make the strips of the leading attributes for the pictures that every visitor starts from."""
    done = threading.Event()

    def prepare() -> None:
        for number in range(min(OPENING, len(starts.offered(model)))):
            for name in sliders.leading_attributes(model):
                if done.wait(0.05):  # which also gives a visitor's own picture its turn
                    return
                with _AHEAD:
                    _of_example(model, number, starts.attribute_key(name))

    thread = threading.Thread(target=prepare)
    if model.prior:
        thread.start()
    try:
        yield
    finally:
        done.set()
        if thread.is_alive():
            thread.join()


def _strip_for(model: icp.Model, fields: Mapping[str, Any], slider: Slider) -> Strip:
    others = set(fields.get("moves", {})) - {slider.key}
    if _shows_state(model, slider.key) and not (others or fields.get("variation") or fields.get("part")):
        for number, picture in enumerate(starts.offered(model)):
            start = picture.starts[0]
            if (start.code, start.closeup) == (fields.get("code"), fields.get("closeup")):
                return _of_example(model, number, slider.key)
    return _strip(Edit.of(model, fields), slider)


@lru_cache(128)
def _of_example(model: icp.Model, number: int, key: str) -> Strip:
    """Only the model's own pictures are remembered here, and never a visitor's."""
    start = starts.offered(model)[number].starts[0]
    edit = Edit.of(model, {"code": start.code, "closeup": start.closeup})
    return _strip(edit, Slider(key, -1, start.rests[key], 1))


def _strip(edit: Edit, slider: Slider) -> Strip:
    values = slider.stops(_count(edit, slider))
    amounts = [value - slider.rest for value in values]
    if _shows_state(edit.model, slider.key):  # its amount is the share of the way that was left to the end
        amounts = [amount and amount / (1 - math.copysign(1, amount) * slider.rest) for amount in amounts]
    pictures = edit.pictures([{**edit.moves, slider.key: amount} for amount in amounts])
    side = pictures[0].width
    sheet = Image.new(pictures[0].mode, (side, side * len(pictures)))
    for number, picture in enumerate(pictures):
        sheet.paste(picture, (0, number * side))
    return {"values": values, "picture": data_uri(sheet, "jpeg", quality=88 if edit.closeup else 92)}


def _count(edit: Edit, slider: Slider) -> int:
    if _shows_state(edit.model, slider.key):
        return LEARNED
    most = COSTLY if edit.closeup or (edit.model.prior and not edit.part) else USUAL
    return max(LEARNED, min(most, USUAL * 128**2 // edit.model.preprocessing.size**2))


def _shows_state(model: icp.Model, key: str) -> bool:
    """Whether it is the slider of a prior's attribute, which runs from −1 for without it to 1 for with it."""
    return bool(model.prior) and key in map(starts.attribute_key, model.attributes)

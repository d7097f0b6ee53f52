"""The HTTP API: `/classify`, `/compare`, `/edit` and `/sample`. The tabs' own calls are not part of it."""

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from html import escape
from typing import Any, cast

import gradio as gr

import icp

from .menus import Menu, Pair, classifies, draws, self_contained
from .photos.pictures import bytes_uri, data_uri
from .photos.uploads import Sight, reading, see
from .registry import Entry, ModelRegistry
from .tabs.compare import reconstruct
from .trunks import obstacle
from .ui.answer_cards import verdicts
from .ui.figures import lone_parts

MOST_SAMPLES = 64
MOST_SEED = 2**64 - 1
MOST_VARIATION = 10**12


class Captions:
    """A menu by its captions. Those from the app's start stay valid when a run gets a partner and a new one."""

    def __init__(self, menu: Menu) -> None:
        self.menu, self.first = menu, dict(menu.options())

    def now(self) -> dict[str, Pair]:
        return {caption: self.menu.choose(key) for caption, key in (self.first | dict(self.menu.options())).items()}

    def choose(self, name: str | None) -> Pair:
        """By its caption or its `bundled:` name. No name gives the first."""
        menu = self.now()
        if name and name.startswith("bundled:"):
            return self._with_partner(name)
        if not menu:
            raise icp.UserError("The app has no model for this. Start it with one: --models FOLDER.")
        if name and name not in menu:
            raise icp.UserError(f"There is no model {name!r}. Use a bundled: name, or one of {list(menu)}.")
        return menu[name or next(iter(menu))]

    def _with_partner(self, name: str) -> Pair:
        """The bundled model of this name, and then any model that the menu sets beside it."""
        wanted = _bundled_info(name)
        for pair in self.menu.choices():
            if any(entry.model.info == wanted for entry in pair):
                return tuple(sorted(pair, key=lambda entry: entry.model.info != wanted))
        raise icp.UserError(f"{name} is no model for this endpoint. Use one of {list(self.now())}.")

    def dropdown(self) -> gr.Dropdown:
        return gr.Dropdown(list(self.first), value=next(iter(self.first), None), label="model", allow_custom_value=True)


def build(registry: ModelRegistry) -> None:
    classifiers = Captions(Menu(registry, classifies, paired=True))
    decoders = Captions(Menu(registry, draws, paired=True))
    editors = Captions(Menu(registry, _edits))
    samplers = Captions(Menu(registry, draws))

    def classify(image: bytes | None, model: str | None = None) -> tuple[dict[str, float], dict[str, Any]]:
        """Class probabilities from the first model; then whether it is familiar, and each model's and part's answer."""
        name, notice = _available(classifiers.now(), model)
        pair, sight = _open(classifiers, name, image, find_face=True)
        found = verdicts([entry.model for entry in pair], sight.image)
        first = found[0].whole
        details = {
            "answer": first.label,
            "familiar": first.familiar,
            "none": first.none,
            "input": data_uri(sight.image[0]),
            "model": name,
            "notice": notice,
            "models": [each.as_json() for each in found],
        }
        return first.probabilities, details

    def compare(image: bytes | None, model: str | None = None, find_face: bool = True) -> dict[str, Any]:
        """Each model's reconstruction, as a PNG data URI, with its MSE, SSIM and KL; then each part's alone."""
        pair, sight = _open(decoders, model, image, find_face)

        def answer(entry: Entry, part: str | None = None) -> dict[str, Any]:
            found = reconstruct(entry.model, sight.image, part)
            return {"reconstruction": data_uri(found.image), **found.scores}

        answers = [
            {"title": e.model.title, **answer(e), "parts": {part: answer(e, part) for part in lone_parts(e.model)}}
            for e in pair
        ]
        return {"input": data_uri(sight.image[0]), "face_found": sight.found, "models": answers}

    def edit(
        image: bytes | None, attributes: object, model: str | None = None, face: str = "0", variation: int = 0
    ) -> dict[str, Any]:
        """The photo at its own size as a data URI, with `attributes` such as {"smiling": 1}; and its faces."""
        with _refusing():
            chosen, file = editors.choose(model)[0].model, io.BytesIO()
            change, kind = _amounts(attributes), "jpeg" if image and image.startswith(b"\xff\xd8") else "png"
            variation = _whole("variation", variation, 0, MOST_VARIATION)
            with reading(chosen, image or b"") as photo:
                edited = chosen.edit_photo(photo, change, face=cast(Any, face or 0), variation=variation)
                edited.save(file, kind, compress_level=1)
        faces = (
            [[round(f.centre.real), round(f.centre.imag)] for f in photo.faces] if chosen.preprocessing.faces else None
        )
        return {"image": bytes_uri(file.getvalue(), kind), "faces": faces, "declined": edited.declined}

    def sample(
        count: int = 8, attributes: object = None, model: str | None = None, seed: int | None = 0
    ) -> dict[str, Any]:
        """New pictures as PNG data URIs, with any `attributes` such as {"bangs": 1}; and the names that it takes."""
        with _refusing():
            count = _whole("count", count, 1, MOST_SAMPLES)
            if seed is not None:
                seed = _whole("seed", seed, 0, MOST_SEED)
            chosen = samplers.choose(model)[0].model
            images = chosen.decode(chosen.sample(count, seed=seed, attributes=_amounts(attributes)))
        return {"images": list(map(data_uri, images)), "attributes": chosen.attributes}

    # Never shown: these components only give the endpoints their types and defaults. The image is a gr.File because
    # gr.Image would decode it, and wrongly or not at all for several formats.
    with gr.Column(visible=False):
        image, call = gr.File(type="binary", label="image"), gr.Button()
        call.click(
            classify,
            [image, classifiers.dropdown()],
            [gr.Label(label="probabilities"), gr.JSON(label="details")],
            concurrency_limit=None,  # waiting in a queue, an upload could be swept before its turn
        )
        call.click(
            compare,
            [image, decoders.dropdown(), gr.Checkbox(True)],
            gr.JSON(label="reconstructions"),
            concurrency_limit=None,
        )
        zero = gr.Number(0)
        call.click(
            edit,
            [image, gr.JSON(label="attributes"), editors.dropdown(), gr.Textbox("0", label="face"), zero],
            gr.JSON(label="edited"),
            concurrency_limit=None,
        )
        call.click(
            sample, [gr.Number(8), gr.JSON({}, label="attributes"), samplers.dropdown(), zero], gr.JSON(label="samples")
        )


def _available(menu: dict[str, Pair], name: str | None) -> tuple[str | None, str | None]:
    """The model that answers, and why if it is not the one asked for. Only the default has a stand-in."""
    default = next(iter(menu), None)
    name = name or default
    if name is None or name not in menu or not (download := obstacle(menu[name][0].model, patient=True)):
        return name, None
    if name == default and (other := self_contained(list(menu.values()))):
        return next(caption for caption, pair in menu.items() if pair == other), download.error
    raise gr.Error(download.error, print_exception=False)


def _open(captions: Captions, name: str | None, image: bytes | None, find_face: bool) -> tuple[Pair, Sight]:
    with _refusing():
        pair = captions.choose(name)
        if download := obstacle(pair[0].model, patient=True):
            raise icp.UserError(download.error)
        return pair, see(pair[0].model, image or b"", find_face)


def _edits(model: icp.Model) -> bool:
    return model.draws and bool(model.attributes)


@lru_cache(32)
def _bundled_info(name: str) -> Mapping[str, Any]:
    return icp.load(name).info


def _whole(name: str, number: object, least: int, most: int) -> int:
    """JSON has one kind of number, so 2.0 is as good as 2."""
    if not isinstance(number, int | float) or not least <= number <= most or number != int(number):
        raise icp.UserError(f"{name} must be a whole number from {least:,} to {most:,}, not {number!r}.")
    return int(number)


def _amounts(attributes: object) -> dict[str, float]:
    if not isinstance(attributes, dict | None):
        raise icp.UserError('attributes must be an object of names and amounts, such as {"smiling": 1}.')
    return attributes or {}


@contextmanager
def _refusing() -> Iterator[None]:
    """Gradio shows an error as HTML, and this one may quote the caller's own text."""
    try:
        yield
    except icp.UserError as error:
        raise gr.Error(escape(str(error), quote=False), print_exception=False) from error

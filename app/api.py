"""The HTTP API, `/classify` and `/compare`. The tabs' own calls are not part of it."""

from html import escape
from typing import Any

import gradio as gr

import icp

from .menus import Menu, Pair, classifies, draws, self_contained
from .photos.pictures import data_uri
from .photos.uploads import Sight, see
from .registry import Entry, ModelRegistry
from .tabs.compare import reconstruct
from .trunks import obstacle
from .ui.figures import lone_parts
from .ui.verdicts import verdicts


class Captions:
    """A menu by its captions. Those from the app's start stay valid when a run gets a partner and a new one."""

    def __init__(self, menu: Menu) -> None:
        self.menu, self.first = menu, dict(menu.options())

    def now(self) -> dict[str, Pair]:
        return {caption: self.menu.choose(key) for caption, key in (self.first | dict(self.menu.options())).items()}

    def dropdown(self) -> gr.Dropdown:
        return gr.Dropdown(list(self.first), value=next(iter(self.first), None), label="model", allow_custom_value=True)


def build(registry: ModelRegistry) -> None:
    classifiers, decoders = (
        Captions(Menu(registry, classifies, paired=True)),
        Captions(Menu(registry, draws, paired=True)),
    )

    def classify(image: bytes | None, model: str | None = None) -> tuple[dict[str, float], dict[str, Any]]:
        """Class probabilities from the first model; then whether it is familiar, and each model's and part's answer."""
        menu = classifiers.now()
        name, notice = _available(menu, model)
        pair, sight = _open(menu, name, image, find_face=True)
        found = verdicts([entry.model for entry in pair], sight.image)
        answers = [
            {"title": each.model.title, "probabilities": each.ranking, "parts": each.parts, "familiar": each.familiar}
            for each in found
        ]
        details = {"input": data_uri(sight.image[0]), "models": answers, "familiar": found[0].familiar}
        return found[0].ranking, details | {"model": name, "notice": notice}

    def compare(image: bytes | None, model: str | None = None, find_face: bool = True) -> dict[str, Any]:
        """Each model's reconstruction, as a PNG data URI, with its MSE, SSIM and KL; then each part's alone."""
        pair, sight = _open(decoders.now(), model, image, find_face)

        def answer(entry: Entry, part: str | None = None) -> dict[str, Any]:
            found = reconstruct(entry.model, sight.image, part)
            return {"reconstruction": data_uri(found.image), **found.scores}

        answers = [
            {"title": e.model.title, **answer(e), "parts": {part: answer(e, part) for part in lone_parts(e.model)}}
            for e in pair
        ]
        return {"input": data_uri(sight.image[0]), "face_found": sight.found, "models": answers}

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


def _available(menu: dict[str, Pair], name: str | None) -> tuple[str | None, str | None]:
    """The model that answers, and why if it is not the one asked for. Only the default has a stand-in."""
    default = next(iter(menu), None)
    name = name or default
    if name is None or name not in menu or not (download := obstacle(menu[name][0].model, patient=True)):
        return name, None
    if name == default and (other := self_contained(list(menu.values()))):
        return next(caption for caption, pair in menu.items() if pair == other), download.error
    raise gr.Error(download.error, print_exception=False)


def _open(menu: dict[str, Pair], name: str | None, image: bytes | None, find_face: bool) -> tuple[Pair, Sight]:
    if not menu:
        raise gr.Error("The app has no model for this. Start it with one: --models FOLDER.", print_exception=False)
    if name and name not in menu:
        raise gr.Error(escape(f"There is no model {name!r}. Use one of {list(menu)}."), print_exception=False)
    pair = menu[name or next(iter(menu))]
    try:
        return pair, see(pair[0].model, image or b"", find_face)
    except icp.UserError as error:
        raise gr.Error(str(error), print_exception=False) from error

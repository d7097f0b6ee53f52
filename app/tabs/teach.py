"""The Teach tab: a visitor's own classes, learned in seconds. Their pictures and models live in their browser alone."""

import base64
import unicodedata
from typing import Any

import icp

from .. import teach_worker
from ..photos.pictures import DAMAGED, data_uri, from_uri
from ..photos.uploads import LIMITS, see, shrink
from ..registry import ModelRegistry
from ..trunks import obstacle
from ..ui import widgets
from ..ui.answer_cards import MAPS, answer_cards, seen_picture
from ..ui.markup import Html, join, tag
from ..ui.panel import Call, Handlers, Reply, mount, mount_empty

CLASSES, PICTURES, NAME, SIDE = (2, 10), (2, 20), 40, 128
LEAD = "Name some classes, give each a few pictures, and ICP learns them in seconds. Then try it on a new picture."
TERMS = (
    f"{CLASSES[0]} to {CLASSES[1]} classes, with {PICTURES[0]} to {PICTURES[1]} pictures each. Five varied ones work "
    f"well. {LIMITS} Your classes stay in this browser until you press Clear. The server keeps none of your "
    "pictures, names or models."
)


def build(registry: ModelRegistry) -> Handlers:
    # The bundled trunk comes first, since a user's own may be of any size.
    frozen = sorted((entry for entry in registry.entries() if entry.model.trunk), key=lambda each: not each.bundled)
    if not frozen:
        return mount_empty("has a frozen trunk", "icp train cifar10 --freeze")
    host = frozen[0].model
    assert host.trunk
    trunk = host.trunk.repository

    def ready(call: Call) -> Reply:
        if not (download := obstacle(host)):
            teach_worker.warm_up(trunk)
        return {"slots": {"notice": widgets.waiting(host, download) if download else ""}}

    def progress(call: Call) -> Reply:
        return widgets.progress(obstacle(host))

    def add(call: Call) -> Reply:
        return {"picture": data_uri(shrink(call.upload or b"", SIDE))}

    def learn(call: Call) -> Reply:
        classes = _classes(call.fields.get("classes"))
        if download := obstacle(host, patient=True):
            raise icp.UserError(download.error)
        # The models know the classes by number. The page has their names, so a new name needs no training.
        numbered = {str(number): pictures for number, pictures in enumerate(classes.values())}
        archive, signature = teach_worker.learn(numbered, trunk)
        return {"archive": base64.b64encode(archive).decode(), "signature": signature}

    def guess(call: Call) -> Reply:
        models = _models(call)
        sight = see(models[0], _picture(call.fields.get("picture")), find_face=False)
        wholes, parts = answer_cards(models, sight)
        given = tag(
            "section.card.input", tag("h3", "Input"), tag("div.duo", seen_picture(sight.image)), tag("p.note", MAPS)
        )
        return {"slots": {"result": tag("div.trio", given, wholes), "parts": tag("div.halves", parts)}}

    def named(call: Call) -> Reply:
        models, names = _models(call), _names(call.fields.get("names"))
        for model in models:
            model.rename(names)
        return {"archive": base64.b64encode(teach_worker.pack(models)).decode()}

    return mount("teach", LEAD, _body(), ["teach.js"], ready, progress, add, learn, guess, named)


def _models(call: Call) -> list[icp.Model]:
    return teach_worker.unpack(_decoded(call.fields.get("archive")), str(call.fields.get("signature")))


def _body() -> Html:
    one_class = tag(
        "section.card.class-card",
        tag(
            "div.row",
            tag("input.name", type="text", maxlength=NAME, aria_label="Name of the class"),
            tag("button.button", "Remove", data_action="remove"),
        ),
        tag("div.thumbs"),
        tag(
            "div.row",
            widgets.uploader("label.button", "Add pictures", multiple=True),
            tag("span.note", "Or drop them here."),
        ),
    )
    limits = {"data_classes": ",".join(map(str, CLASSES)), "data_pictures": ",".join(map(str, PICTURES))}
    return join(
        tag("div", data_slot="notice"),
        tag("template", one_class),
        tag("div.class-cards", **limits),
        tag("p.card.notice.twins", aria_live="polite", hidden=True),
        tag(
            "div.row",
            tag("button.button", "Add a class", data_action="more"),
            tag("button.button.primary", "Learn", data_action="learn"),
            widgets.history(),
            widgets.clear_button("your classes"),
            tag("span.note", role="status"),
        ),
        tag(
            "div.card.picker.trial",
            widgets.uploader("label.button.primary", "Try a new picture"),
            tag("button.button", "Download the models", data_action="download"),
            tag("span.note", "Then try ", tag("code", "icp classify my-classifier.zip photos"), "."),
            hidden=True,
        ),
        tag("div", data_slot="result"),
        tag("div.card.picker.correction", tag("span", "Wrong? This is a …"), tag("div.row"), hidden=True),
        tag("div", data_slot="parts"),
        tag("p.note", TERMS),
    )


def _classes(sent: Any) -> teach_worker.Classes:
    if not isinstance(sent, list) or not all(isinstance(each, dict) for each in sent):
        raise icp.UserError(DAMAGED)
    if not CLASSES[0] <= len(sent) <= CLASSES[1]:
        raise icp.UserError(f"Give pictures to between {CLASSES[0]} and {CLASSES[1]} classes.")
    classes: teach_worker.Classes = {}
    for name, each in zip(_names([each.get("name") for each in sent]), sent, strict=True):
        pictures = each.get("pictures")
        if not isinstance(pictures, list) or not PICTURES[0] <= len(pictures) <= PICTURES[1]:
            raise icp.UserError(f"“{name}” needs {PICTURES[0]} to {PICTURES[1]} pictures.")
        classes[name] = [_picture(picture) for picture in pictures]
    return classes


def _names(sent: Any) -> list[str]:
    if not isinstance(sent, list):
        raise icp.UserError(DAMAGED)
    names: list[str] = []
    for name in (unicodedata.normalize("NFC", " ".join(str(each).split())) for each in sent):
        if not 0 < len(name) <= NAME:
            raise icp.UserError(f"Each class needs a name of at most {NAME} characters.")
        if name.casefold() in map(str.casefold, names):
            raise icp.UserError(f"Two classes are named “{name}”. Rename one.")
        names.append(name)
    return names


def _picture(uri: Any) -> bytes:
    """One that `add` made."""
    if from_uri(uri).size != (SIDE, SIDE):
        raise icp.UserError(DAMAGED)
    return _decoded(str(uri).partition(",")[2])


def _decoded(text: Any) -> bytes:
    try:
        return base64.b64decode(str(text))
    except ValueError as error:
        raise icp.UserError(DAMAGED) from error

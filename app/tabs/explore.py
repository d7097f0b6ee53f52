"""The Explore tab: move a code's dimensions and watch the image. The `SCRIPTS` are its other half."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, replace

import torch

import icp

from .. import saves, strips
from ..edits import Edit, why_not
from ..menus import Menu, draws, option
from ..photos import starts
from ..photos.pictures import data_uri, scaled, thumbnail
from ..photos.uploads import reading
from ..registry import ModelRegistry
from ..ui import editor, mixing, sliders, widgets
from ..ui.markup import join
from ..ui.panel import Call, Handlers, Reply, mount, mount_empty

LEAD = "A model turns a picture into a list of numbers. Drag a slider to change them."
MARKING = 2400  # pixels of the longer side of a photo in which a face is marked
SCRIPTS = ["gallery.js", "sliders.js", "stage.js", "pictures.js", "mixing.js", "marking.js", "explore.js"]


def preparing(registry: ModelRegistry) -> AbstractContextManager[None]:
    """Meanwhile, get the edits of the model that the tab opens on ready."""
    choices = Menu(registry, draws).choices()
    return strips.preparing(choices[0][0].model) if choices else nullcontext()


def build(registry: ModelRegistry) -> Handlers:
    menu = Menu(registry, draws)
    if not menu.choices():
        return mount_empty("draws images", "icp train celeba")

    def model_of(call: Call) -> icp.Model:
        return registry.saved(call.fields.get("save")).model

    def open_model(call: Call) -> Reply:
        (entry,) = menu.choose(call.fields.get("model"))
        model = registry.saved(entry.save).model
        slots = {
            "about": join(widgets.about([entry]), " ", widgets.terms(entry)),
            "views": editor.views(model),
            "wishes": editor.wishes(model),
            "sliders": join(sliders.attributes(model), sliders.parts(model)),
        }
        return {
            "slots": slots,
            "option": option((entry,)),
            "examples": list(map(asdict, starts.offered(model))),
            "findsFaces": model.preprocessing.faces,
            "unsuited": widgets.unsuited(entry),
            "view": editor.first_view(model),
        }

    def draw(call: Call) -> Reply:
        edit = Edit.of(model_of(call), call.fields)
        (shown,) = edit.shown([edit.moves])
        declined = {starts.attribute_key(name): why_not(name, reason) for name, reason in shown.declined.items()}
        return {"picture": data_uri(shown.picture, "jpeg" if edit.closeup else "png", quality=92), "declined": declined}

    def strip(call: Call) -> Reply:
        return strips.answer(model_of(call), call.fields)

    def ends(call: Call) -> Reply:
        return {"pictures": sliders.ends(model_of(call), tuple(call.fields["indices"][:16]))}

    def sample(call: Call) -> Reply:
        model = model_of(call)
        wishes = {name: sign for name, sign in call.fields["wishes"].items() if name in model.attributes}
        (start,) = starts.of_codes(model, model.sample(1, call.fields["seed"], wishes))
        return asdict(starts.Picture(start.thumbnail, [start]))

    def encode(call: Call) -> Reply:
        return asdict(starts.of_photo(model_of(call), call.upload or b""))

    def decode(call: Call) -> Reply:
        model = model_of(call)
        (start,) = starts.of_codes(model, starts.unpacked(model, call.fields["code"])[None])
        return asdict(starts.Picture(start.thumbnail, [start]))

    def preview(call: Call) -> Reply:
        """The upright photo, in a format that any browser shows."""
        with reading(model_of(call), call.upload or b"") as photo:
            picture = scaled(photo.picture, min(1, MARKING / max(photo.picture.size)))
            return {"picture": data_uri(picture, "jpeg", quality=80), "size": photo.picture.size}

    def mark(call: Call) -> Reply:
        return asdict(starts.of_marked(model_of(call), call.upload or b"", call.fields["eyes"]))

    def mix(call: Call) -> Reply:
        """The crossings of two pictures as they are edited, and the thumbnail of each that is."""
        model = model_of(call)
        edits = [replace(Edit.of(model, fields), part=None) for fields in call.fields["pictures"][:2]]
        card, codes = mixing.crossings(model, torch.stack([edit.edited_code() for edit in edits]))
        return {
            "slots": {"crossings": card},
            "crossings": [{"code": each.code, "thumbnail": each.thumbnail} for each in starts.of_codes(model, codes)],
            "edited": [thumbnail(edit.picture()) if edit.moves else None for edit in edits],
        }

    def detail(call: Call) -> Reply:
        model = model_of(call)
        return {"slots": {"detail": mixing.detail(model, starts.unpacked(model, call.fields["code"]))}}

    def save(call: Call) -> Reply:
        return saves.save(model_of(call), call.fields, call.upload)

    handlers = open_model, draw, strip, ends, sample, encode, decode, preview, mark, mix, detail, save
    return mount("explore", LEAD, editor.page(), SCRIPTS, *handlers, menu=menu)

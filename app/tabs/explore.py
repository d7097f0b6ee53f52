"""The Explore tab: move a code's dimensions and watch the image. ui/static/explore.js is its other half."""

from dataclasses import asdict

import torch
from PIL import Image

import icp

from .. import saves
from ..edits import Edit
from ..menus import Menu, draws, option
from ..photos import starts
from ..photos.pictures import data_uri
from ..registry import ModelRegistry
from ..ui import editor, mixing, sliders, widgets
from ..ui.markup import join
from ..ui.panel import Call, Handlers, Reply, mount, mount_empty

LEAD = "A model turns a picture into a list of numbers. Drag a slider to change them."
STRIP = 25  # pictures along a slider, for a drag to blend
COSTLY_STRIP = 9  # where each is put on a photo, or has its detail drawn anew
LEARNED_STRIP = 5  # for a prior's attribute, which takes long to find, and then only grows along its slider
SCRIPTS = ["gallery.js", "sliders.js", "stage.js", "explore.js"]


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
        count = max(5, min(STRIP, STRIP * 128**2 // model.preprocessing.size**2))
        return {
            "slots": slots,
            "option": option((entry,)),
            "examples": list(map(asdict, starts.offered(model))),
            "findsFaces": model.preprocessing.faces,
            "unsuited": widgets.unsuited(entry),
            "view": editor.first_view(model),
            "strip": {"usual": count, "costly": min(count, COSTLY_STRIP), "learned": LEARNED_STRIP},
            "refits": bool(model.prior),
        }

    def draw(call: Call) -> Reply:
        edit = Edit.of(model_of(call), call.fields)
        return {"picture": data_uri(edit.picture(), "jpeg" if edit.closeup else "png", quality=92)}

    def strip(call: Call) -> Reply:
        """The pictures for several amounts of one slider, one below the other."""
        edit, key = Edit.of(model_of(call), call.fields), call.fields["slider"]
        pictures = edit.pictures([{**edit.moves, key: amount} for amount in call.fields["amounts"][: STRIP + 2]])
        side = pictures[0].width
        found = Image.new(pictures[0].mode, (side, side * len(pictures)))
        for number, picture in enumerate(pictures):
            found.paste(picture, (0, number * side))
        return {"picture": data_uri(found, "jpeg", quality=88 if edit.closeup else 92)}

    def ends(call: Call) -> Reply:
        return {"pictures": sliders.ends(model_of(call), tuple(call.fields["indices"][:16]))}

    def sample(call: Call) -> Reply:
        model = model_of(call)
        wishes = {name: sign for name, sign in call.fields["wishes"].items() if name in model.attributes}
        (start,) = starts.of_codes(model, model.sample(1, call.fields["seed"], wishes))
        return asdict(starts.Picture(start.thumbnail, [start]))

    def encode(call: Call) -> Reply:
        return asdict(starts.of_photo(model_of(call), call.upload or b""))

    def mix(call: Call) -> Reply:
        model = model_of(call)
        codes = torch.stack([starts.unpacked(model, code) for code in call.fields["codes"][:2]])
        card, crossings = mixing.crossings(model, codes)
        return {"slots": {"crossings": card}, "starts": list(map(asdict, starts.of_codes(model, crossings)))}

    def detail(call: Call) -> Reply:
        model = model_of(call)
        return {"slots": {"detail": mixing.detail(model, starts.unpacked(model, call.fields["code"]))}}

    def save(call: Call) -> Reply:
        return saves.save(model_of(call), call.fields, call.upload)

    handlers = open_model, draw, strip, ends, sample, encode, mix, detail, save
    return mount("explore", LEAD, editor.page(), SCRIPTS, *handlers, menu=menu)

"""The Explore tab: move a code's dimensions and watch the image. ui/static/explore.js is its other half."""

import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

import icp

from ..menus import Menu, draws
from ..photos import downloads, examples
from ..photos.pictures import bytes_uri, data_uri, from_uri, to_picture
from ..photos.uploads import chosen_face, reading, see
from ..registry import ModelRegistry
from ..ui import editor, mixing, sliders, widgets
from ..ui.markup import join
from ..ui.panel import Call, Reply, mount, mount_empty

LEAD = (
    "A model turns an image into a short list of numbers, and can draw it again from them. "
    "Drag a slider to change the numbers, or upload a picture of your own."
)
STARTS = 12
STRIP = 25  # pictures along a slider, for a drag to blend
STEPS = 14  # pictures from one end of a GIF to the other
FOREIGN = "These sliders belong to another model. Reload the page."


def build(registry: ModelRegistry) -> None:
    menu = Menu(registry, draws)
    if not menu.choices():
        return mount_empty("draws images", "icp train celeba")

    def model_of(call: Call) -> icp.Model:
        if not (entry := registry.saved(call.fields.get("save"))):
            raise icp.UserError("The app no longer has this save of the model. Open the newer one, or reload the page.")
        return entry.model

    def open_model(call: Call) -> Reply:
        (entry,) = menu.choose(call.fields.get("model"))
        model = entry.model
        starts = examples.starts(model)[:STARTS]
        slots = {
            "about": widgets.about([entry]),
            "examples": widgets.thumbnails(starts),
            "others": widgets.thumbnails(starts),
            "decoders": editor.decoders(model),
            "attributes": sliders.attributes(model),
            "sliders": join(sliders.parts(model), widgets.terms(entry)),
        }
        reply = {"slots": slots, "state": menu.state((entry,)), "findsFaces": model.preprocessing.faces}
        return reply | {"starts": list(map(asdict, starts)), "attributes": [each.name for each in model.directions]}

    def draw(call: Call) -> Reply:
        return {"picture": data_uri(_edited(model_of(call), call)[0])}

    def strip(call: Call) -> Reply:
        """Pictures from one position to another, one below the other."""
        model = model_of(call)
        (start, low), (_, high) = _codes(model, call), _codes(model, Call(call.fields["to"]))
        shares = torch.linspace(0, 1, max(5, min(STRIP, STRIP * 128**2 // model.preprocessing.size**2)))
        images = _drawn(model, start, low.lerp(high, shares[:, None]) - start, call.fields["part"])
        return {"picture": data_uri(torch.cat(list(images), 1), "jpeg", quality=92)}

    def ends(call: Call) -> Reply:
        return {"pictures": sliders.ends(model_of(call), call.fields["indices"][:16])}

    def sample(call: Call) -> Reply:
        model = model_of(call)
        code = model.sample()
        return {"code": code[0].tolist(), "thumbnail": data_uri(model.decode(code)[0])}

    def encode(call: Call) -> Reply:
        model = model_of(call)
        sight = see(model, call.upload or b"", call.find_face, call.face)
        note = "" if sight.found is None else widgets.framing_note(sight)
        source = {"code": model.encode(sight.image)[0].tolist(), "thumbnail": data_uri(sight.image[0])}
        return source | {"note": note, "faces": widgets.face_choice(sight)}

    def mix(call: Call) -> Reply:
        model, sources = model_of(call), call.fields["sources"][:2]
        codes = torch.stack([_code(model, source["code"]) for source in sources])
        card, crossings = mixing.crossings(model, codes, [data_uri(from_uri(each["thumbnail"])) for each in sources])
        return {"slots": {"crossings": card, "detail": mixing.detail(model, codes[0])}, "crossings": crossings}

    def save(call: Call) -> Reply:
        return _download(model_of(call), call)

    scripts = ["sliders.js", "frames.js", "explore.js"]
    return mount(
        "explore", LEAD, editor.page(), scripts, open_model, draw, strip, ends, sample, encode, mix, save, menu=menu
    )


def _code(model: icp.Model, values: Any) -> Tensor:
    code = torch.tensor(values, dtype=torch.float32)
    if code.shape != (model.width,):
        raise icp.UserError(FOREIGN)
    return code


def _codes(model: icp.Model, call: Call) -> tuple[Tensor, Tensor]:
    """Where the visitor started; and the dimensions' sliders, plus each attribute's slider times its direction."""
    start, code = (_code(model, call.fields[name]) for name in ("base", "code"))
    amounts, kept = (torch.tensor(call.fields[name], dtype=torch.float32) for name in ("amounts", "kept"))
    if amounts.shape != (len(model.directions),):
        raise icp.UserError(FOREIGN)
    vectors = torch.tensor([direction.vector for direction in model.directions], dtype=torch.float32)
    code[model.detail] *= kept
    return start, code + amounts @ vectors.view(-1, model.width)


def _edited(model: icp.Model, call: Call, shares: Tensor | None = None) -> Tensor:
    """N×C×H×W: the picture with each of N shares of the visitor's edit, or with all of it."""
    start, code = _codes(model, call)
    change = code - start if shares is None else shares[:, None] * (code - start)
    return _drawn(model, start, change, call.fields["part"])


def _drawn(model: icp.Model, start: Tensor, change: Tensor, part: str) -> Tensor:
    return model.decode(start + change, part) if part else model.edit(start, change)


def _download(model: icp.Model, call: Call) -> Reply:
    (start, code), part = _codes(model, call), call.fields["part"] or None
    eased = (1 - torch.linspace(0, torch.pi, STEPS).cos()) / 2
    match call.fields["kind"]:
        case "picture":
            return downloads.still("edit", to_picture(_edited(model, call)[0]))
        case "pair":
            pair = [from_uri(call.fields["before"]), to_picture(_edited(model, call)[0])]
            return downloads.still("before-and-after", downloads.side_by_side(pair))
        case "photo":
            name = call.fields.get("photo")
            with reading(
                model, examples.photo(name).picture if name in examples.PHOTOS else call.upload or b""
            ) as photo:
                view = photo.view(chosen_face(model, photo, call.find_face, call.face))
                before, after = _edited(model, call, torch.tensor([0.0, 1.0]))
                return downloads.still("edited-photo", photo.put_back([(view, before, after)]))
        case "film":
            if torch.equal(start, code):
                raise icp.UserError("There is no edit to show yet. Move a slider first.")
            return downloads.there_and_back("edit", _edited(model, call, eased))
        case "morph":
            codes = code.lerp(_code(model, call.fields["other"]), eased[:, None])
            return downloads.there_and_back("morph", model.decode(codes, part))
        case kind:
            suffix = "gif" if kind == "sliders" else "png"
            with tempfile.TemporaryDirectory() as folder:
                icp.save_traversal(model, path := Path(folder) / f"traversal.{suffix}", code, part=part)
                return {"name": path.name, "content": bytes_uri(path.read_bytes(), suffix)}

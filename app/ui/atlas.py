"""A map of the codes: pictures laid out by the two directions in which their codes differ most."""

from functools import lru_cache

import torch
from PIL import ImageOps
from torch import Tensor

import icp

from ..photos import examples
from ..photos.pictures import data_uri, to_picture
from .markup import Html, tag
from .verdicts import answers

COUNT = 64
FEW = 24  # pictures, which have room to be larger
ZOOMS = (0.0, 0.15, 0.28)  # the share of a photo that is cut from each side


def card(model: icp.Model) -> Html:
    title = tag("h3", "A map of the codes")
    if model.trunk and not model.trunk.ready:
        note = f"The map needs {model.trunk.needs}. Open the Classify tab to download it, then choose this model again."
        return tag("section.card", title, tag("p.note", note))
    return tag("section.card.atlas", title, _map(model))


@lru_cache(examples.REMEMBERED)
def _map(model: icp.Model) -> list[Html]:
    images, codes, names, source = _pictures(model)
    points = [
        tag(
            "figure",
            tag("img", src=data_uri(to_picture(image), "jpeg"), alt=name),
            tag("figcaption", name),
            style=f"left:{x:.1%};top:{y:.1%}",
            tabindex=0,
        )
        for image, name, (x, y) in zip(images, names, places(model, codes).tolist(), strict=True)
    ]
    note = f"{source} Pictures with like codes lie close together. Point at one, or tap it, to see it."
    return [tag("p.note", note), tag("div.map" if len(points) > FEW else "div.map.few", tag("div", points))]


def places(model: icp.Model, codes: Tensor) -> Tensor:
    """N×2 in [0, 1]: the first two principal components. Each dimension counts by how much it moves the picture."""
    if model.draws:
        codes = codes * torch.tensor([each.effect / max(each.std, 1e-6) for each in model.dimensions])
    left = torch.linalg.svd(torch.nn.functional.pad(codes - codes.mean(0), (0, 1)), full_matrices=False).U[:, :2]
    return (left - left.amin(0)) / (left.amax(0) - left.amin(0)).clamp(min=1e-9)


def _pictures(model: icp.Model) -> tuple[Tensor, Tensor, list[str], str]:
    """N images, their codes, their names, and where they came from."""
    if held_out := examples.held_out(model):
        images = model.prepare([each.picture for each in held_out])
        return images, model.encode(images), [each.name for each in held_out], "These are real test images."
    if model.draws:
        own, count = len(model.examples), COUNT // 3 if model.prior else COUNT  # a prior's samples take longer
        codes = torch.cat([model.examples, model.sample(max(0, count - own), seed=0)])
        names = ["An example"] * own + ["From a random code"] * (len(codes) - own)
        return model.decode(codes), codes, names, "A model carries no training images, so it drew these itself."
    photos = [examples.photo(name).picture for name in examples.PHOTOS]
    images = model.prepare([ImageOps.crop(each, int(zoom * min(each.size))) for each in photos for zoom in ZOOMS])
    seen = model.trunk.features(images) if model.trunk else images
    names = answers(model, seen) if model.classifies else []
    source = "A model carries no training images, so these are the app's photos, each at three zooms."
    return images, model.encode(seen), names or [name for name in examples.PHOTOS for _ in ZOOMS], source

"""Two pictures and their crossings, which take the first part from one and the rest from the other."""

import torch
from torch import Tensor

import icp

from ..photos.pictures import data_uri
from . import roles, widgets
from .markup import Html, join, tag

NAMES = "AB"
CONTRAST = 2


def crossed(model: icp.Model, firsts: Tensor, rests: Tensor) -> Tensor:
    """The codes `rests`, with the first part of `firsts`."""
    width = model.parts[0].width
    return torch.cat([firsts[:, :width], rests[:, width:]], 1)


def crossings(model: icp.Model, codes: Tensor) -> tuple[Html, Tensor]:
    """Of 2×D codes: the card, whose pictures the page fills in, and the codes of the crossings."""
    one, other = (_figure(name, f"Picture {name}", tag("b", name)) for name in NAMES)
    if len(model.parts) == 1:
        note = f"{model.title} has only one part, so there is nothing to cross. A morph still leads from A to B."
        return join(tag("div.crossings", one, other), tag("p.note", note)), codes[:0]
    mixed = crossed(model, codes, codes.flip(0))
    figures = [_crossing(model, number) for number in (0, 1)]
    gifts = _gifts(model, codes, model.decode(torch.cat([mixed, codes])))
    return join(tag("div.crossings", one, figures, other), gifts), mixed


def detail_picture(model: icp.Model, codes: Tensor) -> Tensor:
    """N×C×H×W: what the detail adds to each picture, around a middle grey."""
    plain = codes.clone()
    plain[:, model.detail] = 0
    return (0.5 + CONTRAST * (model.decode(codes) - model.decode(plain))).clamp(0, 1)


def detail(model: icp.Model, code: Tensor) -> Html:
    if not code[model.detail].any():
        return tag("p.note", "This start has none. Upload a picture to see its detail.")
    picture = tag("img", src=data_uri(detail_picture(model, code[None])[0]), alt="What the detail holds")
    return tag("figure", picture, tag("figcaption", "What it holds"))


def _crossing(model: icp.Model, number: int) -> Html:
    first, *rest = (part.name for part in model.parts)
    own, other = NAMES[number], NAMES[1 - number]
    parts = [[widgets.part_name(model, name), "\u00a0"] for name in rest]
    caption = join(widgets.part_name(model, first), f"\u00a0of\u00a0{own}, ", parts, f"of\u00a0{other}")
    return _figure(number, f"{first} of {own} with {roles.listed(rest)} of {other}", caption)


def _figure(key: object, name: str, caption: Html) -> Html:
    button = tag("button", tag("img", alt=name), data_mixed=key, title="Edit this one")
    return tag("figure", button, tag("figcaption", caption))


def _gifts(model: icp.Model, codes: Tensor, images: Tensor) -> Html:
    """What each part gave. `images` are those of both crossings, and then of both `codes`."""
    first, second, one, other = images.flatten(1)
    if (apart := float((other - one).square().sum())) < 1e-6:
        return tag("p.note", "Both pictures are the same. Choose another second picture.")
    share = min(1, max(0, float((first - second) @ (one - other)) / apart / 2 + 0.5))
    gave = [[widgets.part_name(model, part.name), f" gave {roles.holds(model, part.name)}. "] for part in model.parts]
    lacking = [name for name, code in zip(NAMES, codes, strict=True) if not code[model.detail].any()]
    empty = f" {roles.listed(lacking)} came without detail." if lacking and model.detail.start < model.width else None
    weight = f"{model.parts[0].name} accounts for {share:.0%} of how A and B differ, pixel by pixel."
    return tag("p.gifts", gave, weight, empty)

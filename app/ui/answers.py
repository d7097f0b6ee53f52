"""The three plain answers that open Inspect: what each part holds, and how independent the parts are."""

import math

import torch
from torch import Tensor

import icp

from ..photos import examples
from ..photos.pictures import data_uri
from . import mixing, roles, widgets
from .figures import scores
from .markup import Html, join, tag

SHOWN = 3  # pictures in a row
UNSCORED = "The run is unfinished, so there are no figures for this yet."
LEVELS = {  # the most that is predicted, and the words for it
    0.1: "They are nearly independent",
    0.35: "They are mostly independent",
    0.7: "They overlap",
    math.inf: "They mostly repeat each other",
}


def cards(model: icp.Model) -> Html:
    images = torch.cat([examples.sight(model, each).image for each in examples.real(model)[:SHOWN]])
    if model.draws and not _suited(model):
        images = model.decode(model.examples[:SHOWN])
    found = [_holding(model, part.name, images) for part in model.parts]
    return tag("div.answers", found, _independence(model, images))


def _suited(model: icp.Model) -> bool:
    """Whether the app's real pictures show more of the model than its own examples, which lack any detail."""
    return bool(model.preprocessing.faces or examples.held_out(model) or model.detail.start < model.width)


def _holding(model: icp.Model, part: str, images: Tensor) -> Html:
    own = model.metrics.get("parts", {}).get(part, {})
    answer, evidence, picture = _drawn(model, part, images) if model.draws else _told(model, part)
    if "kl" in own:
        evidence += f" Its bottleneck lets through at most {own['kl'] / math.log(2):,.0f} bits of a picture."
    return tag(
        f"section.card.answer.{widgets.colour(model, part)}",
        tag("h3", "What ", tag("b", part), " holds"),
        tag("p.plain", answer[0].upper() + answer[1:], "."),
        tag("p.note", evidence if own else UNSCORED),
        picture,
    )


def _drawn(model: icp.Model, part: str, images: Tensor) -> tuple[str, str, Html]:
    codes, evidence = model.encode(images), ""
    if roles.is_detail(model, part):
        drawn, caption = mixing.detail_picture(model, codes), f"what {part} adds to the sketch"
    else:
        drawn, caption = model.decode(codes, part), f"what {part} alone draws"
    if model.metrics:
        whole, first, own = (_error(model, name) for name in (None, model.parts[0].name, part))
        evidence = f"Its error on the test set is {own:.4f}, where 0 is a perfect copy."
        if roles.adds_to_first(model, part):
            evidence = f"With it, the error on the test set goes from {first:.4f} to {whole:.4f}."
        elif len(model.parts) > 1:
            evidence = f"Alone, its error on the test set is {own:.4f}, against {whole:.4f} for the whole code."
    sheet = _sheet(torch.cat([images, drawn]), len(images), f"Pictures, above {caption}")
    return roles.holds(model, part), evidence, sheet


def _error(model: icp.Model, part: str | None) -> float:
    return (model.metrics["parts"][part] if part else model.metrics)["mse"]


def _told(model: icp.Model, part: str) -> tuple[str, str, Html | None]:
    if "views_matched" in model.metrics:
        return _probed(model, part)
    if "accuracy" not in model.metrics:
        return "what it has learned so far", "", None
    own, whole, chance = model.metrics["parts"][part]["accuracy"], model.metrics["accuracy"], 1 / len(model.labels)
    gained = (own - chance) / max(whole - chance, 1e-9)
    answer = "nearly all" if gained > 0.9 else "much" if gained > 0.5 else "little"
    shares = {f"{part} alone": own, "the whole code": whole, "guessing": chance}
    return (
        f"{answer} that the model knows of the class",
        "The share of test images named rightly.",
        widgets.bars(shares),
    )


def _probed(model: icp.Model, part: str) -> tuple[str, str, Html]:
    """A model that saw no labels is judged by a probe, if its data had classes."""
    key = "linear_probe" if "linear_probe" in model.metrics else "views_matched"
    columns = {f"{part} alone": part, "the whole code": None} if len(model.parts) > 1 else {"the code": None}
    bars = widgets.bars({name: icp.FIGURES[key].read(scores(model, whose)) or 0 for name, whose in columns.items()})
    return "what stays the same when a picture is cropped and recoloured", icp.FIGURES[key].meaning, bars


def _independence(model: icp.Model, images: Tensor) -> Html:
    title = tag("h3", "How independent they are")
    if len(model.parts) == 1:
        return tag("section.card.answer", title, tag("p.plain", f"{model.title} has only one part."))
    names = [part.name for part in model.parts]
    shares = {
        f"{name} from {roles.listed([other for other in names if other != name])}": own["dependence"]
        for name, own in model.metrics.get("parts", {}).items()
        if "dependence" in own
    }
    answer, evidence = "Not measured", "The test split was too small for that." if model.metrics else UNSCORED
    if shares:
        answer = next(words for limit, words in LEVELS.items() if max(shares.values()) < limit)
        evidence = (
            "The share of one part that a fresh probe predicts from the rest. 0% is independent, and 100% a copy."
        )
    picture = None
    if model.draws:
        codes, count = model.encode(images), len(images)
        mixed = mixing.crossed(model, codes[:2].repeat_interleave(count, 0), codes.repeat(len(codes[:2]), 1))
        caption = f"Each row keeps one picture's {names[0]}, and each column one's {roles.listed(names[1:])}"
        picture = _sheet(model.decode(mixed), count, caption)
    bars = widgets.bars(shares) if shares else None
    return tag("section.card.answer", title, tag("p.plain", answer, "."), tag("p.note", evidence), bars, picture)


def _sheet(images: Tensor, columns: int, caption: str) -> Html:
    cells = [tag("img", src=data_uri(image), alt="") for image in images]
    grid = tag("div.sheet", cells, style=f"--columns:{columns}", role="img", aria_label=caption)
    return join(tag("figure", grid, tag("figcaption", caption, ".")))

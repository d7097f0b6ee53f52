"""The three plain answers that open Inspect: what each part holds, and how independent the parts are."""

import math
from collections.abc import Mapping

import torch
from torch import Tensor

import icp

from ..menus import is_finished
from ..photos import examples
from ..photos.pictures import data_uri
from . import mixing, roles, widgets
from .figures import scores
from .markup import Html, join, tag

SHOWN = 3  # pictures in a row
FEW = 200  # test images; with fewer, an answer is only a guess
MOSTLY = 0.35
LEVELS = {  # the most that is predicted, and the words for it
    0.1: "they are nearly independent",
    MOSTLY: "they are mostly independent",
    0.7: "they overlap",
    math.inf: "they mostly repeat each other",
}


def cards(model: icp.Model) -> Html:
    images = torch.cat([examples.sight(model, each).image for each in examples.real(model)[:SHOWN]])
    source = "Test images" if examples.held_out(model) else "Photos"
    if model.draws and not _suited(model):
        images, source = model.decode(model.examples[:SHOWN]), "The model's own drawings"
    found = [_holding(model, part.name, images, source) for part in model.parts]
    return tag("div.answers", found, _independence(model, images, source))


def _plain(model: icp.Model, answer: str) -> Html:
    if model.metrics and (count := model.metrics.get("images", 0)) < FEW:
        return tag("p.plain", f"Perhaps {answer}. ", tag("small", f"Only {count} test images say so."))
    return tag("p.plain", answer if answer.split()[0] in [each.name for each in model.parts] else _capital(answer), ".")


def _unscored(model: icp.Model) -> str:
    if is_finished(model):
        return "It has no figures, since no picture was held out to test it."
    return "The run is unfinished, so there are no figures for this yet."


def _capital(words: str) -> str:
    return words[0].upper() + words[1:]


def _suited(model: icp.Model) -> bool:
    """Whether the app's real pictures are of the model's kind, or show more of it than its examples do."""
    lacking = model.detail.start < model.width and not model.examples[:, model.detail].any()
    return bool(model.preprocessing.faces or examples.held_out(model) or lacking)


def _holding(model: icp.Model, part: str, images: Tensor, source: str) -> Html:
    own = model.metrics.get("parts", {}).get(part, {})
    answer, evidence, picture = _drawn(model, part, images, source) if model.draws else _told(model, part)
    if "kl" in own:
        evidence += f" Its bottleneck lets through at most {own['kl'] / math.log(2):,.0f} bits of a picture."
    return tag(
        f"section.card.answer.{widgets.colour(model, part)}",
        tag("h3", "What ", tag("b", part), " holds"),
        _plain(model, answer),
        tag("p.note", evidence if own else _unscored(model)),
        picture,
    )


def _drawn(model: icp.Model, part: str, images: Tensor, source: str) -> tuple[str, str, Html]:
    codes, evidence = model.encode(images), ""
    if roles.is_detail(model, part):
        drawn, caption = mixing.detail_picture(model, codes), f"what {part} adds to the sketch"
    else:
        drawn, caption = model.decode(codes, part), f"what {part} alone draws"
    if model.metrics:
        whole, first, own = (_error(model, name) for name in (None, model.parts[0].name, part))
        scale = f"For scale, the model's examples differ from their mean picture by {roles.variance(model):.4f}."
        evidence = f"Its error on the test set is {own:.4f}. {scale}"
        if roles.adds_to_first(model, part):
            evidence = f"With it, the error on the test set goes from {first:.4f} to {whole:.4f}."
        elif len(model.parts) > 1:
            evidence = f"Alone, its error on the test set is {own:.4f}, against {whole:.4f} for the whole code. {scale}"
    sheet = _sheet(torch.cat([images, drawn]), len(images), f"{source}, above {caption}")
    return roles.holds(model, part), evidence, sheet


def _error(model: icp.Model, part: str | None) -> float:
    return (model.metrics["parts"][part] if part else model.metrics)["mse"]


def _told(model: icp.Model, part: str) -> tuple[str, str, Html | None]:
    if "views_matched" in model.metrics:
        return _probed(model, part)
    if "accuracy" not in model.metrics:
        return "what it has learned" + " so far" * (not is_finished(model)), "", None
    own, whole, chance = model.metrics["parts"][part]["accuracy"], model.metrics["accuracy"], 1 / len(model.labels)
    gained = (own - chance) / max(whole - chance, 1e-9)
    amount = "nearly all" if gained > 0.9 else "much of what" if gained > 0.5 else "little of what"
    answer = f"{amount}{' that' * (gained > 0.9)} the model knows of the class"
    if own - chance < roles.NOTHING * (1 - chance):
        answer = "next to nothing of the class"
    shares = {f"{part} alone": own, "the whole code": whole, "guessing": chance}
    return answer, "The share of test images named rightly.", widgets.bars(shares)


def _probed(model: icp.Model, part: str) -> tuple[str, str, Html]:
    """A model that saw no labels is judged by a probe, if its data had classes."""
    key = "linear_probe" if "linear_probe" in model.metrics else "views_matched"
    columns = {f"{part} alone": part, "the whole code": None} if len(model.parts) > 1 else {"the code": None}
    bars = widgets.bars({name: icp.FIGURES[key].read(scores(model, whose)) or 0 for name, whose in columns.items()})
    matched = scores(model, part).get("views_matched", model.metrics["views_matched"])
    assert isinstance(matched, float)
    how = "usually" if matched > 0.7 else "sometimes" if matched > 0.2 else "seldom"
    answer = f"what {how} finds a picture again once it is cropped and recoloured"
    return answer, f"It does so for {matched:.0%} of the views. The bars: {icp.FIGURES[key].meaning.lower()}", bars


def _independence(model: icp.Model, images: Tensor, source: str) -> Html:
    title = tag("h3", "How independent they are")
    if len(model.parts) == 1:
        return tag("section.card.answer", title, tag("p.plain", f"{model.title} has only one part."))
    names = [part.name for part in model.parts]
    predicted = {name: own["dependence"] for name, own in model.metrics.get("parts", {}).items() if "dependence" in own}
    shares = {
        f"{name} from {roles.listed([other for other in names if other != name])}": share
        for name, share in predicted.items()
    }
    answer, evidence = (
        tag("p.plain", "Not measured."),
        "The test split was too small for that." if model.metrics else _unscored(model),
    )
    if shares:
        answer = _plain(model, overlap(predicted))
        evidence = (
            "The share of one part that a fresh probe predicts from the rest. 0% is independent, and 100% a copy."
        )
    picture = None
    if model.draws:
        codes, count = model.encode(images), len(images)
        mixed = mixing.crossed(model, codes[:2].repeat_interleave(count, 0), codes.repeat(len(codes[:2]), 1))
        caption = (
            f"{source}, mixed. Each row keeps one picture's {names[0]}, and each column one's {roles.listed(names[1:])}"
        )
        picture = _sheet(model.decode(mixed), count, caption)
    bars = widgets.bars(shares) if shares else None
    return tag("section.card.answer", title, answer, tag("p.note", evidence), bars, picture)


def overlap(predicted: Mapping[str, float]) -> str:
    """`predicted` has the share of each part that the others predict. It need not go both ways."""
    most, least = max(predicted, key=predicted.__getitem__), min(predicted, key=predicted.__getitem__)
    if predicted[most] >= 0.7 > predicted[least]:
        others = roles.listed([name for name in predicted if name != most])
        return f"{most} mostly repeats {others}, but {least} holds more of its own"
    if predicted[most] >= MOSTLY > predicted[least]:
        return f"{most} is partly predictable, but {least} is mostly its own"
    return next(words for limit, words in LEVELS.items() if predicted[most] < limit)


def _sheet(images: Tensor, columns: int, caption: str) -> Html:
    cells = [tag("img", src=data_uri(image), alt="") for image in images]
    grid = tag("div.sheet", cells, style=f"--columns:{columns}", role="img", aria_label=caption)
    return join(tag("figure", grid, tag("figcaption", caption, ".")))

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
NEARLY_INDEPENDENT = 0.1  # the share of a part that the others predict, as are the next two
MOSTLY_INDEPENDENT = 0.35
MOSTLY_REPEATED = 0.85
LOPSIDED = 0.25  # a smaller gap between two such shares is not worth a word


def cards(model: icp.Model) -> Html:
    images = torch.cat([examples.sight(model, each).image for each in examples.real(model)[:SHOWN]])
    source = "Test images" if examples.held_out(model) else "Photos"
    if model.draws and not _suited(model):
        images, source = model.decode(model.examples[:SHOWN]), "The model's own drawings"
    found = [_holding(model, part.name, images, source) for part in model.parts]
    return tag("div.answers", found, _independence(model, images, source))


def _plain(model: icp.Model, answer: str) -> Html:
    count = model.metrics.get("images", 0)
    if model.metrics and count < FEW:
        return tag("p.plain", f"Perhaps {answer}. ", tag("small", f"Only {count} test images say so."))
    if answer.split()[0] not in [part.name for part in model.parts]:
        answer = _capital(answer)
    return tag("p.plain", answer, ".")


def _cautions(model: icp.Model, about: str) -> list[str]:
    """The model's own cautions that have this word."""
    return [each for each in model.metrics.get("cautions", []) if about in each]


def _unscored(model: icp.Model) -> str:
    if is_finished(model):
        return "It has no metrics, since no picture was held out to test it."
    return "The run is unfinished, so there are no metrics for this yet."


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
        [tag("p.note.caution", each) for each in _cautions(model, "collapse") if each.startswith(f"{part} ")],
        picture,
    )


def _drawn(model: icp.Model, part: str, images: Tensor, source: str) -> tuple[str, str, Html]:
    codes = model.encode(images)
    if roles.is_detail(model, part):
        drawn = mixing.detail_picture(model, codes)
        caption = f"what {part} adds to the sketch"
    else:
        drawn = model.decode(codes, part)
        caption = f"what {part} alone draws"
    sheet = _sheet(torch.cat([images, drawn]), len(images), f"{source}, above {caption}")
    return roles.holds(model, part), _errors(model, part) if model.metrics else "", sheet


def _errors(model: icp.Model, part: str) -> str:
    whole = model.metrics["mse"]
    if roles.adds_to_first(model, part):
        first = model.metrics["parts"][model.parts[0].name]["mse"]
        return f"With it, the error on the test set goes from {first:.4f} to {whole:.4f}."
    sentence = f"Its error on the test set is {whole:.4f}."
    if len(model.parts) > 1:
        own = model.metrics["parts"][part]["mse"]
        sentence = f"Alone, its error on the test set is {own:.4f}, against {whole:.4f} for the whole code."
    if "mean_picture_mse" in model.metrics:
        sentence += f" Always drawing the mean picture gives {model.metrics['mean_picture_mse']:.4f}."
    return sentence


def _told(model: icp.Model, part: str) -> tuple[str, str, Html | None]:
    if "views_matched" in model.metrics:
        return _probed(model, part)
    if "accuracy" in model.metrics:
        return _classified(model, part)
    if is_finished(model):
        return "what it has learned", "", None
    return "what it has learned so far", "", None


def _classified(model: icp.Model, part: str) -> tuple[str, str, Html | None]:
    """A part is judged by what it gains over always naming the commonest class, and by mean recall if that matters."""
    whole = icp.metrics.headline(model.metrics)
    own = icp.metrics.headline(model.metrics["parts"][part], whole=model.metrics)
    if whole is None or own is None:
        return "what it has learned", "The classes are uneven, and its mean recall was not stored.", None
    gain = own.value - own.guessing
    if gain < roles.NOTHING * (1 - own.guessing):
        answer = "next to nothing of the class"
    elif gain > 0.9 * (whole.value - whole.guessing):
        answer = "nearly all that the model knows of the class"
    elif gain > 0.5 * (whole.value - whole.guessing):
        answer = "much of what the model knows of the class"
    else:
        answer = "little of what the model knows of the class"
    evidence = "Accuracy: the share of test images named rightly."
    if whole.name == "mean recall":
        evidence = "Mean recall: the share of a class's test images named rightly, averaged over the classes."
    shares = {f"{part} alone": own.value, "the whole code": whole.value, "always the commonest class": whole.guessing}
    return answer, evidence, widgets.bars(shares)


def _probed(model: icp.Model, part: str) -> tuple[str, str, Html]:
    """A model that saw no labels is judged by a probe, if its data had classes."""
    key = "linear_probe" if "linear_probe" in model.metrics else "views_matched"
    columns = {f"{part} alone": part, "the whole code": None} if len(model.parts) > 1 else {"the code": None}
    bars = widgets.bars({name: icp.FIGURES[key].read(scores(model, whose)) or 0 for name, whose in columns.items()})
    matched = scores(model, part).get("views_matched", model.metrics["views_matched"])
    assert isinstance(matched, float)
    how_much = "much" if matched > 0.7 else "something" if matched > 0.2 else "little"
    evidence = f"It finds the right picture for {matched:.0%} of the cropped, recoloured views."
    if key == "linear_probe":
        evidence += f" The bars: {icp.FIGURES[key].meaning.lower()}"
    return f"{how_much} that survives cropping and recolouring", evidence, bars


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
    doubts = _cautions(model, "dependence") + _cautions(model, "collapse")
    evidence = "The share of one part that a fresh probe predicts from the rest. 0% is independent, and 100% a copy."
    if not shares:
        answer = tag("p.plain", "Not measured.")
        evidence = "The test split was too small for that." if model.metrics else _unscored(model)
    elif doubts and min(predicted.values()) < MOSTLY_INDEPENDENT:
        # A weak probe reads too low, and a collapsed part has nothing to predict. Only an overlap can then be believed.
        answer = tag("p.plain", "These metrics cannot tell.")
    else:
        answer = _plain(model, overlap(predicted))
    picture = None
    if model.draws:
        codes, count = model.encode(images), len(images)
        mixed = mixing.crossed(model, codes[:2].repeat_interleave(count, 0), codes.repeat(len(codes[:2]), 1))
        caption = (
            f"{source}, mixed. Each row keeps one picture's {names[0]}, and each column one's {roles.listed(names[1:])}"
        )
        picture = _sheet(model.decode(mixed), count, caption)
    bars = widgets.bars(shares) if shares else None
    cautions = [tag("p.note.caution", each) for each in doubts]
    return tag("section.card.answer.independence", title, answer, tag("p.note", evidence), cautions, bars, picture)


def overlap(predicted: Mapping[str, float]) -> str:
    """`predicted` has the share of each part that the others predict. It need not go both ways."""
    most = max(predicted, key=predicted.__getitem__)
    least = min(predicted, key=predicted.__getitem__)
    high = predicted[most]
    low = predicted[least]
    if high - low >= LOPSIDED:
        rest = {part: roles.listed([name for name in predicted if name != part]) for part in predicted}
        return f"{high:.0%} of {most} follows from {rest[most]}, but only {low:.0%} of {least} from {rest[least]}"
    if high < NEARLY_INDEPENDENT:
        return "they are nearly independent"
    if high < MOSTLY_INDEPENDENT:
        return "they are mostly independent"
    if low >= MOSTLY_REPEATED:
        return "they nearly repeat each other"
    return f"they overlap, by about {sum(predicted.values()) / len(predicted):.0%}"


def _sheet(images: Tensor, columns: int, caption: str) -> Html:
    cells = [tag("img", src=data_uri(image), alt="") for image in images]
    grid = tag("div.sheet", cells, style=f"--columns:{columns}", role="img", aria_label=caption)
    return join(tag("figure", grid, tag("figcaption", caption, ".")))

"""What classifiers take a picture for, as data and as cards."""

from collections.abc import Sequence
from dataclasses import dataclass

from PIL import Image
from torch import Tensor

import icp

from ..photos.pictures import data_uri
from ..photos.uploads import Sight
from . import widgets
from .figures import lone_parts
from .markup import Html, join, tag

TOP = 5
NONE = "None of these"
MAPS = "Each picture stays bright where the evidence for the first class lies."


@dataclass(frozen=True)
class Verdict:
    """The answer of the whole model, and that of each part alone."""

    model: icp.Model
    whole: icp.Answer
    alone: dict[str, icp.Answer]

    def as_json(self) -> dict[str, object]:
        """For the HTTP API. `probabilities` and `parts` have the classes alone, whatever the `answer` is."""
        return {
            "title": self.model.title,
            "answer": self.whole.label,
            "group": self.whole.group and self.whole.group._asdict(),
            "probabilities": self.whole.spread,
            "parts": {part: answer.spread for part, answer in self.alone.items()},
            "familiar": self.whole.familiar,
            "none": self.whole.none,
        }


def verdicts(models: Sequence[icp.Model], image: Tensor) -> list[Verdict]:
    """Of one 1×C×H×W picture. A trunk that several models share looks at it once."""
    seen = {trunk: trunk.features(image) if trunk else image for trunk in {model.trunk for model in models}}
    found = []
    for model in models:
        parts = {part: model.answer(seen[model.trunk], part)[0] for part in lone_parts(model)}
        found.append(Verdict(model, model.answer(seen[model.trunk])[0], parts))
    return found


def answer_cards(models: Sequence[icp.Model], sight: Sight) -> tuple[list[Html], list[Html]]:
    """A card for each model, and one for each part of the first. Each has its answer and its evidence."""
    found = verdicts(models, sight.image)
    questions: list[tuple[icp.Model, str | None]] = [(model, None) for model in models]
    questions += [(models[0], part) for part in found[0].alone]
    answers = [each.whole for each in found] + list(found[0].alone.values())
    maps = icp.saliency_maps(questions, sight.image)
    scale = max(sight.preview.size) / max(sight.size)
    corners = [corner * scale for corner in sight.corners]
    cards = [
        _card(model, part, answer, icp.overlay(sight.preview, evidence[0], corners))
        for (model, part), answer, evidence in zip(questions, answers, maps, strict=True)
    ]
    return cards[: len(models)], cards[len(models) :]


def seen_picture(image: Tensor) -> Html:
    size = image.shape[-1]
    picture = tag("img.picture.pixels", src=data_uri(image[0]), alt="What the model saw")
    return tag("figure", picture, tag("figcaption", f"All it sees: {size}×{size}."))


def _card(model: icp.Model, part: str | None, answer: icp.Answer, evidence: Image.Image) -> Html:
    selector = "section.card.answered"
    if part:
        selector += f".{widgets.colour(model, part)}"
    if answer.familiar is False:
        selector += ".stranger"
    whose = f"{part} alone" if part else model.title
    size = {"width": evidence.width, "height": evidence.height}  # so that the card has its height before it is decoded
    picture = tag("img.evidence", src=data_uri(evidence, "jpeg"), alt=f"Where {whose} finds its evidence", **size)
    return tag(selector, tag("h3", tag("b", whose), " ", _score(model, part)), _ranking(answer), picture)


def _score(model: icp.Model, part: str | None) -> Html | None:
    """Its accuracy or, if the classes are uneven, its mean recall."""
    scores = model.metrics.get("parts", {}).get(part, {}) if part else model.metrics
    if not (found := icp.metrics.headline(scores, model.metrics)):
        return None
    words = f"{found.value:.1%} test {found.name}"
    if found.name != "accuracy" or found.value < found.guessing + 0.1:
        words += f", and guessing gets {found.guessing:.0%}"
    return tag("small", words)


def _ranking(answer: icp.Answer) -> Html:
    """The classes share what the chance of none leaves. None leads if it is the answer, and otherwise comes last."""
    shares = widgets.bars(dict(list(answer.shares.items())[:TOP]))
    doubt = None if answer.none is None else widgets.bars({NONE: answer.none})
    if answer.familiar is False:
        return join(tag("div.none", doubt or NONE), shares)
    group = None
    if answer.group:
        group = tag("p.wider", tag("b", answer.group.name.capitalize()), f" ({answer.group.probability:.0%}), perhaps:")
    return join(group, shares, tag("div.doubt", doubt) if doubt else None)

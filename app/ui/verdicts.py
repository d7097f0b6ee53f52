"""What classifiers take a picture for, as data and as cards."""

from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor

import icp

from ..photos.pictures import data_uri
from . import widgets
from .figures import figure, lone_parts, scores
from .markup import Html, join, tag

TOP = 5
NONE = "None of these"


@dataclass(frozen=True)
class Verdict:
    """Each ranking has every class's probability, likeliest first.

    `none` is the chance of no class, which the rankings spread evenly. It and `familiar` are None if it cannot tell.
    """

    model: icp.Model
    ranking: dict[str, float]
    parts: dict[str, dict[str, float]]
    familiar: bool | None
    none: float | None


def verdicts(models: Sequence[icp.Model], image: Tensor) -> list[Verdict]:
    """Of one 1×C×H×W picture. A trunk that several models share looks at it once."""
    seen = {trunk: trunk.features(image) if trunk else image for trunk in {model.trunk for model in models}}
    return [_verdict(model, seen[model.trunk]) for model in models]


def _verdict(model: icp.Model, seen: Tensor) -> Verdict:
    def ranking(part: str | None) -> dict[str, float]:
        found = zip(model.labels, model.classify(seen, part)[0].tolist(), strict=True)
        return dict(sorted(found, key=lambda item: -item[1]))

    familiar = bool(model.familiar(seen)[0]) if model.calibration else None
    none = float(model.classify(seen, none=True)[0, -1]) if model.calibration and model.calibration.exposed else None
    return Verdict(model, ranking(None), {part: ranking(part) for part in lone_parts(model)}, familiar, none)


def answers(model: icp.Model, seen: Tensor) -> list[str]:
    """What it says of each picture, in a word or three."""
    familiar = model.familiar(seen).tolist() if model.calibration else [True] * len(seen)
    found = zip(model.classify(seen).argmax(1), familiar, strict=True)
    return [f"Taken for {model.labels[label]}" if known else NONE for label, known in found]


def seen_picture(image: Tensor) -> Html:
    size = image.shape[-1]
    picture = tag("img.picture.pixels", src=data_uri(image[0]), alt="What the model saw")
    return tag("figure", picture, tag("figcaption", f"All it sees: {size}×{size}."))


def card(verdict: Verdict) -> Html:
    muted = ".stranger" if verdict.familiar is False else ""
    return tag(f"section.card{muted}", _heading(verdict.model, None), _answer(verdict, verdict.ranking))


def part_cards(verdict: Verdict) -> list[Html]:
    """Whether a picture is none of the classes is judged once, for the whole model."""
    model, muted = verdict.model, ".stranger" if verdict.familiar is False else ""
    return [
        tag(f"section.card.{widgets.colour(model, part)}{muted}", _heading(model, part), _answer(verdict, ranking))
        for part, ranking in verdict.parts.items()
    ]


def _heading(model: icp.Model, part: str | None) -> Html:
    accuracy = tag("small", figure(scores(model, part), "accuracy", "no"), " test accuracy") if model.metrics else None
    return tag("h3", tag("b", f"{part} alone" if part else model.title), " ", accuracy)


def _answer(verdict: Verdict, ranking: dict[str, float]) -> Html:
    """The classes share what the chance of none leaves. None leads if it is the answer, and otherwise comes last."""
    spread = (verdict.none or 0) / len(ranking)
    shares = widgets.bars({name: max(0, share - spread) for name, share in list(ranking.items())[:TOP]})
    doubt = None if verdict.none is None else widgets.bars({NONE: verdict.none})
    if verdict.familiar is False:
        return join(tag("div.none", doubt or NONE), shares)
    return join(shares, tag("div.doubt", doubt) if doubt else None)

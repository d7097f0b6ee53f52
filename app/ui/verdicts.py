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


@dataclass(frozen=True)
class Verdict:
    """Each ranking has every class's probability, likeliest first. `familiar` is None if the model cannot tell."""

    model: icp.Model
    ranking: dict[str, float]
    parts: dict[str, dict[str, float]]
    familiar: bool | None


def verdicts(models: Sequence[icp.Model], image: Tensor) -> list[Verdict]:
    """Of one 1×C×H×W picture. A trunk that several models share looks at it once."""
    seen = {trunk: trunk.features(image) if trunk else image for trunk in {model.trunk for model in models}}
    return [_verdict(model, seen[model.trunk]) for model in models]


def _verdict(model: icp.Model, seen: Tensor) -> Verdict:
    def ranking(part: str | None) -> dict[str, float]:
        found = zip(model.labels, model.classify(seen, part)[0].tolist(), strict=True)
        return dict(sorted(found, key=lambda item: -item[1]))

    familiar = bool(model.familiar(seen)[0]) if model.calibration else None
    return Verdict(model, ranking(None), {part: ranking(part) for part in lone_parts(model)}, familiar)


def seen_picture(image: Tensor) -> Html:
    size = image.shape[-1]
    picture = tag("img.picture.pixels", src=data_uri(image[0]), alt="What the model saw")
    return tag("figure", picture, tag("figcaption", f"All it sees: {size}×{size}."))


def card(verdict: Verdict) -> Html:
    stranger = verdict.familiar is False
    none = join(tag("p.none", "None of these"), tag("p.note", "It is unlike what the model learned from."))
    return tag(
        "section.card.stranger" if stranger else "section.card",
        _heading(verdict.model, None),
        none if stranger else None,
        _bars(verdict.ranking),
    )


def part_cards(verdict: Verdict) -> list[Html]:
    model, muted = verdict.model, ".stranger" if verdict.familiar is False else ""
    return [
        tag(f"section.card.{widgets.colour(model, part)}{muted}", _heading(model, part), _bars(ranking))
        for part, ranking in verdict.parts.items()
    ]


def _heading(model: icp.Model, part: str | None) -> Html:
    accuracy = tag("small", figure(scores(model, part), "accuracy", "no"), " test accuracy") if model.metrics else None
    return tag("h3", tag("b", f"{part} alone" if part else model.title), " ", accuracy)


def _bars(ranking: dict[str, float]) -> Html:
    return widgets.bars(dict(list(ranking.items())[:TOP]))

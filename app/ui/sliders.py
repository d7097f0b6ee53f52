"""The Explore tab's sliders: a card for the attributes, and one for each part."""

from collections.abc import Sequence
from typing import Any

import icp

from ..photos import examples
from ..photos.pictures import data_uri, to_picture
from . import widgets
from .markup import Html, join, tag

NAMES = " Names were matched afterwards."
FITTED = "Fitted from labels after training, not learned. Each one moves many dimensions at once."
DETAIL = "{:,} numbers map what the rest of the code leaves out, and make the picture this very one."
REACH = 2  # an attribute's slider goes this many average steps each way
LEADING = 6  # sliders of a card that are not folded away
END = 64  # pixels, for the picture of a slider's end


def attributes(model: icp.Model) -> Html:
    if not model.directions:
        return join()
    sliders = [
        _slider(
            tag("b", direction.name),
            f"A linear probe finds it with an AUC of {direction.strength:.2f}",
            min=-REACH,
            max=REACH,
            value=0,
            data_direction=number,
        )
        for number, direction in enumerate(model.directions)
    ]
    taught = ", ".join(direction.name for direction in model.directions if direction.taught)
    note = (
        f"Taught with labels in training: {taught}. The others were fitted to labels afterwards." if taught else FITTED
    )
    return tag("section.card.attributes", tag("h3", "Attributes"), tag("p.note", note), _lead(sliders, "more"))


def parts(model: icp.Model) -> Html:
    return join(_detail(model), [_part(model, part) for part in model.parts])


def ends(model: icp.Model, indices: Sequence[int]) -> list[str]:
    """The low and the high end of each of these dimensions, on the model's most typical example."""
    code = model.examples[examples.typical_first(model)[0]]
    pictures = []
    for index in indices:
        # Where parts are shown alone, only a dimension's own part can show it.
        part = model.slider_part and model.dimensions[index].part
        pictures += [to_picture(image) for image in icp.traverse(model, code, [index], frames=2, part=part)[0]]
    return [data_uri(picture.resize((END, END)), "jpeg") for picture in pictures]


def _detail(model: icp.Model) -> Html | None:
    """A thousand numbers are no list of sliders, so one slider scales them all."""
    count, part = model.detail.stop - model.detail.start, model.parts[-1]
    if not count:
        return None
    slider = _slider(tag("b", "detail kept"), "0 leaves the sketch alone", min=0, max=1, value=1, data_detail=True)
    words = tag("div.stack", tag("h3", tag("b", part.name), " holds the detail"), tag("p.note", DETAIL.format(count)))
    return tag(
        f"section.card.detail.{widgets.colour(model, part.name)}",
        tag("div.stack", words, tag("div.sliders", slider)),
        tag("div", data_slot="detail"),
        data_part=part.name,
    )


def _part(model: icp.Model, part: icp.Part) -> Html | None:
    own = [each for each in model.dimensions[: model.detail.start] if each.part == part.name]
    if not own:
        return None
    ranked = sorted(own, key=lambda dimension: -dimension.effect)
    live, dead = ([_dimension(d) for d in ranked if d.visible == visible] for visible in (True, False))
    named = NAMES if any(each.name for each in ranked) else None
    return tag(
        f"section.card.{widgets.colour(model, part.name)}",
        tag("h3", tag("b", part.name), f" {widgets.ROLES[part.constraint]}"),
        tag("p.note", "One dimension each, strongest first, between pictures of its ends. No label chose them.", named),
        _lead(live, "weaker ones"),
        _fold(dead, "with no visible effect"),
        data_part=part.name,
    )


def _lead(sliders: list[Html], rest: str) -> Html:
    shown = LEADING if len(sliders) > LEADING + 2 else len(sliders)
    return join(tag("div.sliders", sliders[:shown]), _fold(sliders[shown:], rest))


def _fold(sliders: list[Html], kind: str) -> Html | None:
    return tag("details", tag("summary", f"{len(sliders)} {kind}"), tag("div.sliders", sliders)) if sliders else None


def _dimension(dimension: Any) -> Html:
    hint = f"Moves a pixel by {dimension.effect:.3f} on average"
    if dimension.name:
        hint += f", and tells {dimension.strength:.0%} of {dimension.name}"
    label = join(tag("code", dimension.label), dimension.name and join(" ", tag("b", dimension.name)))
    slider = _slider(label, hint, data_index=dimension.index, data_low=dimension.low, data_high=dimension.high)
    low, high = (tag("img", alt=f"{end} end") for end in ("Low", "High"))
    return tag("div.ends", low, slider, high, data_ends=dimension.index)


def _slider(label: Html, hint: str, **attributes: object) -> Html:
    field = tag("input", type="range", step="any", **attributes)
    return tag("div", tag("label.slider", tag("span", label), tag("small", aria_hidden="true"), field, title=hint))

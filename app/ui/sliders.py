"""The Explore tab's sliders: a card for the attributes, and one for each part."""

from functools import lru_cache
from itertools import groupby
from typing import Any

from PIL import Image

import icp

from ..photos import examples
from ..photos.pictures import data_uri, to_picture
from ..photos.starts import DETAIL, attribute_key, dimension_key
from . import roles, widgets
from .markup import Html, join, tag

# Of CelebA's attributes, those that are plainest to see
FIRST = ("smiling", "eyeglasses", "bangs", "beard", "blond hair", "black hair", "gray hair")
LEARNED = "Learned from labels. Each starts at what this picture has."
FITTED = "Fitted to labels after training. Each moves many dimensions at once."
MAP = "{:,} numbers map what the rest of the code leaves out, and make the picture this very one."
REACH = 2  # a direction's slider goes this many average steps each way
LEADING, MOST_LEADING = 6, 12  # sliders of a card that are not folded away
END = 64  # pixels, for the picture of a slider's end


def attribute_names(model: icp.Model) -> list[str]:
    return sorted(model.attributes, key=lambda name: FIRST.index(name) if name in FIRST else len(FIRST))


def leading_attributes(model: icp.Model) -> list[str]:
    """Those that are not folded away."""
    names = attribute_names(model)
    return names[: _unfolded(len(names), MOST_LEADING)]


def ranked(model: icp.Model) -> list[Any]:
    """The dimensions that have sliders: those with names, and then the others, each strongest first."""
    return sorted(model.dimensions[: model.detail.start], key=lambda each: (not each.name, -each.effect))


def attributes(model: icp.Model) -> Html | None:
    if not model.attributes:
        return None
    note = LEARNED if model.prior else FITTED
    hint = "Make the same edits in another way, such as with other glasses or other hair"
    another = tag("button.button", "Another", data_action="another", title=hint) if model.prior else None
    sliders = [_attribute(model, name) for name in attribute_names(model)]
    return tag(
        "section.card.attributes",
        tag("div.heading", tag("h3", "Attributes"), tag("p.note", note), another),
        tag("p.unused", "These need the whole code. Choose the model's drawing to use them.", hidden=True),
        tag("div.group", _lead(sliders, MOST_LEADING, "more")),
        data_part="",
    )


def parts(model: icp.Model) -> Html:
    return join([_part(model, part) for part in model.parts], _detail(model))


@lru_cache(examples.REMEMBERED * 2)
def ends(model: icp.Model, indices: tuple[int, ...]) -> list[str]:
    """The left and the right end of each of these dimensions, on a clear example."""
    if (code := examples.unsmiling(model)) is None:
        code = model.examples[examples.typical_first(model)[0]]
    pictures: list[Image.Image] = []
    # Where parts are shown alone, only a dimension's own part can show it.
    for part, own in groupby(indices, lambda index: model.slider_part and model.dimensions[index].part):
        pictures += map(to_picture, icp.traverse(model, code, list(own), frames=2, part=part).flatten(0, 1))
    return [data_uri(picture.resize((END, END)), "jpeg") for picture in pictures]


def _attribute(model: icp.Model, name: str) -> Html:
    """Its slider, and a place for the reason if a photo's edit is declined."""
    key = attribute_key(name)
    declined = tag("p.declined", role="status", data_declined=key)
    if not model.prior:
        strength = next(each.strength for each in model.directions if each.name == name)
        hint = f"A linear probe finds it with an AUC of {strength:.2f}"
        return join(_slider(tag("b", name), hint, key, -REACH, REACH), declined)
    return join(_slider(tag("b", name), _rates(model.prior, name), key, -1, 1, data_state=True), declined)


def _rates(prior: Any, name: str) -> str:
    """How often an edit worked. The prior's own classifier guides the edits, so its word alone is not quoted."""
    if not prior.judge:
        return "No separate judge has checked how often this edit works"
    own = next(each for each in prior.attributes if each.name == name)
    rates = []
    for way, trial in (("adding it", own.adding), ("taking it away", own.removing)):
        if trial:
            declined = f" ({trial.declined:.0%} were declined)" if trial.declined else ""
            rates.append(f"{way} worked on {trial.seen:.0%} of {trial.pictures:,}{declined}")
    return f"On held-out pictures, {', and '.join(rates)}. The judge, {prior.judge}, had no part in the edit"


def _detail(model: icp.Model) -> Html | None:
    """A thousand numbers are no list of sliders, so one slider scales them all."""
    count, part = model.detail.stop - model.detail.start, model.parts[-1]
    if not count:
        return None
    slider = _slider(tag("b", "detail kept"), "0 leaves the sketch alone", DETAIL, 0, 1)
    words = tag("h3", tag("b", part.name), " holds the detail"), tag("p.note", MAP.format(count))
    on_photo = tag(
        "p.note.on-photo", "A photo keeps its own, so this slider turns to the model's drawing.", hidden=True
    )
    return tag(
        f"section.card.detail.{widgets.colour(model, part.name)}",
        tag("div.stack", *words, _unused(part.name), tag("div.group", tag("div.sliders", slider)), on_photo),
        tag("div", data_slot="detail"),
        data_part=part.name,
    )


def _part(model: icp.Model, part: icp.Part) -> Html | None:
    own = [each for each in ranked(model) if each.part == part.name]
    if not own:
        return None
    live, dead = ([_dimension(d) for d in own if d.visible == visible] for visible in (True, False))
    named = sum(bool(each.name and each.visible) for each in own)
    note = "One dimension each, found without labels" + (" and named afterwards." if named else ", strongest first.")
    leading = min(MOST_LEADING, max(LEADING, named + named % 2))
    return tag(
        f"section.card.{widgets.colour(model, part.name)}",
        tag("div.heading", tag("h3", tag("b", part.name), f" {widgets.ROLES[part.constraint]}"), tag("p.note", note)),
        _unused(part.name),
        tag("div.group", _lead(live, leading, "more"), _fold(dead, "with no visible effect")),
        data_part=part.name,
    )


def _unused(part: str) -> Html:
    return tag("p.unused", f"The part that is drawing does not read {part}.", hidden=True)


def _unfolded(count: int, leading: int) -> int:
    return leading if count > leading + 2 else count


def _lead(sliders: list[Html], leading: int, rest: str) -> Html:
    shown = _unfolded(len(sliders), leading)
    return join(tag("div.sliders", sliders[:shown]), _fold(sliders[shown:], rest))


def _fold(sliders: list[Html], kind: str) -> Html | None:
    return tag("details", tag("summary", f"{len(sliders)} {kind}"), tag("div.sliders", sliders)) if sliders else None


def _dimension(dimension: Any) -> Html:
    hint = f"Moves a pixel by {dimension.effect:.3f} on average"
    label = tag("code", dimension.label)
    if dimension.name:
        hint += f", and tells {dimension.strength:.0%} of {dimension.name}"
        label = join(tag("b", roles.factor_name(dimension.name)), " ", label)
    if dimension.sign < 0:
        hint += f". The slider shows {dimension.label} with its sign reversed, so that right means more"
    left, right = (dimension.sign * end for end in dimension.ends)
    key = dimension_key(dimension.index)
    slider = _slider(label, hint, key, left, right, data_index=dimension.index)
    return tag("div.ends", tag("img", alt=""), slider, tag("img", alt=""), data_ends=dimension.index)


def _slider(label: Html, hint: str, key: str, low: float, high: float, **marks: object) -> Html:
    field = tag("input", type="range", step="any", data_key=key, data_low=low, data_high=high, **marks)
    return tag("div", tag("label.slider", tag("span", label), tag("small", aria_hidden="true"), field, title=hint))

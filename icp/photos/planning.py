"""From the amounts that were asked for to the retouches that make them, each computed once for a picture."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from ..base.errors import check_number
from ..base.remembering import Remembered
from ..model import editing
from ..model.core import Model
from ..prior.editing import Step
from . import attempts, shifting
from .scene import Retouch, Scene, to_array

MOST = 100  # times an edit
WHOLE = 0.75  # the amount from which an edit that has no halves is made
REMEMBERED = 64  # retouches of each model, of a few megabytes each

_remembered: WeakKeyDictionary[Model, Remembered] = WeakKeyDictionary()


class Planned(NamedTuple):
    """`scene` has the whole of each earlier retouch."""

    scene: Scene
    retouch: Retouch
    amount: float


@dataclass
class Plan:
    steps: list[Planned] = field(default_factory=list)
    declined: dict[str, str] = field(default_factory=dict)


@torch.no_grad()
def states(model: Model, scene: Scene) -> dict[str, float]:
    if not model.prior:
        return dict.fromkeys(model.attributes, 0.0)
    found = editing.editor_of(model).states_of(attempts.seen_by(model, scene))[0].tolist()
    return {each.name: state for each, state in zip(model.prior.attributes, found, strict=True) if not each.fault}


@torch.no_grad()
def plan(
    model: Model, scene: Scene, change: Mapping[str, float], shift: Tensor | np.ndarray | None, variation: int
) -> Plan:
    """Each edit is made on the result of those before it, the largest first, so new bangs take new hair's colour."""
    for name, amount in change.items() if isinstance(change, Mapping) else ():
        check_number(f"The amount of {name!r}", amount, -MOST, MOST)
    amounts, vector = editing.one_change(model, change, shift, variation)
    found, remembered = Plan(), _remembered.setdefault(model, Remembered(REMEMBERED))
    key: tuple[object, ...] = (scene.fingerprint, variation, model.prior)

    def current() -> Scene:
        return found.steps[-1].scene.retouched(found.steps[-1].retouch) if found.steps else scene

    def add(name: str, make: Callable[[Scene], Retouch | str], amount: float) -> None:
        on = current()
        outcome = remembered.get(key, partial(make, on))
        if isinstance(outcome, str):
            found.declined[name] = outcome
        elif outcome.partly and amount < WHOLE:
            found.steps.append(Planned(on, outcome.partly, amount / WHOLE))
        else:
            found.steps.append(Planned(on, outcome, 1.0 if outcome.partly else amount))

    has = remembered.get(key, partial(states, model, scene)) if amounts else {}
    for name, step in _in_order(model, amounts):
        # What a picture already has takes no edit.
        if amount := abs(amounts[name]) * min(1, 1 - step.sign * has[name]):
            key = (key, step)
            add(name, partial(attempts.checked_edit, model, step=step, variation=variation), amount)
    if vector.any():
        key = (key, vector.numpy().tobytes())
        add("shift", partial(_shifted, model, vector=vector), 1.0)
    return found


def _in_order(model: Model, amounts: Mapping[str, float]) -> list[tuple[str, Step]]:
    if not model.prior:
        return []
    names, areas = [each.name for each in model.prior.attributes], model.prior.network.regions.sum((1, 2))
    ordered = sorted(amounts, key=lambda name: -float(areas[names.index(name)]))
    return [(name, Step(names.index(name), 1 if amounts[name] > 0 else -1)) for name in ordered]


def _shifted(model: Model, scene: Scene, vector: Tensor) -> Retouch:
    """Only the sketches are compared, since the photo brings its own detail."""
    codes, decoder = model.encode(attempts.seen_by(model, scene)), editing.decoder_of(model)
    way = codes + torch.linspace(0, 1, shifting.STEPS + 1)[:, None] * vector
    sketches = decoder.sketch(way[:, : model.detail.start].to(model.device))
    return shifting.shifted(scene, [to_array(each.clamp(0, 1)) for each in sketches])

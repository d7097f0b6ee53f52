"""Reading `icp reconstruct --edit`."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from ..base.errors import UserError
from ..model.core import Model
from ..objective.parts import JOINT


def parse_edits(model: Model, edits: Sequence[str], part: str | None) -> tuple[Tensor, dict[str, float]]:
    """A vector to add to the codes, and the amounts of the attributes that the model's prior edits.

    A direction moves by its own steps, and a dimension by its standard deviations. One part alone has only those.
    """
    learned = {_plain(name): name for name in model.attributes if model.prior and not part}
    steps = {_plain(each.name): torch.tensor(each.vector) for each in model.directions}
    names = [*dict.fromkeys([*learned, *steps]), f"a dimension such as {model.dimensions[0].label}"]
    for each in model.dimensions[: model.detail.start]:
        step = torch.zeros(model.width).index_fill(0, torch.tensor(each.index), each.sign * each.std)
        steps[_plain(each.label)] = step
    shift, amounts = torch.zeros(model.width), dict[str, float]()
    for edit in edits:
        name, _, text = edit.rpartition("=")
        name = _plain(name)
        try:
            amount = float(text) if name in learned or name in steps else math.nan
        except ValueError:
            amount = math.nan
        if not abs(amount) <= 100:
            raise UserError(f"--edit {edit} must be NAME=AMOUNT, from -100 to 100. NAME is one of {', '.join(names)}.")
        if name in learned:
            amounts[learned[name]] = amounts.get(learned[name], 0) + amount
        elif part not in (None, JOINT) and not steps[name][model.span(str(part))].any():
            raise UserError(f"--edit {edit} changes nothing in the part {part}. Leave out --part, or edit {part}.")
        else:
            shift += amount * steps[name]
    return shift, amounts


def _plain(name: str) -> str:
    return name.casefold().replace("_", " ").replace("-", " ").strip()

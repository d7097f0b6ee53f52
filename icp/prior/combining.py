"""Several edits at once, each by any amount, from changes that are computed once."""

from collections.abc import Mapping
from functools import partial

import torch
from torch import Tensor

from .editing import Editor, Step
from .labels import resized
from .records import TrainedPrior

FULLY_SHOWN = 0.25  # the amount from which an edit's region shows all that happens in it


def edited(prior: TrainedPrior, editor: Editor, codes: Tensor, starts: Tensor, amounts: Mapping[str, Tensor]) -> Tensor:
    """The N pictures of `starts`, with N amounts of each named edit. The edits are made for `codes`, 1×D or N×D."""
    numbers = {each.name: number for number, each in enumerate(prior.attributes)}
    table = starts.new_zeros(len(starts), len(numbers))
    for name, amount in amounts.items():
        table[:, numbers[name]] = amount
    states = editor.states(codes) if table.any() else torch.zeros_like(table)
    table *= (1 - states * table.sign()).clamp(max=1)  # what a picture already has takes no edit
    if not table.any():
        return editor.decoder.picture(starts)

    ends = starts.clone()
    patterns, groups = table.sign().unique(dim=0, return_inverse=True)
    for group, signs in enumerate(patterns):
        rows = groups == group
        own = slice(None) if len(codes) == 1 else rows
        for number, change in _changes(prior, editor, codes[own], states[own].sign(), signs).items():
            ends[rows] += table[rows, number, None].abs() * change

    before, used = editor.decoder.picture(starts), table.any(0)
    shown = (table[:, used].abs() / FULLY_SHOWN).clamp(max=1)[..., None, None] * editor.prior.reach[used]
    return before.lerp(editor.decoder.picture(ends), resized(shown.amax(1, keepdim=True), before.shape[-1]))


def _changes(prior: TrainedPrior, editor: Editor, codes: Tensor, labels: Tensor, signs: Tensor) -> dict[int, Tensor]:
    """Each edit is made on the result of those before it, so that new bangs take the colour of new hair."""
    wanted = signs.nonzero()[:, 0].tolist()
    found: dict[int, Tensor] = {}
    key: object = (codes.cpu().numpy().tobytes(), editor.variation) if len(codes) == 1 else None
    for number in sorted(wanted, key=lambda number: -float(editor.prior.regions[number].sum())):
        step = Step(number, sign := int(signs[number]))
        key = key and (key, step)
        compute = partial(editor.change, codes, labels, step)
        change = (prior.changes.get(key, compute) if key else compute()).vectors
        found[number] = change.to(codes.device)
        codes = codes + found[number]
        labels = (labels * ~editor.prior.ties[number]).index_fill(1, torch.tensor([number], device=codes.device), sign)
    return found

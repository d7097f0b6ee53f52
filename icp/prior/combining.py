"""Several edits at once, each by any amount, from changes that are computed once."""

from collections.abc import Mapping
from threading import Lock
from weakref import WeakValueDictionary

import torch
from torch import Tensor

from .editing import Editor, Step
from .labels import resized
from .records import TrainedPrior

REMEMBERED = 256  # changes
FULLY_SHOWN = 0.25  # the amount from which an edit's region shows all that happens in it

# A drag asks for one change from two threads at once. The second waits for the first, and then finds it remembered.
_turns: WeakValueDictionary[object, Lock] = WeakValueDictionary()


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
        with _turns.setdefault(key, Lock()) if key else Lock():
            if (change := prior.changes.get(key)) is None:
                change = editor.change(codes, labels, step).vectors
                if key:
                    prior.changes = dict([*prior.changes.items(), (key, change)][-REMEMBERED:])
        found[number] = change.to(codes.device)
        codes = codes + found[number]
        labels = (labels * ~editor.prior.ties[number]).index_fill(1, torch.tensor([number], device=codes.device), sign)
    return found

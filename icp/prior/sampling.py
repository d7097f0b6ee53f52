"""Samples that have what was asked for: each is checked, and one that falls short is drawn again or edited."""

from typing import NamedTuple

import torch
from torch import Tensor

from .editing import Editor, Step
from .prior import SAMPLE_GUIDANCE

RETRIES = (2.25, 2.75, 3.5, 4.5)  # the guidance of each
ENOUGH = 0.9  # a state


class Samples(NamedTuple):
    """N×D `codes`, and how many of them still lack something."""

    codes: Tensor
    missed: int


def sample_with(editor: Editor, labels: Tensor, noise: Tensor) -> Samples:
    """From N×A labels, of which 0 is not asked for, and N×D standard normal noise. A row depends on no other."""
    codes = editor.prior.sample(editor.decoder, labels, noise, SAMPLE_GUIDANCE)
    if not labels.any():
        return Samples(codes, 0)
    reached = _reached(editor, codes, labels)

    def keep_better(rows: Tensor, others: Tensor) -> None:
        theirs = _reached(editor, others, labels[rows])
        better = theirs.clamp(max=ENOUGH).sum(1) > reached[rows].clamp(max=ENOUGH).sum(1)
        codes[rows[better]] = others[better]
        reached[rows[better]] = theirs[better]

    for number, guidance in enumerate(RETRIES, 1):
        rows = (reached < ENOUGH).any(1).nonzero()[:, 0]
        if len(rows):
            keep_better(rows, editor.prior.sample(editor.decoder, labels[rows], noise[rows].roll(number, 1), guidance))

    # An edit reaches a pairing that the data seldom shows, since it changes one thing at a time.
    for attribute in labels.any(0).nonzero()[:, 0].tolist():
        for sign in (1, -1):
            rows = ((reached[:, attribute] < ENOUGH) & (labels[:, attribute] == sign)).nonzero()[:, 0]
            if len(rows):
                change = editor.change(codes[rows], editor.states(codes[rows]).sign(), Step(attribute, sign))
                keep_better(rows, codes[rows] + change.vectors)
    return Samples(codes, int((reached <= 0).any(1).sum()))


def _reached(editor: Editor, codes: Tensor, labels: Tensor) -> Tensor:
    """N×A, from −1 to 1: how far each picture is in each state that was asked for, and 1 for the others."""
    return torch.where(labels == 0, 1.0, editor.states(codes) * labels)

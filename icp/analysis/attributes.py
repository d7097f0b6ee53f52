"""Trying a prior's edits on validation pictures, to choose which are offered."""

from collections.abc import Collection
from typing import NamedTuple

import torch
from torch import Tensor

from ..data.attributes import Attributes
from ..prior.editing import Editor, Step
from ..prior.records import Attribute, Trial

FEWEST = 2  # validation pictures with an attribute, and as many without
LEAST_AUC = 0.8
LEAST_SEEN, MOST_DISTURBED = 0.7, 0.2


class Usual(NamedTuple):
    """The classifier's median logit for pictures without an attribute, and for those with it."""

    no: float
    yes: float

    @property
    def middle(self) -> float:
        return (self.no + self.yes) / 2

    def reached(self, old: Tensor, new: Tensor, sign: int) -> Tensor:
        """Whether each logit passed the middle, or went half the way between the two.

        Even odds would be too high a bar: the classifier also weighs what an edit must keep, as that few men are blond.
        """
        return ((new - self.middle) * sign > 0) | ((new - old) * sign > (self.yes - self.no) / 2)


@torch.no_grad()
def try_attributes(
    editor: Editor, table: Attributes, codes: Tensor, labels: Tensor, most: int, without: Collection[str] = ()
) -> list[Attribute]:
    """`codes` and `labels` are those of the validation pictures. Each edit is tried on `most` of them at most."""
    logits = torch.cat([editor.prior.classifier(editor.decoder.picture(chunk)).float() for chunk in codes.split(64)])
    read, found = logits.sign(), []
    for number, name in enumerate(table.names):
        lacking, having = ((labels[:, number] == sign).nonzero()[:, 0] for sign in (-1, 1))
        if not table.editable[number]:
            found.append(Attribute(name, "its data set keeps it only to be held fixed"))
        elif name in without:
            found.append(Attribute(name, "it was left out with --without"))
        elif min(len(lacking), len(having)) < FEWEST:
            found.append(Attribute(name, f"trying it needs {FEWEST} validation pictures with it and {FEWEST} without"))
        elif (auc := _auc(logits[having, number], logits[lacking, number])) < LEAST_AUC:
            found.append(Attribute(name, "the model cannot tell it in new pictures", auc))
        else:
            trials, usual = [], Usual(*(float(logits[rows, number].median()) for rows in (lacking, having)))
            for rows, sign in ((lacking, 1), (having, -1)):
                # A picture that already seems to be in the wanted state would pass with no edit at all.
                agreed = rows[(logits[rows, number] - usual.middle) * sign < 0]
                rows = (agreed if len(agreed) >= FEWEST else rows)[:most]
                trials.append(_trial(editor, codes[rows], read[rows], Step(number, sign), usual))
            found.append(Attribute(name, _fault(*trials), auc, *trials))
    return found


def _trial(editor: Editor, codes: Tensor, labels: Tensor, step: Step, usual: Usual) -> Trial:
    before, change = editor.decoder.picture(codes), editor.change(codes, labels, step)
    after = editor.shown(before, codes + change.vectors, step.attribute)
    states, (old, new) = editor.states_of(before), (editor.prior.classifier(each).float() for each in (before, after))
    held = (states.abs() == 1) & ~editor.prior.ties[step.attribute]
    held[:, step.attribute] = False
    disturbed = round(float(((new * states < 0) & held).sum() / held.sum().clamp(min=1)), 3)
    seen = _share(usual.reached(old[:, step.attribute], new[:, step.attribute], step.sign))
    return Trial(round(float(change.guidance.mean()), 2), len(codes), seen, disturbed)


def _fault(adding: Trial, removing: Trial) -> str | None:
    for way, trial in (("adding", adding), ("removing", removing)):
        if trial.seen < LEAST_SEEN:
            return f"{way} it worked on only {trial.seen:.0%} of the validation pictures"
        if trial.disturbed > MOST_DISTURBED:
            return f"{way} it changed {trial.disturbed:.0%} of the other labels"
    return None


def _auc(having: Tensor, lacking: Tensor) -> float:
    return round(float(((having[:, None] - lacking).sign().mean() + 1) / 2), 3)


def _share(marks: Tensor) -> float:
    return round(float(marks.float().mean()), 3)

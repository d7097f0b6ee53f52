"""Trying a prior's edits on validation pictures, to choose which are offered."""

import torch
from torch import Tensor

from ..data.attributes import Attributes
from ..prior.editing import Editor, Step
from ..prior.records import Attribute, Trial

FEWEST = 2  # validation pictures with an attribute, and as many without
LEAST_AUC = 0.8
LEAST_SEEN, MOST_DISTURBED = 0.7, 0.2


@torch.no_grad()
def try_attributes(editor: Editor, table: Attributes, codes: Tensor, labels: Tensor, most: int) -> list[Attribute]:
    """`codes` and `labels` are those of the validation pictures. Each edit is tried on `most` of them at most."""
    logits = torch.cat([editor.prior.classifier(editor.decoder.picture(chunk)).float() for chunk in codes.split(64)])
    read, found = logits.sign(), []
    for number, name in enumerate(table.names):
        lacking, having = ((labels[:, number] == sign).nonzero()[:, 0] for sign in (-1, 1))
        if not table.editable[number]:
            found.append(Attribute(name, "its data set keeps it only to be held fixed"))
        elif min(len(lacking), len(having)) < FEWEST:
            found.append(Attribute(name, f"trying it needs {FEWEST} validation pictures with it and {FEWEST} without"))
        elif (auc := _auc(logits[having, number], logits[lacking, number])) < LEAST_AUC:
            found.append(Attribute(name, "the model cannot tell it in new pictures", auc))
        else:
            # Even odds would be a high bar for a rare attribute. This lies midway between the usual yes and no.
            trials, middle = [], float(logits[having, number].median() + logits[lacking, number].median()) / 2
            for rows, sign in ((lacking, 1), (having, -1)):
                # A picture that already seems to be in the wanted state would pass with no edit at all.
                agreed = rows[(logits[rows, number] - middle) * sign < 0]
                rows = (agreed if len(agreed) >= FEWEST else rows)[:most]
                trials.append(_trial(editor, codes[rows], read[rows], Step(number, sign), middle))
            found.append(Attribute(name, _fault(*trials), auc, *trials))
    return found


def _trial(editor: Editor, codes: Tensor, labels: Tensor, step: Step, middle: float) -> Trial:
    before, change = editor.decoder.picture(codes), editor.change(codes, labels, step)
    after = editor.shown(before, codes + change.vectors, step.attribute)
    states, logits = editor.states_of(before), editor.prior.classifier(after).float()
    held = (states.abs() == 1) & ~editor.prior.ties[step.attribute]
    held[:, step.attribute] = False
    disturbed = round(float(((logits * states < 0) & held).sum() / held.sum().clamp(min=1)), 3)
    seen = _share((logits[:, step.attribute] - middle) * step.sign > 0)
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

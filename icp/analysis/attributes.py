"""Trying a prior's edits on validation pictures, to choose how hard each is guided and whether it is offered."""

import torch
from torch import Tensor

from ..data.attributes import Attributes
from ..prior.editing import Editor, Step
from ..prior.labels import resized
from ..prior.records import Attribute, Trial

GUIDANCES = (1.5, 2.25, 3.0, 4.0)
FEWEST = 2  # validation pictures with an attribute, and as many without
LEAST_AUC = 0.8
ENOUGH, CLEAR = 0.85, 0.75  # guidance rises until this share of the pictures is this far into the wanted state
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
            trials = []
            for rows, sign in ((lacking, 1), (having, -1)):
                # A picture that already seems to be in the wanted state would pass with no edit at all.
                agreed = rows[read[rows, number] != sign]
                rows = (agreed if len(agreed) >= FEWEST else rows)[:most]
                trials.append(_trial(editor, codes[rows], read[rows], number, sign))
            found.append(Attribute(name, _fault(*trials), auc, *trials))
    return found


def _trial(editor: Editor, codes: Tensor, labels: Tensor, number: int, sign: int) -> Trial:
    """The gentlest guidance that is enough, or else the one that works on the most pictures."""
    prior, before = editor.prior, editor.decoder.picture(codes)
    region, states = resized(prior.regions[number][None, None], before.shape[-1]), editor.states_of(before)
    held = (states.abs() == 1) & ~prior.ties[number]
    held[:, number] = False
    trials = []
    for guidance in GUIDANCES:
        change = editor.change(codes, labels, Step(number, sign, guidance))
        after = editor.states_of(before.lerp(editor.decoder.picture(codes + change), region))
        disturbed = ((after * states < 0) & held).sum() / held.sum().clamp(min=1)
        trial = Trial(guidance, len(codes), _share(after[:, number] * sign > 0), round(float(disturbed), 3))
        trials.append((trial.disturbed <= MOST_DISTURBED, _share(after[:, number] * sign >= CLEAR), trial))
        if trials[-1][1] >= ENOUGH:
            break
    return max(trials, key=lambda each: (each[0], each[1] + each[2].seen))[2]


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

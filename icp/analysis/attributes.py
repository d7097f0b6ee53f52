"""Trying a prior's edits on validation pictures, to choose which are offered."""

import itertools
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from ..base.inputs import to_picture
from ..data.attributes import Attributes
from ..model.core import Model
from ..model.latents import Dimension
from ..photos import planning
from ..photos.attempts import checked_edit
from ..photos.frames import Frame
from ..photos.scene import Scene
from ..prior.editing import Editor, Step
from ..prior.labels import area_under_curve
from ..prior.records import Attribute, Trial
from ..prior.retoucher import CLEAR

FEWEST = 2  # validation pictures with an attribute, and as many without
LEAST_AUC = 0.8
SPAN, DOES = 2.0, 0.7  # standard deviations to either side, over which a named dimension must cross this share of a gap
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


@torch.no_grad()
def try_retouching(model: Model, attribute: int, pictures: Tensor, labels: Tensor, most: int) -> Attribute:
    """The attribute's record, from edits of N×3×128×128 uint8 validation `pictures` as photos, with N×A `labels`."""
    assert model.prior and model.prior.retoucher
    retoucher, trials = model.prior.retoucher, []
    logits = torch.cat([retoucher.logits(chunk / 255) for chunk in pictures.split(16)])
    lacking, having = ((labels[:, attribute] == sign).nonzero()[:, 0] for sign in (-1, 1))
    for rows, sign in ((lacking, 1), (having, -1)):
        agreed = rows[logits[rows, attribute] * sign < 0]
        rows, made = (agreed if len(agreed) >= FEWEST else rows)[:most], []
        for row in rows:
            scene = _scene(pictures[row])
            retouch = checked_edit(model, scene, Step(attribute, sign), 0)
            if not isinstance(retouch, str):
                held = (logits[row].abs() > CLEAR) & ~model.prior.network.ties[attribute].cpu()
                held[attribute] = False
                turned = retoucher.logits(scene.retouched(retouch).small)[0] * logits[row] < 0
                made.append(float((turned & held).sum() / held.sum().clamp(min=1)))
        seen = round(len(made) / len(rows), 3)
        trials.append(Trial(0.0, len(rows), seen, round(sum(made) / max(1, len(made)), 3), round(1 - seen, 3)))
    auc = _auc(logits[having, attribute], logits[lacking, attribute])
    return Attribute(model.prior.attributes[attribute].name, _fault(*trials), auc, *trials)


@torch.no_grad()
def with_true_names(model: Model, pictures: Tensor) -> list[Dimension]:
    """The model's dimensions. One that is named for an attribute keeps that name only if it does what that says.

    Telling an attribute is not changing it: the dimension that tells grey hair may make a man bald. So each is moved
    both ways on N×3×128×128 uint8 photos, and the reader must see its attribute change far, and no other as far.
    """
    assert model.prior and model.prior.retoucher
    retoucher, names = model.prior.retoucher, [each.name for each in model.prior.attributes]
    scenes, found = [_scene(each) for each in pictures], []
    for dimension in model.dimensions:
        if dimension.name in names:
            shift, change = torch.zeros(model.width), torch.zeros(len(names))
            shift[dimension.index] = SPAN * dimension.sign * dimension.std
            for scene, way in itertools.product(scenes, (1, -1)):
                (step,) = planning.plan(model, scene, {}, way * shift, 0).steps
                change += way * retoucher.logits(scene.retouched(step.retouch).small)[0] / len(scenes)
            own = names.index(dimension.name)
            if change[own] < DOES * retoucher.gaps[own] or change.abs().argmax() != own:
                dimension = replace(dimension, name=None, sign=1)
        found.append(dimension)
    return found


def _scene(picture: Tensor) -> Scene:
    photo = to_picture(picture / 255)
    return Scene.around(photo, Frame.of_box(0, 0, *photo.size))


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
    return round(area_under_curve(having, lacking), 3)


def _share(marks: Tensor) -> float:
    return round(float(marks.float().mean()), 3)

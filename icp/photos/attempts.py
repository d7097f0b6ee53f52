"""Making one edit of a photo: ways to make it are tried in turn, until one passes its check."""

from collections.abc import Iterator

import torch
from torch import Tensor

from ..model import editing
from ..model.core import Model
from ..prior.editing import Step
from ..prior.labels import resized
from ..prior.retoucher import Look, Retoucher
from . import checks, masks
from .growing import grown
from .moving import movements
from .overlaying import framed, overlaid
from .painting import painted
from .recolouring import recoloured
from .redrawing import redrawn
from .scene import Retouch, Scene, to_array, to_tensor

DENSITIES = (1.7, 2.4)  # times an overlay
COATS = (1.6, 2.5, 1.0)  # of paint
COLOUR = 4.0  # times its progress that a new colour counts. The reader also weighs the face, and few men are blond.
MOST_DRAWINGS = 3
SEEN = 0.12  # the share of a surface's usual area that must be in view
COVERED = "Too little of what it would change is in view: it may be covered, or not be there."
LOST = "Every attempt spoiled another part of the picture."
ABSENT = "No attempt gave a convincing result on this picture."


def seen_by(model: Model, scene: Scene) -> Tensor:
    """1×C×H×W on the model's device: the scene's square, as the model takes it."""
    square = resized(to_tensor(scene.square), model.preprocessing.size)
    if model.preprocessing.channels == 1:
        square = (square * torch.tensor([0.299, 0.587, 0.114])[:, None, None]).sum(1, keepdim=True)
    return square.clamp(0, 1).to(model.device)


def checked_edit(model: Model, scene: Scene, step: Step, variation: int) -> Retouch | str:
    """The retouch, or why there is none."""
    assert model.prior
    retoucher = model.prior.retoucher
    if not (retoucher and retoucher.knows(step.attribute)):
        return _drawn(model, scene, step, variation)

    before = retoucher.look(scene.small)
    surface = retoucher.surface_of(step.attribute)
    if surface is not None and before.surfaces[0, surface].mean() < SEEN * retoucher.areas[surface]:
        return COVERED
    best, reason = None, ABSENT
    for retouch in _attempts(retoucher, scene, before, step, variation):
        result = scene.retouched(retouch).small
        if checks.spoils(retoucher, before, scene.small, result):
            reason = LOST
            continue
        progress = checks.progress(retoucher, before.logits, retoucher.logits(result), step)
        if step.sign > 0 and [each.kind for each in retoucher.patterns_for(*step)[:1]] == ["palette"]:
            progress *= COLOUR
        if progress >= checks.DONE:
            return retouch
        if progress >= checks.ENOUGH and (best is None or progress > best[0] + checks.BETTER):
            best = progress, retouch
    return best[1] if best else reason


def _attempts(retoucher: Retoucher, scene: Scene, look: Look, step: Step, variation: int) -> Iterator[Retouch]:
    """Patterns come first, since they keep the photo sharp. A variation starts with another one."""
    patterns = retoucher.patterns_for(*step)
    first = variation % max(1, len(patterns))
    patterns = patterns[first:] + patterns[:first]
    kind = patterns[0].kind if patterns else None
    if kind == "palette":
        matte = masks.matte(scene.pixels, masks.coarse_mask(retoucher, scene, patterns[0].surface), scene.zoom)
        yield from (recoloured(scene, matte, each.values.numpy()) for each in patterns)
    elif kind == "growth":
        mask = masks.coarse_mask(retoucher, scene, patterns[0].surface)
        yield from (grown(scene, retoucher, look, each, mask) for each in patterns)
    elif kind == "frame":
        yield from (framed(scene, retoucher, look, each) for each in patterns)
    elif kind == "overlay":
        yield from (overlaid(scene, retoucher, look, patterns[0], each) for each in DENSITIES)
    elif kind == "movement":
        yield from movements(scene, retoucher, look, patterns[0], variation)
    elif retoucher.painter and step.attribute in retoucher.painted():
        subject = retoucher.painted().index(step.attribute)
        kept = checks.dark_spots(retoucher, look)
        yield from (painted(scene, retoucher.painter, subject, step.sign, each, kept) for each in COATS)


def _drawn(model: Model, scene: Scene, step: Step, variation: int) -> Retouch | str:
    """From the model's own drawings, for an attribute that no retoucher knows."""
    seen, reason = seen_by(model, scene), ABSENT
    codes = model.encode(seen).to(model.device)
    for attempt in range(MOST_DRAWINGS):
        editor = editing.editor_of(model, variation + attempt * checks.FAR_VARIATION)
        before, had = editor.decoder.picture(codes), editor.states_of(seen)
        change = editor.change(codes, had.sign(), step)
        after = editor.shown(before, codes + change.vectors, step.attribute)
        retouch = redrawn(scene, to_array(before[0].clamp(0, 1)), to_array(after[0].clamp(0, 1)))
        result = scene.retouched(retouch)
        retoucher = editor.retoucher
        if retoucher and checks.spoils(retoucher, retoucher.look(scene.small), scene.small, result.small):
            reason = LOST
            continue
        logits = editor.prior.classifier(torch.cat([seen, seen_by(model, result)]))[:, step.attribute].float()
        old_logit, new_logit = (step.sign * logits).tolist()
        if new_logit > 0 or new_logit - old_logit > checks.MOVED:
            return retouch
    return reason

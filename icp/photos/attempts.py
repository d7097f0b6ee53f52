"""Making one edit of a photo."""

import torch
from torch import Tensor

from ..model import editing
from ..model.core import Model
from ..prior.editing import Step
from ..prior.labels import resized
from .redrawing import redrawn
from .scene import Retouch, Scene, to_array, to_tensor


def seen_by(model: Model, scene: Scene) -> Tensor:
    """1×C×H×W on the model's device: the scene's square, as the model takes it."""
    square = resized(to_tensor(scene.square), model.preprocessing.size)
    if model.preprocessing.channels == 1:
        square = (square * torch.tensor([0.299, 0.587, 0.114])[:, None, None]).sum(1, keepdim=True)
    return square.clamp(0, 1).to(model.device)


def checked_edit(model: Model, scene: Scene, step: Step, variation: int) -> Retouch | str:
    """The retouch, or why there is none."""
    editor, seen = editing.editor_of(model, variation), seen_by(model, scene)
    codes = model.encode(seen).to(model.device)
    before = editor.decoder.picture(codes)
    change = editor.change(codes, editor.states_of(seen).sign(), step)
    after = editor.shown(before, codes + change.vectors, step.attribute)
    return redrawn(scene, to_array(before[0].clamp(0, 1)), to_array(after[0].clamp(0, 1)))

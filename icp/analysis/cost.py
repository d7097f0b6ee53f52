"""What an encoder costs, so that the measurements around a short run on a large one stay in proportion."""

from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

from ..model.core import Model

CHEAP = 2e9  # operations an image, up to which nothing is spared
CHEAP_TO_DRAW = 2e7  # the same for an autoencoder, whose measurements also decode and compare the pictures
FEWEST_MEASURED, FEWEST_IF_COSTLY = 1_024, 128

_COUNTED: WeakKeyDictionary[Model, int] = WeakKeyDictionary()


def operations(model: Model) -> int:
    """Of its encoder's convolutions and linear layers, for one image. A frozen trunk's are paid only once."""
    if model not in _COUNTED:
        _COUNTED[model] = 0 if model.trunk else _count(model)
    return _COUNTED[model]


def is_costly(model: Model) -> bool:
    return operations(model) > CHEAP


def fewest_measured(model: Model) -> int:
    """How many images a measurement may use, however short the run."""
    cheap = CHEAP_TO_DRAW if model.draws else CHEAP
    return max(FEWEST_IF_COSTLY, round(FEWEST_MEASURED * cheap / max(cheap, operations(model))))


@torch.no_grad()
def _count(model: Model) -> int:
    counts, view, encoder = [], model.preprocessing, model.encoder

    def count(layer: Any, _: object, output: Tensor) -> None:
        counts.append(2 * output.numel() * layer.weight[0].numel())

    modes = {each: each.training for each in encoder.modules()}
    hooks = [each.register_forward_hook(count) for each in modes if isinstance(each, nn.Conv2d | nn.Linear)]
    try:
        blank = torch.zeros(2, view.channels, view.size, view.size, device=model.device)
        encoder.eval()(blank.contiguous(memory_format=torch.channels_last))
    finally:
        for hook in hooks:
            hook.remove()
        for each, training in modes.items():
            each.training = training
    return sum(counts) // 2

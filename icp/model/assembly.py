"""A model's networks: those of its variant, unless its encoder came from another task or one is the user's own."""

from dataclasses import replace

import torch
from torch import nn

from ..base.errors import UserError
from ..networks.own import Own
from ..objective.architecture import Architecture
from ..objective.tasks import TASKS, Task
from ..variants.registry import VARIANTS


def networks(architecture: Architecture, task: Task, own: Own) -> tuple[nn.Module, nn.ModuleList]:
    """A new encoder, and its solvers."""
    needed = Own().lacks(architecture.encoder, architecture.decoder)
    if needed != list(own.given):
        call = "".join(f", {name}=..." for name in needed)
        needs = f"its trainer's own {' and '.join(needed)}, whose code is not in its files" if needed else "no network"
        raise UserError(f"This model needs {needs}. Open it in Python with icp.load(MODEL{call}).")
    plain = architecture.plain
    encoder, solvers = (_laid_out(each) for each in VARIANTS[plain.variant].networks(plain, task))
    view, parts = architecture.preprocessing, architecture.parts
    if own.encoder is not None:
        encoder = own.new_encoder(architecture.features, view)
    elif architecture.encoder:
        encoder = _laid_out(_borrowed(architecture))
    if own.decoder is not None:
        whole = sum(part.width for part in parts)
        widths = [whole, *(part.width for part in parts if architecture.competition)]
        solvers = nn.ModuleList(own.new_decoder(width, whole, view) for width in widths)
    assert isinstance(solvers, nn.ModuleList)
    return encoder, solvers


def _borrowed(architecture: Architecture) -> nn.Module:
    name, _, network = architecture.encoder.partition(":")
    theirs = replace(architecture, task=name, network=network, encoder="", labels=architecture.labels or ("unused",))
    return VARIANTS[theirs.variant].encoder_alone(theirs, TASKS[name].of(theirs))


def _laid_out(network: nn.Module) -> nn.Module:
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

"""A model's networks: those of its task, unless its encoder came from another task or one is the user's own."""

from dataclasses import replace

import torch
from torch import nn

from ..base.errors import UserError
from ..networks.own import Own
from ..networks.residual import ResidualEncoder
from ..objective.architecture import Architecture
from ..objective.tasks import TASKS, Task


def networks(architecture: Architecture, task: Task, own: Own) -> tuple[nn.Module, nn.ModuleList]:
    """A new encoder, and its solvers."""
    needed = Own().lacks(architecture.encoder, architecture.decoder)
    if needed != list(own.given):
        call = "".join(f", {name}=..." for name in needed)
        needs = f"its trainer's own {' and '.join(needed)}, whose code is not in its files" if needed else "no network"
        raise UserError(f"This model needs {needs}. Open it in Python with icp.load(MODEL{call}).")
    encoder, solvers = map(_laid_out, task.networks(architecture.plain))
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
    task, _, network = architecture.encoder.partition(":")
    theirs = replace(architecture, task=task, network=network, encoder="", labels=architecture.labels or ("unused",))
    encoder, _ = TASKS[task].of(theirs).networks(theirs)
    if isinstance(encoder, ResidualEncoder):
        return encoder.standing_alone()
    return encoder


def _laid_out(network: nn.Module) -> nn.Module:
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

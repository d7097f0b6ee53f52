"""A run's resumable state, in one file, so that a save either happened or did not."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from ...base.errors import UserError
from ...base.storage import check_version, read_tensors, write_tensors
from ...metrics.figures import Check
from ...model.records import Identity
from ...objective.objective import current_name

STATE = Path("state", "state.safetensors")
REMEDY = "Move the run's folder away to start again, or choose another --out."


@dataclass
class Progress:
    """`kept` is the model to deliver, from step `kept_step`: the best so far for a classifier, else the latest."""

    steps: int = 0
    seconds: float = 0.0
    history: list[Check] = field(default_factory=list)
    hardware: list[str] = field(default_factory=list)
    kept_step: int = 0
    kept: dict[str, Tensor] = field(default_factory=dict)
    skipped: int = 0  # of `steps`, those that were passed over to end on time


def save_state(folder: Path, learner: nn.Module, optimiser: Optimizer, progress: Progress, identity: Identity) -> None:
    tensors = {f"learner/{name}": tensor for name, tensor in learner.state_dict().items()}
    tensors |= {f"kept/{name}": tensor for name, tensor in progress.kept.items()}
    tensors |= optimiser_tensors(learner, optimiser)
    record = asdict(replace(progress, kept={}))
    write_tensors(folder / STATE, tensors, {"progress": record, **identity})


def read_state(folder: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    tensors, record = read_tensors(folder / STATE, REMEDY)
    check_version(record, folder / STATE)
    if not {"progress", "training", "data"} <= record.keys():
        raise UserError(f"{folder / STATE} is not the state of a run. {REMEDY}")
    return tensors, record


def restore_state(folder: Path, learner: nn.Module, optimiser: Optimizer) -> Progress:
    tensors, record = read_state(folder)
    groups = {
        group: {current_name(name, "objective."): tensor for name, tensor in named.items()}
        for group, named in grouped(tensors).items()
    }
    try:
        learner.load_state_dict(groups.pop("learner"))
        progress = Progress(**record["progress"] | {"kept": groups.pop("kept", {})})
        restore_optimiser(learner, optimiser, groups)
    except (KeyError, TypeError, RuntimeError) as error:
        raise UserError(f"{folder / STATE} does not fit this run's networks. {REMEDY}") from error
    return progress


def grouped(tensors: dict[str, Tensor]) -> dict[str, dict[str, Tensor]]:
    """Tensors named GROUP/NAME, by group and then by name."""
    groups: dict[str, dict[str, Tensor]] = {}
    for key, tensor in tensors.items():
        group, _, name = key.partition("/")
        groups.setdefault(group, {})[name] = tensor
    return groups


def optimiser_tensors(network: nn.Module, optimiser: Optimizer) -> dict[str, Tensor]:
    named = network.named_parameters()
    return {f"{slot}/{name}": tensor for name, each in named for slot, tensor in optimiser.state[each].items()}


def restore_optimiser(network: nn.Module, optimiser: Optimizer, slots: dict[str, dict[str, Tensor]]) -> None:
    for name, parameter in network.named_parameters():
        for slot in (slot for slot, values in slots.items() if name in values):
            # Fused optimisers walk memory in order, so each moment needs its parameter's layout.
            like = parameter if slot != "step" else parameter.new_empty(())
            optimiser.state[parameter][slot] = torch.empty_like(like).copy_(slots[slot][name])

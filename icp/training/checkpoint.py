"""A trainer's resumable state, in one file, so that a save either happened or did not."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import psutil
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from ..base.errors import UserError
from ..base.storage import read_tensors, write_tensors
from ..metrics.figures import Check
from ..migrations import migrate_prior_state, migrate_state

STATE = Path("state", "state.safetensors")
PRIOR_STATE = Path("state", "prior.safetensors")
REMEDY = "Move the run's folder away to start again, or choose another --out."
SAVE_SECONDS = 60
CLOUD_SAVE_SECONDS = 20 * 60


@dataclass
class Progress:
    steps: int = 0
    seconds: float = 0.0
    skipped: int = 0  # of `steps`, those that were passed over to end on time
    hardware: list[str] = field(default_factory=list)
    history: list[Check] = field(default_factory=list)  # a model's validation checks
    kept_step: int = 0  # the step of the weights to deliver
    lowest: dict[str, float] = field(default_factory=dict)  # the least validation loss of each of a prior's networks
    loss_scaler: dict[str, Any] = field(default_factory=dict)  # its state, under float16

    def note_hardware(self, hardware: str) -> None:
        if self.hardware[-1:] != [hardware]:
            self.hardware.append(hardware)


@dataclass(frozen=True)
class Checkpoint:
    """`tensors` are named GROUP/NAME. The groups are `learner`, `kept`, and each of the optimiser's slots."""

    record: dict[str, Any]
    tensors: dict[str, Tensor]

    @classmethod
    def of(
        cls,
        learner: nn.Module,
        optimiser: Optimizer,
        kept: dict[str, Tensor],
        progress: Progress,
        identity: dict[str, Any],
    ) -> Self:
        tensors = {f"learner/{name}": tensor for name, tensor in learner.state_dict().items()}
        tensors |= {f"kept/{name}": tensor for name, tensor in kept.items()}
        for name, parameter in learner.named_parameters():
            tensors |= {f"{slot}/{name}": tensor for slot, tensor in optimiser.state.get(parameter, {}).items()}
        return cls({"progress": asdict(progress), **identity}, tensors)

    @classmethod
    def of_run(cls, folder: Path) -> Self:
        path = folder / STATE
        tensors, record = read_tensors(path, REMEDY)
        if not {"progress", "training", "data"} <= record.keys():
            raise UserError(f"{path} is not the state of a run. {REMEDY}")
        return cls(*migrate_state(record, tensors, path))

    @classmethod
    def of_prior(cls, folder: Path) -> Self | None:
        path = folder / PRIOR_STATE
        if not path.exists():
            return None
        tensors, record = read_tensors(path, "Delete it, and the prior starts again.")
        return cls(*migrate_prior_state(record, tensors, path))

    def write(self, path: Path) -> None:
        write_tensors(path, self.tensors, self.record)

    def restore(self, learner: nn.Module, optimiser: Optimizer, path: Path) -> tuple[Progress, dict[str, Tensor]]:
        """Put the saved state into both, and give the progress and the kept weights."""
        groups: dict[str, dict[str, Tensor]] = {}
        for key, tensor in self.tensors.items():
            group, _, name = key.partition("/")
            groups.setdefault(group, {})[name] = tensor
        kept = groups.pop("kept", {})
        try:
            learner.load_state_dict(groups.pop("learner"))
            _restore_optimiser(learner, optimiser, groups)
            return Progress(**self.record["progress"]), kept
        except (KeyError, TypeError, RuntimeError) as error:
            raise UserError(f"{path} does not fit this run's networks. {REMEDY}") from error


def _restore_optimiser(learner: nn.Module, optimiser: Optimizer, slots: dict[str, dict[str, Tensor]]) -> None:
    for name, parameter in learner.named_parameters():
        for slot, saved in slots.items():
            if name in saved:
                # Fused optimisers walk memory in order, so each moment needs its parameter's layout.
                like = parameter.new_empty(()) if slot == "step" else parameter
                optimiser.state[parameter][slot] = torch.empty_like(like).copy_(saved[name])


def save_seconds(path: Path) -> int:
    """The time between saves. A replaced file may stay in Google Drive's bin, and would soon fill the user's quota."""
    place = path.resolve()
    drives = [each.mountpoint for each in psutil.disk_partitions(all=True) if "drive" in each.fstype.lower()]
    if any(place.is_relative_to(drive) for drive in drives):
        return CLOUD_SAVE_SECONDS
    return SAVE_SECONDS

"""The processes that train one run together. Usually there is one, and then nothing here waits for anything."""

from dataclasses import dataclass

import torch
from accelerate import Accelerator
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from ..config.options import Spread
from ..objective.games import scale_gradient

LEAST_SHARE = 32  # images; a GPU takes about as long over fewer, and would lose its captured step


@dataclass(frozen=True)
class Team:
    """If not `together`, each of the launcher's processes is a team of one, with runs of its own."""

    accelerator: Accelerator
    together: bool = True

    @property
    def size(self) -> int:
        return self.accelerator.num_processes if self.together else 1

    @property
    def rank(self) -> int:
        return self.accelerator.process_index if self.together else 0

    @property
    def leads(self) -> bool:
        """Whether this is the process that checks, saves and scores."""
        return self.rank == 0

    def synchronised(self, module: nn.Module) -> nn.Module:
        """Buffers that are not saved are constants, or follow from the others, so they are never sent."""
        if self.size == 1:
            return module
        unsaved = dict(module.named_buffers(remove_duplicate=False)).keys() - module.state_dict().keys()
        DistributedDataParallel._set_params_and_buffers_to_ignore_for_model(module, sorted(unsaved))
        return self.accelerator.prepare_model(module, device_placement=False, evaluation_mode=False)

    def any(self, value: bool) -> bool:
        """Whether `value` holds in any process. This and the methods below must be called by every process."""
        return value if self.size == 1 else bool(self.mean(torch.tensor(float(value), device=self.accelerator.device)))

    def least(self, value: int) -> int:
        if self.size == 1:
            return value
        return int(self.accelerator.gather(torch.tensor([value], device=self.accelerator.device)).min())

    def mean(self, values: Tensor) -> Tensor:
        return values if self.size == 1 else self.accelerator.reduce(values, "mean")

    def gather(self, rows: Tensor) -> Tensor:
        """The rows of all processes. Each then finds the same loss, and the mean of their gradients is that loss's."""
        if self.size == 1:
            return rows
        shares = list(self.accelerator.gather(rows.detach().contiguous()).chunk(self.size))
        shares[self.rank] = scale_gradient(rows, self.size)
        return torch.cat(shares)

    def wait(self) -> None:
        if self.size > 1:
            self.accelerator.wait_for_everyone()


def arrange(spread: Spread | None, processes: int, on_gpus: bool, runs: int, batch: int) -> tuple[bool, str]:
    """Whether several processes share each run's batch, and a sentence that says what will happen."""
    small = on_gpus and batch // processes < LEAST_SHARE
    if spread == "batch" or (spread != "runs" and not small):
        return True, (
            f"{processes} processes share each batch of {batch:,}, without CUDA graphs. Terms that compare images see "
            "the whole batch. --spread runs would give each process runs of its own."
        )
    idle = f" {processes - runs} will be idle: add seeds to use them." if runs < processes else ""
    return (
        False,
        f"Each of the {processes} processes trains runs of its own.{idle} --spread batch would split each batch.",
    )

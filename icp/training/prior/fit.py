"""The prior's training loop. Like a run's, it saves as it goes, and goes on from there after any stop."""

import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from torch import Tensor

from ...base.errors import UserError
from ...base.storage import read_tensors, write_tensors
from ...data.progress import step_bar
from ...prior.learning import Losses
from ..loop.batches import derive_seed
from ..loop.fit import SAVE_SECONDS, Stopped, deferred_signals
from ..loop.machine import Machine
from ..loop.muon import Muon
from ..runs.deadline import Deadline
from ..runs.state import grouped, optimiser_tensors, restore_optimiser

RATE, WEIGHT_DECAY = 5e-3, 0.05
WARM_UP, DECAYING = 50, 0.6  # steps, and the last share of the steps
CHECKS, CHECK_EVERY = 20, 25  # at most this many, and at least this many steps apart
OVERFITS = 1.02  # a network's validation loss over its lowest so far, from which earlier weights are kept


@dataclass
class Progress:
    """`lowest` has each network's lowest validation loss."""

    steps: int = 0
    seconds: float = 0.0
    lowest: dict[str, float] = field(default_factory=dict)
    skipped: int = 0  # of `steps`, to end on time


class Fit:
    """`state` is the file to resume from, if any. One that was saved under another `identity` is started afresh."""

    def __init__(
        self, losses: Losses, checks: Losses | None, machine: Machine, state: Path | None, identity: dict[str, object]
    ) -> None:
        self.prior, self.losses, self.checks = losses.prior, losses, checks
        self.machine, self.state, self.identity = machine, state, identity
        self.rate = torch.tensor(RATE, device=machine.device)
        self.optimiser = Muon(
            [{"params": [*self.prior.parameters()], "lr": self.rate}], WEIGHT_DECAY, machine.bf16, False
        )
        self.generator = torch.Generator(machine.device)
        self.progress, self.kept = Progress(), {name: each.clone() for name, each in self.prior.state_dict().items()}
        if state and state.exists():
            self._restore(state)

    def run(self, steps: int, seed: int, save_every: int | None = None, seconds: float | None = None) -> Progress:
        """Train, and leave each network with the latest weights at which it did not yet overfit."""
        progress, every = self.progress, max(CHECK_EVERY, steps // CHECKS)
        saved = time.monotonic()
        began, deadline = saved - progress.seconds, seconds and Deadline(seconds, steps - progress.steps)
        bar = step_bar("prior", steps, progress.steps)
        with bar, deferred_signals() as signals:
            while (step := progress.steps) < steps:
                self.rate.fill_(RATE * min(1, (step + 1) / min(WARM_UP, steps / 4), (1 - step / steps) / DECAYING))
                self.step(derive_seed(seed, step))
                # The next check, and the last step, are never passed over.
                room = max(0, min(-(step + 1) % every, steps - step - 1) - 1)
                skipped = min(room, deadline.excess(steps - step - 1)) if deadline else 0
                progress.steps, progress.seconds = step + 1 + skipped, time.monotonic() - began
                progress.skipped += skipped
                bar.update(1 + skipped)
                if progress.steps % every == 0 or progress.steps == steps:
                    bar.set_postfix(self._check(steps), refresh=False)
                asked = save_every and progress.steps % save_every == 0
                if signals or asked or progress.steps == steps or time.monotonic() - saved > SAVE_SECONDS:
                    self._save()
                    saved = time.monotonic()
                if signals:
                    raise Stopped(signals[0])
        self.prior.load_state_dict(self.kept)
        return progress

    def step(self, seed: int) -> None:
        self.optimiser.zero_grad()
        self._losses(self.losses, seed)[1].sum().backward()
        self.optimiser.step()

    def _losses(self, losses: Losses, seed: int) -> tuple[list[str], Tensor]:
        with torch.autocast(self.machine.device.type, torch.bfloat16, enabled=self.machine.bf16):
            found = losses(self.generator.manual_seed(seed))
        return list(found), torch.stack(list(found.values()))

    @torch.no_grad()
    def _check(self, steps: int) -> dict[str, float]:
        """Each loss has the name of its network. Without validation pictures, the latest weights are kept."""
        batches = [self._losses(self.checks or self.losses, seed) for seed in range(min(8, 1 + steps // 100))]
        found = dict(zip(batches[0][0], torch.stack([each for _, each in batches]).mean(0).tolist(), strict=True))
        if not all(abs(loss) < float("inf") for loss in found.values()):
            raise UserError("The prior's loss stopped being finite. Try --fp32, or go without it: --prior-steps 0.")
        for network, loss in found.items():
            lowest = self.progress.lowest[network] = min(loss, self.progress.lowest.get(network, loss))
            if loss <= OVERFITS * lowest + 1e-3 or not self.checks:
                weights = self.prior.get_submodule(network).state_dict(prefix=f"{network}.")
                self.kept |= {name: each.clone() for name, each in weights.items()}
        return found

    def _save(self) -> None:
        if self.state:
            tensors = {f"prior/{name}": each for name, each in self.prior.state_dict().items()}
            tensors |= {f"kept/{name}": each for name, each in self.kept.items()}
            tensors |= optimiser_tensors(self.prior, self.optimiser)
            write_tensors(self.state, tensors, {"identity": self.identity, "progress": asdict(self.progress)})

    def _restore(self, state: Path) -> None:
        tensors, record = read_tensors(state, "Delete it, and the prior starts again.")
        if record.get("identity") == self.identity:
            groups = grouped(tensors)
            self.prior.load_state_dict(groups.pop("prior"))
            self.progress, self.kept = Progress(**record["progress"]), groups.pop("kept")
            restore_optimiser(self.prior, self.optimiser, groups)

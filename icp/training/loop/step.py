"""One optimiser step. On a GPU it is captured once and replayed, since launches, not arithmetic, bound it."""

import torch
from torch import Tensor

from ...base.errors import caution
from . import replay
from .batches import derive_seed
from .learner import Learner
from .machine import Machine
from .muon import Muon

EAGER_STEPS = 3  # before capture, so that the optimiser's state exists and cuDNN has chosen its kernels
CHECKED_STEPS = 3  # after it, which are also taken plainly
PRETRAINED_RATE = 0.1  # a pretrained trunk learns at this share of the rate


class Stepper:
    """Call it with a step's number and batch. It gives the terms, in the order of `names`.

    Only the few steps that check a CUDA graph wait for the device.
    """

    def __init__(self, learner: Learner, machine: Machine) -> None:
        self.learner, self.machine, self.settings = learner.to(machine.device).train(), machine, learner.settings
        self.synchronised = machine.team.synchronised(learner)
        learner.objective.gather = machine.team.gather
        self.optimiser = _optimiser(learner, machine)
        self.generator = torch.Generator(machine.device)
        self.names: list[str] = []
        self.captures = machine.graphs
        self.replay: replay.Step | None = None
        self.updating = False  # whether the weights are halfway through a step
        self._calls = 0
        self._inputs: list[Tensor] = []

    def __call__(self, step: int, batch: list[Tensor]) -> Tensor:
        # A captured step reads and writes fixed addresses, so all that varies is copied into place.
        self._inputs = self._inputs or [torch.empty_like(tensor, device=self.machine.device) for tensor in batch]
        for fixed, tensor in zip(self._inputs, batch, strict=True):
            fixed.copy_(tensor, non_blocking=fixed.is_cuda)  # MPS could read the batch after it was freed
        for group in self.optimiser.param_groups:
            group["lr"].fill_(self.settings.rate(step) * group["share"])
        self.learner.before_step(step)
        seed = derive_seed(self.settings.seed, self.machine.team.rank, step)
        self._calls += 1
        if self.captures and EAGER_STEPS < self._calls <= EAGER_STEPS + CHECKED_STEPS:
            return self._checked(seed)
        return self._take(self.replay or self._update, seed)

    def _take(self, step: replay.Step, seed: int) -> Tensor:
        self.generator.manual_seed(seed)
        if step is self.replay:
            return step()
        with torch.random.fork_rng(devices=[]):  # dropout, in a user's own network, draws from the global generator
            torch.default_generator.manual_seed(seed + 1)
            return step()

    def _update(self) -> Tensor:
        self.optimiser.zero_grad()
        loss, terms = self.synchronised(self.generator, self.machine.bf16, *self._inputs)
        loss.backward()
        self.updating = True
        self.optimiser.step()
        self.learner.objective.after_step()
        self.updating, self.names = False, list(terms)
        return torch.stack(list(terms.values())).detach()

    def _checked(self, seed: int) -> Tensor:
        """Replay the step, put the state back, and take it plainly. The plain one counts."""
        before, device = replay.Snapshot(self.learner, self.optimiser), self.machine.device
        try:
            self.optimiser.zero_grad()
            self.replay = self.replay or replay.capture(self._update, self.generator)
            self.updating = True
            before.restore()  # a term may have put a new tensor, which capturing leaves empty, in a buffer's place
            with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
                replayed = self._take(self.replay, seed).clone()
            after = replay.Snapshot(self.learner, self.optimiser)
            before.restore()
            terms = self._take(self._update, seed)
        except RuntimeError as error:
            cause = str(error.__context__ or error).strip().partition("\n")[0]
            self._go_without(f"The step could not be captured in a CUDA graph ({cause})")
        else:
            if terms.isfinite().all() and (
                what := replay.differing_term(self.names, replayed, terms) or after.difference(before)
            ):
                self._go_without(f"The step that a CUDA graph replays differs from the plain one in {what}")
            return terms
        before.restore()
        self.updating = False
        return self._take(self._update, seed)

    def _go_without(self, why: str) -> None:
        self.captures, self.replay = False, None
        self.generator = torch.Generator(self.machine.device)  # the old one may be stuck in the graph
        caution(f"{why}. Training goes on without the graph, more slowly.")


def _optimiser(learner: Learner, machine: Machine) -> torch.optim.Optimizer:
    shares: dict[float, list[Tensor]] = {}
    for name, parameter in learner.named_parameters():
        shares.setdefault(PRETRAINED_RATE if name.startswith("encoder.trunk.") else 1.0, []).append(parameter)
    groups: list[dict[str, object]] = [
        {"params": parameters, "share": share, "lr": torch.tensor(learner.settings.lr, device=machine.device)}
        for share, parameters in shares.items()
    ]
    decay = learner.settings.weight_decay
    if learner.settings.optimiser == "sgd":
        return torch.optim.SGD(groups, momentum=0.9, weight_decay=decay, fused=True)
    if learner.settings.optimiser == "muon":
        return Muon(groups, decay, machine.bf16, machine.graphs)
    return torch.optim.AdamW(groups, weight_decay=decay, fused=True, capturable=machine.graphs)

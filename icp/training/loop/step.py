"""One optimiser step. On a GPU it is captured once and replayed, since launches, not arithmetic, bound it."""

import torch
from torch import Tensor

from ...base.errors import caution
from .batches import derive_seed
from .learner import Learner
from .machine import Machine
from .muon import Muon

EAGER_STEPS = 3  # before capture, so that the optimiser's state exists and cuDNN has chosen its kernels
PRETRAINED_RATE = 0.1  # a pretrained trunk learns at this share of the rate


class Stepper:
    """Call it with a step's number and batch. It gives the terms, in the order of `names`, and never waits."""

    def __init__(self, learner: Learner, machine: Machine) -> None:
        self.learner, self.machine, self.settings = learner.to(machine.device).train(), machine, learner.settings
        self.synchronised = machine.team.synchronised(learner)
        learner.objective.gather = machine.team.gather
        self.optimiser = _optimiser(learner, machine)
        self.generator = torch.Generator(machine.device)
        self.names: list[str] = []
        self.captures = machine.graphs
        self.updating = False  # whether the weights are halfway through a step
        self._calls = 0
        self._graph: torch.cuda.CUDAGraph | None = None
        self._inputs: list[Tensor] = []
        self._terms = torch.empty(0)

    def __call__(self, step: int, batch: list[Tensor]) -> Tensor:
        # A captured step reads and writes fixed addresses, so all that varies is copied into place.
        self._inputs = self._inputs or [torch.empty_like(tensor, device=self.machine.device) for tensor in batch]
        for fixed, tensor in zip(self._inputs, batch, strict=True):
            fixed.copy_(tensor, non_blocking=fixed.is_cuda)  # MPS could read the batch after it was freed
        for group in self.optimiser.param_groups:
            group["lr"].fill_(self.settings.rate(step) * group["share"])
        self.learner.before_step(step)
        if self.captures and self._calls == EAGER_STEPS:
            self._capture()
        self._calls += 1
        seed = derive_seed(self.settings.seed, self.machine.team.rank, step)
        self.generator.manual_seed(seed)
        if self._graph:
            self._graph.replay()
            return self._terms
        with torch.random.fork_rng(devices=[]):  # dropout, in a user's own network, draws from the global generator
            torch.default_generator.manual_seed(seed + 1)
            self._update()
        return self._terms

    def _update(self) -> None:
        self.optimiser.zero_grad()
        loss, terms = self.synchronised(self.generator, self.machine.bf16, *self._inputs)
        loss.backward()
        self.updating = True
        self.optimiser.step()
        self.learner.objective.after_step()
        self.updating = False
        self.names, self._terms = list(terms), torch.stack(list(terms.values()))

    def _capture(self) -> None:
        """The caller has made a stream of this run's own the current one."""
        try:
            graph = torch.cuda.CUDAGraph()
            if torch.__version__ < "2.14":  # later ones find the generator themselves
                graph.register_generator_state(self.generator)
            self.optimiser.zero_grad()
            with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
                self._update()
            self._graph = graph
        except RuntimeError as error:
            # Capturing runs nothing, so the weights are as they were. The generator may be stuck in it.
            self.generator, self.updating = torch.Generator(self.machine.device), False
            cause = str(error.__context__ or error).strip().partition("\n")[0]
            caution(f"The step could not be captured in a CUDA graph ({cause}). Training goes on without, more slowly.")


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

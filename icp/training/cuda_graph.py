"""Capturing a step in a CUDA graph, since launches, not arithmetic, bound these small networks on a GPU.

The first replays are held to what the plain step does. If they differ, or the capture fails, training goes on plainly.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from ..base.devices import out_of_memory
from ..base.errors import caution

Update = Callable[[list[Tensor], torch.Generator], Tensor]  # takes one step on a batch, and gives its terms
Replay = Callable[[], Tensor]
State = dict[str, Tensor]

EAGER_STEPS = 3  # before capture, so that the optimiser's state exists and cuDNN has chosen its kernels
CHECKED_STEPS = 3  # after it, which are also taken plainly
# Some kernels add in any order, so two plain steps differ a little too. One on stale values differs wholly.
TERMS_TOLERANCE = 0.02
CHANGE_TOLERANCE = 0.25


class GraphedStep:
    """Call it in place of `update`, with a batch and a seed. Only the few steps that it checks wait for the device."""

    def __init__(
        self, update: Update, learner: nn.Module, optimiser: Optimizer, names: Callable[[], list[str]]
    ) -> None:
        self.update = update
        self.learner = learner
        self.optimiser = optimiser
        self.names = names
        self.device = next(learner.parameters()).device
        self.generator = torch.Generator(self.device)
        self.stream = torch.cuda.Stream(self.device) if self.device.type == "cuda" else None
        self.replay: Replay | None = None
        self.given_up = False
        self._calls = 0
        self._inputs: list[Tensor] = []

    def __call__(self, batch: list[Tensor], seed: int) -> Tensor:
        # A captured step reads and writes fixed addresses, so each batch is copied into place.
        if not self._inputs:
            self._inputs = [torch.empty_like(tensor, device=self.device) for tensor in batch]
        for fixed, tensor in zip(self._inputs, batch, strict=True):
            fixed.copy_(tensor, non_blocking=True)
        self._calls += 1
        with self._on_own_stream():
            if self.given_up or self._calls <= EAGER_STEPS:
                return self._plain(seed)
            if self._calls <= EAGER_STEPS + CHECKED_STEPS:
                return self._checked(seed)
            return self._replayed(seed)

    def _plain(self, seed: int) -> Tensor:
        return self.update(self._inputs, self.generator.manual_seed(seed))

    def _replayed(self, seed: int) -> Tensor:
        assert self.replay
        self.generator.manual_seed(seed)
        return self.replay()

    def _checked(self, seed: int) -> Tensor:
        """Replay the step, put the state back, and take it plainly. The plain one counts."""
        before = Snapshot(self.learner, self.optimiser)
        try:
            if self.replay is None:
                self._capture(seed, before)
            with torch.random.fork_rng(devices=[self.device] if self.stream else []):
                replayed = self._replayed(seed).clone()
            after = Snapshot(self.learner, self.optimiser)
        except RuntimeError as error:
            before.restore()
            cause = str(error.__context__ or error).strip().partition("\n")[0]
            what = "A CUDA graph does not fit in memory" if out_of_memory(error) else "The step could not be captured"
            self._give_up(f"{what} ({cause})")
            return self._plain(seed)
        before.restore()
        terms = self._plain(seed)
        if terms.isfinite().all():
            difference = differing_term(self.names(), replayed, terms) or after.difference(before)
            if difference:
                self._give_up(f"The step that a CUDA graph replays differs from the plain one in {difference}")
        return terms

    def _capture(self, seed: int, before: "Snapshot") -> None:
        """A capture that fails halfway can make torch 2.11 abort later. So its usual cause is ruled out beforehand."""
        with _refusing_to_wait(self.device):
            self._plain(seed)
        self.optimiser.zero_grad()
        self.replay = capture(lambda: self.update(self._inputs, self.generator), self.generator)
        before.restore()  # also since a term may have put a new tensor, which capturing leaves empty, in a buffer

    def _give_up(self, why: str) -> None:
        self.given_up = True
        self.replay = None
        self.generator = torch.Generator(self.device)  # the old one may be stuck in the graph
        caution(f"{why}. Training goes on without the graph, more slowly.")

    @contextmanager
    def _on_own_stream(self) -> Iterator[None]:
        """The default stream cannot be captured, and the steps before a capture must use the stream that is."""
        if self.stream is None:
            yield
            return
        outer = torch.cuda.current_stream(self.device)
        self.stream.wait_stream(outer)
        try:
            with torch.cuda.stream(self.stream):
                yield
        finally:
            outer.wait_stream(self.stream)


@contextmanager
def _refusing_to_wait(device: torch.device) -> Iterator[None]:
    """Reading a value on the host raises an ordinary error in this block."""
    if device.type != "cuda":
        yield
        return
    mode = torch.cuda.get_sync_debug_mode()
    torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode(mode)


def capture(step: Replay, generator: torch.Generator) -> Replay:
    """It runs nothing."""
    graph = torch.cuda.CUDAGraph()
    if torch.__version__ < "2.14":  # later ones find the generator themselves
        graph.register_generator_state(generator)
    with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
        terms = step()

    def replay() -> Tensor:
        graph.replay()
        return terms

    return replay


class Snapshot:
    """A copy of all that a step changes."""

    def __init__(self, module: nn.Module, optimiser: Optimizer) -> None:
        self.module, self.optimiser = module, optimiser
        self.saved = {name: tensor.clone() for name, tensor in self._live().items()}

    def restore(self) -> None:
        for name, tensor in self._live().items():
            tensor.copy_(self.saved.get(name, tensor))

    def difference(self, before: "Snapshot") -> str | None:
        """What differs between this copy and the present state, by a share of how far that has moved from `before`.

        The weights count as one, since a weight with no real gradient moves by rounding noise alone.
        """
        live, weights = self._live(), [name for name, _ in self.module.named_parameters()]
        groups = {"the weights": weights} | {f"the buffer {name}": [name] for name, _ in self.module.named_buffers()}
        for what, names in groups.items():
            now, other, old = ([state[name] for name in names] for state in (live, self.saved, before.saved))
            if not all(map(torch.equal, now, other)):
                allowed = CHANGE_TOLERANCE * _distance(now, old) + 1e-6 * _distance(now, [0 * each for each in now])
                if not _distance(now, other) <= allowed:
                    return what
        return None

    def _live(self) -> State:
        state = {name: each.detach() for name, each in (*self.module.named_parameters(), *self.module.named_buffers())}
        for name, parameter in self.module.named_parameters():
            state |= {f"{slot}/{name}": each for slot, each in self.optimiser.state.get(parameter, {}).items()}
        return state


def differing_term(names: list[str], replayed: Tensor, plain: Tensor) -> str | None:
    alike = replayed.float().isclose(plain.float(), TERMS_TOLERANCE, 1e-3, equal_nan=True).tolist()
    return next((f"the {name} term" for name, same in zip(names, alike, strict=True) if not same), None)


def _distance(first: list[Tensor], second: list[Tensor]) -> float:
    return float(torch.stack([(a.float() - b.float()).norm() for a, b in zip(first, second, strict=True)]).norm())

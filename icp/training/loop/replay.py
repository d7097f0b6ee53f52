"""Capturing a step in a CUDA graph, and holding its first replays to what the plain step does."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

Step = Callable[[], Tensor]  # takes one step, and gives its terms
State = dict[str, Tensor]

# Some kernels add in any order, so two plain steps differ a little too. One on stale values differs wholly.
TERMS_TOLERANCE, CHANGE_TOLERANCE = 0.02, 0.25


def capture(step: Step, generator: torch.Generator) -> Step:
    """It runs nothing. The caller has made a stream of this run's own the current one."""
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

"""The one training loop, for a model and for its prior, on a CPU, a GPU, or several processes and machines."""

import signal
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ..base.devices import out_of_memory
from ..base.errors import UserError
from ..config.settings import Optimisation
from ..data.progress import notify, step_bar
from .batches import derive_seed
from .checkpoint import Checkpoint, Progress, save_seconds
from .cuda_graph import GraphedStep
from .deadline import Deadline
from .machine import Machine
from .optim import make_optimiser
from .tracking import Logs

Terms = dict[str, Tensor]
LOSS_SCALE = 2.0**8  # to start with, under float16. Pixel losses are sums, and would overflow torch's default.


class Trainable(nn.Module, ABC):
    """All the networks that a trainer updates, and their loss."""

    @abstractmethod
    def forward(self, generator: torch.Generator, precision: torch.dtype, *batch: Tensor) -> tuple[Tensor, Terms]:
        """The loss, and its terms for the log. Everything random comes from `generator`."""

    def before_step(self, step: int) -> None:
        """Set the weights that follow a schedule."""

    def after_step(self) -> None:
        """Work that follows the optimiser's step."""


class Stopped(KeyboardInterrupt):
    """Training was asked to stop, and has saved."""

    def __init__(self, signal_number: int) -> None:
        super().__init__("Stopped and saved. The same command continues.")
        self.signal_number = signal_number


class Diverged(UserError):
    """A loss stopped being finite."""


class Trainer(ABC):
    """It steps, validates and saves. A subclass says what a batch is, and what validation does.

    A step depends only on the weights, the optimiser and its own number. So a run that resumes from `state` ends on
    the weights of an unbroken one.
    """

    def __init__(
        self, name: str, learner: Trainable, schedule: Optimisation, machine: Machine, state: Path, logs: Logs
    ) -> None:
        self.name = name
        self.learner = learner.to(machine.device).train()
        self.schedule = schedule
        self.machine = machine
        self.state = state
        self.logs = logs
        self.synchronised = machine.team.synchronised(learner)
        self.optimiser = make_optimiser(learner, schedule, machine)
        self.scaler = torch.GradScaler(machine.device.type, LOSS_SCALE, enabled=machine.precision == torch.float16)
        self.generator = torch.Generator(machine.device)
        self.passes = machine.accumulation  # over parts of the batch, for each step
        self.graph: GraphedStep | None = None
        self.progress = Progress()
        self.kept: dict[str, Tensor] = {}  # the weights to deliver, as `validate` chose them
        self.names: list[str] = []  # of the terms
        self._unlogged: list[Tensor] = []
        self._updating = False  # whether the weights are halfway through a step

    @abstractmethod
    def batch(self, step: int) -> list[Tensor]:
        """This process's share of the step's inputs."""

    @abstractmethod
    def validate(self) -> dict[str, float]:
        """Score validation data, update `kept`, and give the figures for the progress bar."""

    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """What is saved beside the weights, to tell whose they are."""

    @abstractmethod
    def diverged(self, what: str, step: int) -> Diverged:
        """The error for `what` having stopped being finite."""

    def fit(self, save_every: int | None = None, seconds: float | None = None) -> None:
        """Take the steps that are left. If they will not end in `seconds`, pass over some, to complete the schedule."""
        progress, team, steps = self.progress, self.machine.team, self.schedule.steps
        if progress.steps < steps:
            progress.note_hardware(self.machine.describe())
        # Reading the terms makes the host wait for the device, so a GPU does it seldom.
        log_every = 200 if self.machine.device.type == "cuda" else 10
        deadline = Deadline(seconds, steps - progress.steps) if seconds else None
        save_interval = save_seconds(self.state)
        last_save = time.monotonic()
        began = last_save - progress.seconds
        bar = step_bar(self.name, steps, progress.steps, disable=not team.leads or progress.steps == steps)

        with bar, deferred_signals() as signals:
            while progress.steps < steps:
                self.advance()
                log = progress.steps % log_every == 0
                # Processes must stop and save at the same step, so they decide together, and only now and then.
                decide = log or team.size == 1
                stop = decide and team.any(bool(signals))
                overdue = decide and team.any(time.monotonic() - last_save > save_interval)
                asked = save_every is not None and progress.steps % save_every == 0
                save = stop or overdue or asked or progress.steps == steps
                check = self.schedule.is_check(progress.steps)

                if log or check or save:
                    self.flush()
                if check:
                    bar.set_postfix(self.validate(), refresh=False)
                progress.seconds = time.monotonic() - began
                if save:
                    self.save()
                    last_save = time.monotonic()
                if stop:
                    raise Stopped(signals[0] if signals else signal.SIGTERM)
                if deadline and decide:
                    self.pass_over(team.least(deadline.excess(steps - progress.steps)))
                bar.update(progress.steps - bar.n)

    def advance(self) -> None:
        """Take one step. If the GPU's memory does not hold it, take it in more passes from now on."""
        step = self.progress.steps
        batch = self.batch(step)
        while True:
            try:
                terms = self._step(step, batch)
                break
            except RuntimeError as error:
                if not out_of_memory(error) or self._updating:
                    raise
                if not self._can_split(batch):
                    if step:
                        self.save_state()
                    raise
            self.passes *= 2
            self.graph = None
            notify(f"The GPU ran out of memory, so each step now accumulates its gradients over {self.passes} passes.")
        self._unlogged.append(terms.clone())
        self.progress.steps += 1

    def _step(self, step: int, batch: list[Tensor]) -> Tensor:
        for group in self.optimiser.param_groups:
            group["lr"].fill_(self.schedule.rate(step) * group["share"])
        self.learner.before_step(step)
        seed = derive_seed(self.schedule.seed, self.machine.team.rank, step)
        if self.graph:
            return self.graph(batch, seed)
        with torch.random.fork_rng(devices=[]):  # dropout, in a user's own network, draws from the global generator
            torch.default_generator.manual_seed(seed + 1)
            on_device = [each.to(self.machine.device) for each in batch]
            return self.update(on_device, self.generator.manual_seed(seed))

    def update(self, batch: list[Tensor], generator: torch.Generator) -> Tensor:
        """Forward, backward, and the optimiser's step. It gives the terms, in the order of `names`."""
        self.optimiser.zero_grad()
        passes = min(self.passes, max(1, len(batch[0]) // 2)) if batch else 1
        found = []
        for number in range(passes):
            share = [each[number::passes] for each in batch]
            weight = len(share[0]) / len(batch[0]) if batch else 1.0
            with self._exchanging_gradients(number == passes - 1):
                loss, terms = self.synchronised(generator, self.machine.precision, *share)
                self.scaler.scale(loss * weight).backward()
            found.append(torch.stack(list(terms.values())).detach() * weight)
        self.names = list(terms)
        self._updating = True
        self.scaler.step(self.optimiser)
        self.scaler.update()
        self.learner.after_step()
        self._updating = False
        return torch.stack(found).sum(0)

    def _exchanging_gradients(self, wanted: bool) -> AbstractContextManager[Any]:
        if wanted or self.machine.team.size == 1:
            return nullcontext()
        return self.machine.team.accelerator.no_sync(self.synchronised)

    def _can_split(self, batch: list[Tensor]) -> bool:
        """Each pass needs two images. Processes that share a step could not agree to split it halfway through."""
        return bool(batch) and len(batch[0]) >= 4 * self.passes and self.machine.team.size == 1

    def pass_over(self, count: int) -> None:
        """Move up to `count` steps along the schedule without taking them. One that ends in a check is always taken."""
        for _ in range(min(count, self.schedule.steps - self.progress.steps)):
            if self.schedule.is_check(self.progress.steps + 1):
                return
            self.progress.steps += 1
            self.progress.skipped += 1

    def flush(self) -> dict[str, float]:
        """Wait for the steps so far, and log the mean of each term. Every process must call it."""
        if not self._unlogged:
            return {}
        values = self.machine.team.mean(torch.stack(self._unlogged)).cpu()
        self._unlogged = []
        if not values.isfinite().all():
            row, column = (~values.isfinite()).nonzero()[0].tolist()
            raise self.diverged(f"the {self.names[column]} term", self.progress.steps - len(values) + row + 1)
        means = dict(zip(self.names, values.double().mean(0).tolist(), strict=True))
        self.log(means | {"lr": self.schedule.rate(self.progress.steps - 1)})
        return means

    def log(self, values: dict[str, float]) -> None:
        if self.machine.team.leads:
            self.logs.scalars(values, self.progress.steps)

    def save(self) -> None:
        self.save_state()

    def save_state(self) -> bool:
        """Whether it saved. Weights that are not finite are not: the last good save must outlive them."""
        if not self.machine.team.leads:
            return False
        if not all(tensor.cpu().isfinite().all() for tensor in self.learner.state_dict().values()):
            return False
        self.progress.loss_scaler = self.scaler.state_dict()
        Checkpoint.of(self.learner, self.optimiser, self.kept, self.progress, self.identity()).write(self.state)
        return True

    def restore(self, checkpoint: Checkpoint) -> None:
        self.progress, self.kept = checkpoint.restore(self.learner, self.optimiser, self.state)
        if self.progress.loss_scaler:
            self.scaler.load_state_dict(self.progress.loss_scaler)


@contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Note Ctrl-C and SIGTERM, so that the step in hand ends whole."""
    received: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    previous = {number: signal.signal(number, lambda number, _: received.append(number)) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)

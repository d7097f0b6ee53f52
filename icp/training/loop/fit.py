"""The one training loop, for a CPU, a GPU, and several processes or machines."""

import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ...base.devices import out_of_memory
from ...data.progress import step_bar
from ..runs.deadline import Deadline
from .machine import Machine
from .run import Diverged, Run

SAVE_SECONDS = 60


class Stopped(KeyboardInterrupt):
    """Training was asked to stop, and has saved."""

    def __init__(self, signal_number: int) -> None:
        super().__init__("Stopped and saved. The same command continues.")
        self.signal_number = signal_number


def fit(
    runs: Sequence[Run], machine: Machine, save_every: int | None = None, seconds: float | None = None
) -> list[Diverged]:
    """Take all the steps that `runs` have left, in turn. One that diverges drops out, and its error is returned.

    If they fall too far behind to end in `seconds`, they pass over some steps, and so still complete their schedules.
    """
    active = [run for run in runs if run.progress.steps < run.settings.steps]
    hardware = machine.describe(len(active))
    for run in active:
        run.progress.hardware += [] if run.progress.hardware[-1:] == [hardware] else [hardware]
    # Reading the terms makes the host wait for the device, so a GPU does it seldom.
    report_every = 200 if machine.device.type == "cuda" else 10
    bar = step_bar(
        ", ".join(dict.fromkeys(run.settings.method for run in runs)),
        total=sum(run.settings.steps for run in runs),
        initial=sum(run.progress.steps for run in runs),
        disable=not (active and machine.team.leads),
    )
    failures, turns, deadline = [], 0, seconds and Deadline(seconds, _left(active))
    saved = time.monotonic()
    began = {run: saved - run.progress.seconds for run in active}
    with bar, deferred_signals() as signals, _saving_if_memory_runs_out(active):
        while active:
            for run in active:
                run.advance()
            turns += 1
            bar.update(len(active))
            report = turns % report_every == 0
            # Processes must stop and save at the same step, so they decide together, and only now and then.
            decide = report or machine.team.size == 1
            stop = decide and machine.team.any(bool(signals))
            overdue = decide and machine.team.any(time.monotonic() - saved > SAVE_SECONDS)
            for run in list(active):
                steps = run.progress.steps
                done, check = steps == run.settings.steps, run.settings.is_check(steps)
                save = done or stop or overdue or bool(save_every and steps % save_every == 0)
                try:
                    if report or check or save:
                        bar.set_postfix(synergy=f"{run.flush()['synergy']:.4g}", refresh=False)
                    if check:
                        run.check()
                except Diverged as failure:
                    failures.append(failure)
                    active.remove(run)
                    continue
                run.progress.seconds = time.monotonic() - began[run]
                if save:
                    run.save(with_model=not done)
                if done:
                    active.remove(run)
            if deadline and decide and active and (excess := machine.team.least(deadline.excess(_left(active)))):
                left = _left(active)
                for run in active:
                    run.pass_over(excess // len(active))
                bar.update(left - _left(active))
            saved = time.monotonic() if overdue else saved
            if stop:
                raise Stopped(signals[0] if signals else signal.SIGTERM)
    return failures


def _left(runs: Sequence[Run]) -> int:
    return sum(run.settings.steps - run.progress.steps for run in runs)


@contextmanager
def _saving_if_memory_runs_out(runs: Sequence[Run]) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        for run in runs if out_of_memory(error) else ():
            if run.progress.steps and not run.stepper.updating and not run.is_unchecked:
                run.save(with_model=False)
        raise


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

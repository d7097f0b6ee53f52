"""Long preparation work: spread over threads in bounded memory, and reported on stderr."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from tqdm import auto, tqdm

LINE_SECONDS = 30

Job = TypeVar("Job")
Result = TypeVar("Result")


def notify(message: str) -> None:
    tqdm.write(message, file=sys.stderr)


class Lines(tqdm):
    """For a log that is no terminal, and so cannot redraw: a whole line now and then."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options | {"delay": LINE_SECONDS, "mininterval": LINE_SECONDS, "miniters": 1}, ncols=0)

    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        """tqdm also calls it to redraw, which a log has no need of."""

    def update(self, n: float | None = 1) -> bool | None:
        if due := super().update(n):
            print(self, file=sys.stderr, flush=True)
        return due

    def clear(self, nolock: bool = False) -> None:
        pass


def bar(description: str, total: int, unit: str = "image", **options: Any) -> tqdm:
    """A progress bar that appears only if the work takes a while. `options` are tqdm's."""
    options = {"desc": description, "total": total, "unit": unit, "delay": 1, "mininterval": 0.2} | options
    if sys.stderr.isatty() or "ipykernel" in sys.modules:
        return auto.tqdm(**options)
    return Lines(**options | {"leave": False})


def step_bar(description: str, total: int, initial: int, disable: bool = False) -> tqdm:
    return bar(description, total, "step", initial=initial, disable=disable, delay=0, mininterval=1, smoothing=0.05)


def in_threads(work: Callable[[Job], Result], jobs: Iterable[Job], most: int = 16) -> Iterator[Result]:
    """`map` on up to `most` threads. Unlike `Executor.map`, it reads only a few jobs ahead of its consumer."""
    threads = min(most, os.cpu_count() or 1)
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Result]] = deque()
    try:
        for job in jobs:
            pending.append(pool.submit(work, job))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)

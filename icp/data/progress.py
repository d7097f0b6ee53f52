"""Long preparation work: spread over threads in bounded memory, and reported on stderr."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from tqdm import tqdm

Job = TypeVar("Job")
Result = TypeVar("Result")


def notify(message: str) -> None:
    tqdm.write(message, file=sys.stderr)


def bar(description: str, total: int, unit: str = "image") -> tqdm:
    """A progress bar that appears only if the work takes a while."""
    return tqdm(desc=description, total=total, unit=unit, delay=1, mininterval=0.2 if sys.stderr.isatty() else 10)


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

"""Long work in the background, which a page asks after until it is done."""

import threading
import time
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

PATIENCE = 0.5  # seconds that a call waits for the work, before it answers with the progress
UNWANTED_AFTER = 20.0  # seconds in which no page asked

Result = TypeVar("Result")
Report = Callable[[str, float | None], None]  # what is being done, and the share of it that is done, if known


class Unfinished(Exception):
    def __init__(self, doing: str, share: float | None) -> None:
        super().__init__(doing)
        self.doing = doing
        self.share = share


class _Unwanted(Exception):
    pass


class _Job:
    def __init__(self, work: Callable[[Report], Any]) -> None:
        self.result: Any = None
        self.error: Exception | None = None
        self.progress: tuple[str, float | None] = ("Starting", None)
        self.asked = time.monotonic()
        self.thread = threading.Thread(target=self._run, args=[work], daemon=True)
        self.thread.start()

    def _run(self, work: Callable[[Report], Any]) -> None:
        try:
            self.result = work(self._report)
        except Exception as error:  # raised again in the call that asks next
            self.error = error

    def _report(self, doing: str, share: float | None) -> None:
        if time.monotonic() - self.asked > UNWANTED_AFTER:
            raise _Unwanted
        self.progress = (doing, share)


class Jobs(Generic[Result]):
    """Keeps the results of the last `most` keys. Work that no page asks after stops when it next reports."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._jobs: dict[Hashable, _Job] = {}
        self._lock = threading.Lock()

    def result(self, key: Hashable, work: Callable[[Report], Result], patience: float | None = None) -> Result:
        """What `work` gives, done once for each key. It raises `Unfinished` until then. A failure is not kept."""
        with self._lock:
            job = self._jobs.pop(key, None) or _Job(work)
            job.asked = time.monotonic()
            self._jobs = dict([*self._jobs.items(), (key, job)][-self._most :])
        job.thread.join(patience or PATIENCE)
        if job.thread.is_alive():
            raise Unfinished(*job.progress)
        if job.error is None:
            return job.result
        with self._lock:
            if self._jobs.get(key) is job:
                del self._jobs[key]
        if isinstance(job.error, _Unwanted):
            raise Unfinished("Starting", None)
        raise job.error

"""Results that are slow to compute, and that several threads may ask for at once."""

from collections.abc import Callable, Hashable
from threading import Lock
from typing import Any, TypeVar
from weakref import WeakValueDictionary

Result = TypeVar("Result")


class Remembered:
    """The `most` results that were used last. A thread that asks for one in the making waits for it."""

    def __init__(self, most: int) -> None:
        self.most = most
        self._results: dict[Hashable, Any] = {}
        self._turns: WeakValueDictionary[Hashable, Lock] = WeakValueDictionary()
        self._lock = Lock()

    def __reduce__(self) -> tuple[type, tuple[int]]:
        """A copy starts empty, since locks cannot be copied."""
        return Remembered, (self.most,)

    def get(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """`compute` never gives None."""
        with self._lock:
            turn = self._turns.setdefault(key, Lock())
        with turn:
            result = self._results.get(key)
            if result is None:
                result = compute()
            with self._lock:
                self._results.pop(key, None)
                self._results[key] = result
                if len(self._results) > self.most:
                    del self._results[next(iter(self._results))]
        return result

"""Reading CIFAR's pickled batches without letting them call anything, not even NumPy."""

import io
import pickle
from typing import Any

import numpy as np


class _Inert:
    """Stands in for NumPy's array and dtype constructors, and only remembers what it was given."""

    def __init__(self, *arguments: Any) -> None:
        self.values = arguments

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.values = state

    def as_bytes(self) -> np.ndarray:
        if len(self.values) == 4:  # protocol 5
            data, _, shape, order = self.values
        else:
            _, shape, _, fortran, data = self.values
            order = "F" if fortran else "C"
        raw = data.encode("latin1") if isinstance(data, str) else data
        return np.frombuffer(raw, np.uint8).reshape(shape, order=order)


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "numpy" and name in ("_reconstruct", "_frombuffer", "ndarray", "dtype"):
            return _Inert
        if (module, name) == ("_codecs", "encode"):  # how Python 3 writes bytes in protocol 2
            return lambda text, _: text
        raise pickle.UnpicklingError(f"it asks to run {module}.{name}")


def read(content: bytes) -> dict[str, Any]:
    """A pickled dictionary of plain values and uint8 arrays."""
    loaded = _Unpickler(io.BytesIO(content), encoding="latin1").load()
    return {text(key): value.as_bytes() if isinstance(value, _Inert) else value for key, value in loaded.items()}


def text(value: str | bytes) -> str:
    return value.decode("latin1") if isinstance(value, bytes) else value

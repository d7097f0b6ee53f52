"""Telling one of a user's terms from another. Its code is not saved with a run, so a mark stands for it."""

import hashlib
from collections.abc import Mapping, Set
from dataclasses import fields, is_dataclass

import numpy as np
from torch import Tensor, nn

from .term import Term

MODULE_FIELDS = set(vars(nn.Module()))
DEEPEST = 8


def term_mark(term: Term) -> str:
    """Its class, a hash of its layers and plain attributes, and a hash of all the values that it holds at any depth."""
    layers = [type(each).__name__ for each in term.modules()]
    shapes = [(name, tuple(tensor.shape)) for name, tensor in term.state_dict().items()]
    plain = [(name, value) for name, value in _attributes(term).items() if isinstance(value, int | float | str)]
    values = [_described(_attributes(each)) for each in term.modules()]
    return f"{type(term).__name__}-{_hashed((layers, shapes, sorted(plain)))}-{_hashed(values)}"


def _attributes(module: nn.Module) -> dict[str, object]:
    """Parameters and buffers are not among them. Those are state, which a run saves."""
    return {name: value for name, value in vars(module).items() if name not in MODULE_FIELDS}


def _described(value: object, depth: int = 0) -> object:
    """Plain data that is the same in every process. Of anything that is not data, only its name counts."""
    if value is None or isinstance(value, int | float | str | bytes):
        return value
    if depth == DEEPEST:
        return None
    if isinstance(value, Tensor | np.ndarray | np.generic):
        return _hashed(value.tolist())
    if is_dataclass(value) and not isinstance(value, type):
        value = {each.name: getattr(value, each.name) for each in fields(value)}
    if isinstance(value, Mapping):
        return sorted(repr(_described(pair, depth + 1)) for pair in value.items())
    if isinstance(value, Set):
        return sorted(repr(_described(each, depth + 1)) for each in value)
    if isinstance(value, list | tuple | range):
        return [_described(each, depth + 1) for each in value]
    return getattr(value, "__qualname__", type(value).__name__)


def _hashed(described: object) -> str:
    return hashlib.sha256(repr(described).encode()).hexdigest()[:8]

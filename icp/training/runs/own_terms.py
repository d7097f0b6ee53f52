"""The user's own terms in a run's settings. Their code is not saved, so a mark stands for each."""

import hashlib
from collections.abc import Sequence

from ...objective.terms.term import Term


def marks(terms: Sequence[Term]) -> tuple[str, ...]:
    """Each follows a term's class, layers and plain attributes such as a weight, so that a change is noticed."""
    return tuple(f"{type(term).__name__}-{hashlib.sha256(_described(term).encode()).hexdigest()[:8]}" for term in terms)


def _described(term: Term) -> str:
    layers = [type(each).__name__ for each in term.modules()]
    shapes = [(name, tuple(tensor.shape)) for name, tensor in term.state_dict().items()]
    plain = {name: value for name, value in vars(term).items() if isinstance(value, int | float | str)}
    del plain["training"]
    return repr((layers, shapes, sorted(plain.items())))

"""The table of variants."""

from typing import Any

from .residual.variant import Residual
from .sequential.variant import Sequential
from .standard.variant import Standard
from .variant import Values, Variant

# A run takes the first that applies.
VARIANTS: dict[str, Variant[Any]] = {"residual": Residual(), "sequential": Sequential(), "standard": Standard()}


def choose(values: Values) -> str:
    return next(name for name, variant in VARIANTS.items() if variant.applies(values))

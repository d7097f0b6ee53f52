"""The table of variants."""

from typing import Any

from .residual.variant import Residual
from .sequential.variant import Sequential
from .standard.variant import Standard
from .variant import Values, Variant

# A run takes the last that applies.
VARIANTS: dict[str, Variant[Any]] = {"standard": Standard(), "sequential": Sequential(), "residual": Residual()}


def choose(values: Values) -> str:
    return next(name for name, variant in reversed(VARIANTS.items()) if variant.applies(values))

"""What the library says when the input is wrong or doubtful, as opposed to when the library itself is wrong."""

import warnings
from numbers import Integral, Real
from typing import Any

LARGEST = 10**12  # far above any useful setting, and far enough below the end of float32


class UserError(ValueError):
    """A mistake that the user can mend. Its message gives the cause and the remedy; commands exit 2 on it."""


class Caution(UserWarning):
    """A result was given, but it may not be the one that the user meant. Commands print it as one line."""


def caution(message: str) -> None:
    warnings.warn(message, Caution, stacklevel=3)


def check_number(name: str, value: Any, least: int, most: int = LARGEST, whole: bool = False) -> None:
    if not isinstance(value, Integral if whole else Real) or value < least or not value <= most:
        raise UserError(f"{name} must be a {'whole ' * whole}number from {least:,} to {most:,}, not {value!r}.")

"""What the library says when the input is wrong or doubtful, as opposed to when the library itself is wrong."""

import difflib
import warnings
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

LARGEST = 10**12  # far above any useful setting, and far enough below the end of float32


class UserError(ValueError):
    """A mistake that the user can mend. Its message gives the cause and the remedy; commands exit 2 on it."""


class Caution(UserWarning):
    """A result was given, but it may not be the one that the user meant. Commands print it as one line."""


def caution(message: str) -> None:
    warnings.warn(message, Caution, stacklevel=3)


def nearest(name: object, choices: Iterable[str]) -> str:
    """The end of a message about a wrong name: ` Did you mean 'right one'?`, or nothing if no choice is like it."""
    wrong, known = str(name).casefold(), {choice.casefold(): choice for choice in choices}
    holding = sorted((each for each in known if len(wrong) > 2 and wrong in each), key=len)
    found = (
        difflib.get_close_matches(wrong, known, 1, 0.8) or holding or difflib.get_close_matches(wrong, known, 1, 0.5)
    )
    return f" Did you mean {known[found[0]]!r}?" if found else ""


def check_number(name: str, value: Any, least: float, most: float = LARGEST, whole: bool = False) -> None:
    if not isinstance(value, Integral if whole else Real) or value < least or not value <= most:
        raise UserError(f"{name} must be a {'whole ' * whole}number from {least:,} to {most:,}, not {value!r}.")

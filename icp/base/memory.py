"""Refusing what cannot fit in memory, before the system ends the process for trying."""

import psutil

from .errors import UserError


def check_fits(size: float, what: str, remedy: str, available: int | None = None) -> None:
    """`size` and `available` are in bytes. By default the machine's whole memory is available."""
    available = available or psutil.virtual_memory().total
    if size > available:
        raise UserError(
            f"{what} would need {size / 1e9:,.0f} GB of memory, and there is {available / 1e9:,.0f} GB. {remedy}"
        )

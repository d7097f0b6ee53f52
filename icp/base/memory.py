"""Refusing what cannot fit in memory, before the system ends the process for trying."""

import psutil

from .errors import UserError


def check_fits(size: float, what: str, remedy: str, room: int | None = None) -> None:
    """`size` and `room` are in bytes. The room is the machine's whole memory, unless it is given."""
    room = room or psutil.virtual_memory().total
    if size > room:
        raise UserError(
            f"{what} would need {size / 1e9:,.0f} GB of memory, and there is {room / 1e9:,.0f} GB. {remedy}"
        )

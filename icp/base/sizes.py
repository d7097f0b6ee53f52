"""Sizes and times, as people write them."""

import re
import shutil
from pathlib import Path

from .errors import UserError, check_number

SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400}
SPAN = r"(\d+(?:\.\d+)?) *(s(?:ec)?|m(?:in)?|h|d) *"
LONGEST = 10**8  # seconds


def in_bytes(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.{int(size < 1e7)}f} MB"


def in_time(seconds: float) -> str:
    if seconds < 10:
        return f"{seconds:.2g} s"
    minutes = round(seconds / 60)
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{minutes} min" if minutes < 120 else f"{minutes // 60:,} h {minutes % 60} min"


def seconds_of(time: object) -> float:
    """Of a `--max-time`: words such as 1h30m, Slurm's 1:30:00, or from Python a number of seconds."""
    if isinstance(time, str):
        words = re.sub(r"^(\d+):(\d\d):(\d\d)$", r"\1h\2m\3s", time.strip().lower())
        if not re.fullmatch(f"(?:{SPAN})+", words):
            raise UserError(f"--max-time cannot be {time!r}. Write a time with its unit, such as 90s, 30m or 1h30m.")
        time = sum(float(amount) * SECONDS[unit[0]] for amount, unit in re.findall(SPAN, words))
    check_number("--max-time, in seconds,", time, 1, LONGEST)
    return float(time)  # type: ignore[arg-type]


def free_space(folder: Path) -> int:
    """On the disk where `folder` is, or would be."""
    folder = folder.absolute()
    return shutil.disk_usage(next(each for each in (folder, *folder.parents) if each.exists())).free


def check_space(size: int, what: str, folder: Path, remedy: str) -> None:
    if size > (free := free_space(folder)):
        raise UserError(f"{what} would take {in_bytes(size)} in {folder}, where {in_bytes(free)} is free. {remedy}")

"""Writing files so that a crash never leaves half of one, and a user's file is never replaced."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .errors import UserError

PARTIAL = ".partial-"
SHORT = 100  # characters of JSON that stay on one line
MANIFEST = ".icp-report.json"  # in a report's folder: the digest of each file that the report wrote, by its name


class Taken(UserError):
    def __str__(self) -> str:
        return f"{self.args[0]} already exists. Choose another name, or remove it first."


@contextmanager
def atomic(path: Path, new: bool = False) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which becomes `path` only if the block succeeds.

    If it must be `new`, a file that is at `path` by then stays, however lately it came.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f"{PARTIAL}{uuid.uuid4().hex[:8]}-{path.name[-40:]}")  # a name may be at the limit already
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        if new:
            try:
                path.touch(exist_ok=False)  # takes the name in one step, also on disks that have no hard links
            except FileExistsError:
                raise Taken(path) from None
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes, new: bool = False) -> None:
    with atomic(path, new) as scratch:
        scratch.write_bytes(content)


def write_json(path: Path, value: Any) -> None:
    write_bytes(path, (_laid_out(json.loads(json.dumps(value, allow_nan=False))) + "\n").encode())


def _laid_out(value: Any, margin: str = "") -> str:
    """JSON for people to read: what is long has a line for each key, or for each record or row of a list."""
    flat, inner = json.dumps(value), margin + " "
    if len(flat) > SHORT and isinstance(value, dict):
        lines = [f"{inner}{json.dumps(key)}: {_laid_out(each, inner)}" for key, each in value.items()]
    elif len(flat) > SHORT and isinstance(value, list) and isinstance(value[0], dict | list):
        lines = [inner + json.dumps(each) for each in value]
    else:
        return flat
    return "\n".join([flat[0], ",\n".join(lines), margin + flat[-1]])


def refuse_existing(path: Path) -> None:
    """A refusal before the work begins. The write itself must still ask for a `new` file."""
    if os.path.lexists(path):
        raise Taken(path)

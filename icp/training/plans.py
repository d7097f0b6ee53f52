"""What the options of a command become at the entrance. Nothing below it sees the options themselves."""

from dataclasses import dataclass
from pathlib import Path

from ..model.settings import Settings


@dataclass(frozen=True)
class Plan:
    """One run: its settings, its folder, and a command that makes it again."""

    settings: Settings
    folder: Path
    command: str


@dataclass(frozen=True)
class Job:
    """A command's runs, and the choices that do not change what they learn. `repos` has each folder's Hub id."""

    plans: list[Plan]
    data: Path | None
    fp32: bool
    threads: int | None
    save_every: int | None
    repos: dict[Path, str]

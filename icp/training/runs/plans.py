"""What the options of a command become. Nothing below it sees the options themselves."""

from dataclasses import dataclass, field
from pathlib import Path

from ...base.devices import Device
from ...config.options import Spread
from ...config.settings import Settings
from ...networks.own import Own
from ...objective.terms import Term
from .warm_start import Origin


@dataclass(frozen=True)
class Plan:
    """One run: its settings, its folder, and a command that makes it again.

    It may start from an `origin`, have the user's `own` networks and `terms`, and repeat a run with a known
    `reading` of the data.
    """

    settings: Settings
    folder: Path
    command: str
    origin: Origin | None = None
    own: Own = field(default_factory=Own)
    reading: int | None = None
    terms: tuple[Term, ...] = ()
    choice: str = ""  # a sentence on its variant, if that was chosen for the user


@dataclass(frozen=True)
class Job:
    """A command's runs, and the choices that do not change what they learn. `repos` has each folder's Hub id."""

    plans: list[Plan]
    data: object
    fp32: bool
    threads: int | None
    save_every: int | None
    repos: dict[Path, str]
    device: Device | None = None
    trackers: tuple[str, ...] = ()
    spread: Spread | None = None

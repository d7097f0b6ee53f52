"""What the options of a command become. Nothing below it sees the options themselves."""

from dataclasses import dataclass, field
from pathlib import Path

from ...config.options import Spread
from ...config.settings import Settings
from ...data import Dataset
from ...networks.own import Own
from ...objective.terms import Term
from .deadline import Timetable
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


@dataclass
class Job:
    """A command's runs, and the choices that do not change what they learn. `opened` has its data by each reading."""

    plans: list[Plan]
    data: object
    save_every: int | None = None
    push_to: str | None = None
    trackers: tuple[str, ...] = ()
    spread: Spread | None = None
    timetable: Timetable | None = None
    opened: dict[int, Dataset] = field(default_factory=dict)

    @property
    def repos(self) -> dict[Path, str]:
        """Each folder's Hub id. A repository holds one model, so several runs get suffixes for what sets them apart."""
        if self.push_to is None:
            return {}
        tails = {each.folder: each.folder.parts[-3:] for each in self.plans}
        varying = [index for index, column in enumerate(zip(*tails.values(), strict=True)) if len(set(column)) > 1]
        return {folder: "-".join([self.push_to, *(tail[i] for i in varying)]) for folder, tail in tails.items()}

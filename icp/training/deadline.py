"""Ending on time. The steps are chosen to fit beforehand, so this acts only if the machine then slows down."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Stage = Literal["steps", "prior", "scoring"]
PLANNED = 0.9  # of the time. The rest is for saves, and for the error of the estimate
LEAST = 0.25  # of the time that a stage needs, which it gets however late it is


class Deadline:
    """`steps` are to end within `seconds` from now."""

    def __init__(self, seconds: float, steps: int) -> None:
        self.at = time.monotonic() + seconds
        self.pace = PLANNED * seconds / max(1, steps)

    def excess(self, left: int) -> int:
        """How many of the steps that are `left` no longer fit."""
        return max(0, int(left - (self.at - time.monotonic()) / self.pace))


@dataclass
class Timetable:
    """When a command should end, by `time.monotonic`, and the seconds that each run's stages to come should take."""

    ends: float
    ahead: dict[Path, dict[Stage, float]]

    def begin(self, stage: Stage, folder: Path) -> float:
        """The share of the time left that falls to this stage of this run. Scoring cannot be hurried."""
        scoring = sum(stages["scoring"] for stages in self.ahead.values())
        flexible = sum(sum(stages.values()) for stages in self.ahead.values()) - scoring
        own = self.ahead[folder].pop(stage)
        share = (self.ends - time.monotonic() - scoring) * own / max(flexible, 1e-9)
        return max(share, LEAST * own, 1e-3)

    def end(self, folder: Path) -> None:
        del self.ahead[folder]

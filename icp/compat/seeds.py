"""Keeping what each seed gave in earlier releases."""

from collections.abc import Sequence

from ..objective.parts import Part
from ..objective.tasks import Task


def skip_spare_solvers(task: Task, parts: Sequence[Part], competition: bool) -> None:
    """Releases 1 and 2 drew the weights of a spare set of solvers before the critics'. The same draws are skipped."""
    task.solvers(parts, competition)

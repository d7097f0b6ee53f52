"""What a run's extra terms, and its variant's forward pass, are made from."""

from dataclasses import dataclass

from torch import nn

from ...data import Dataset
from ..architecture import Architecture
from ..settings import ObjectiveSettings
from ..tasks import Task


@dataclass(frozen=True)
class RunContext:
    """A phase is a share of `steps`, which are those of the run before any `--extend`."""

    settings: ObjectiveSettings
    steps: int
    architecture: Architecture
    task: Task
    encoder: nn.Module
    solvers: nn.ModuleList
    data: Dataset | None

"""The standard variant. The others extend it, and change only what differs from the paper."""

from torch import Tensor, nn

from ...objective.architecture import Architecture
from ...objective.tasks import Task
from ...objective.terms.context import RunContext
from ..variant import ForwardPass, Group, Values, Variant
from .forward_pass import StandardPass


class Standard(Variant[Group]):
    """The task's own networks. An edit is the changed code, decoded."""

    def applies(self, values: Values) -> bool:
        return True

    def networks(self, architecture: Architecture, task: Task) -> tuple[nn.Module, nn.ModuleList]:
        return task.networks(architecture)

    def initialise(
        self, architecture: Architecture, task: Task, encoder: nn.Module, solvers: nn.ModuleList, sample: Tensor
    ) -> None:
        task.initialise(architecture, encoder, solvers, sample)

    def forward_pass(self, settings: Group, run: RunContext) -> ForwardPass:
        return StandardPass()

    def edit(self, solvers: nn.ModuleList, before: Tensor, after: Tensor) -> Tensor:
        return solvers[0](after)

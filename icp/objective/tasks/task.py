"""What a task must supply: its networks, solver and loss, and how its answers are scored and shown."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar, Self

from torch import Tensor, nn

from ...metrics.figures import Scores
from ..architecture import Architecture
from ..parts import Part

Answers = Iterable[tuple[Tensor, Tensor]]  # a solver's raw output and its target, batch by batch


class Task(ABC):
    labelled: ClassVar[bool]  # whether the target is a label; otherwise it follows from the image
    draws: ClassVar[bool]  # whether the answers are images
    sums_errors: ClassVar[bool]  # whether the loss is a sum, so that the predictors' error should be one too
    check_rows: ClassVar[int]  # how many validation images a check in training scores
    plots: ClassVar[tuple[str, ...]]  # its own pictures, by their names in `publishing.plots`
    pipeline: ClassVar[str]  # the Hub's name for what the model does
    usage: ClassVar[str]  # the line of Python that the card shows
    may_collapse: ClassVar[bool] = False  # whether one code for all images could pass for a solution
    chosen: ClassVar[str] = ""  # the card's words for how `keeps` chose the weights, unless they are the last ones

    @classmethod
    @abstractmethod
    def of(cls, architecture: Architecture, smoothing: float = 0.0) -> Self:
        """The task of a model with this architecture. It refuses a network that cannot serve it."""

    @abstractmethod
    def networks(self, architecture: Architecture) -> tuple[nn.Module, nn.ModuleList]:
        """A new encoder, and its solvers."""

    @abstractmethod
    def initialise(
        self, architecture: Architecture, encoder: nn.Module, solvers: nn.ModuleList, sample: Tensor
    ) -> None:
        """Set the weights that a run starts from, given some training images."""

    @abstractmethod
    def solver(self, width: int, solo: bool) -> nn.Module:
        """A network from N×width codes to the raw output: the joint solver, or that of one part alone."""

    @abstractmethod
    def loss(self, output: Tensor, target: Tensor) -> Tensor:
        """A scalar that is a mean over the batch."""

    @abstractmethod
    def answer(self, output: Tensor) -> Tensor:
        """The raw output as people want it: probabilities, or images in [0, 1]."""

    @abstractmethod
    def scores(self, answers: Answers, detailed: bool = False) -> Scores:
        """The task's figures. `detailed` adds those that are worth having for the joint solver only."""

    @abstractmethod
    def error(self, answers: Answers) -> float:
        """The one figure that validation follows. Lower is better."""

    @abstractmethod
    def keeps(self, error: float, earlier: Sequence[float]) -> bool:
        """Whether the weights at a check with this validation error become the ones to deliver."""

    @abstractmethod
    def bound(self, answers: Answers) -> tuple[float, float]:
        """A lower bound on I(codes; t) in nats, and the most that this bound can show."""

    def target(self, images: Tensor, solve: Callable[[Tensor], Tensor]) -> Tensor:
        """What a solver is scored against, unless that is a label. `solve` gives its raw output for any images."""
        return images

    def solvers(self, parts: Sequence[Part], competition: bool) -> nn.ModuleList:
        """The joint solver and then, under competition, one for each part alone."""
        solo = [self.solver(part.width, solo=True) for part in parts if competition]
        return nn.ModuleList([self.solver(sum(part.width for part in parts), solo=False), *solo])

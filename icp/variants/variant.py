"""What a variant supplies: when it is used, its networks, its forward pass, its extra terms, and how it edits."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar

import torch
from torch import Tensor, nn

from ..objective.architecture import Architecture
from ..objective.objective import Objective
from ..objective.tasks import Task
from ..objective.terms.context import RunContext
from ..objective.terms.term import Term

Group = TypeVar("Group")  # the variant's own settings
Values = Mapping[str, Any]  # a run's settings under their saved keys. An earlier release's may lack some.


class Inputs(NamedTuple):
    """One step's N×C×H×W `images`, which the terms see, and the same as the encoder sees them, perhaps corrupted."""

    images: Tensor
    seen: Tensor
    second_view: Tensor | None  # only if a term compares two views
    labels: Tensor | None
    generator: torch.Generator | None


class Grid(Protocol):
    """`places` index a side×side×depth map that has been flattened."""

    side: int
    depth: int
    places: Tensor


class ForwardPass(nn.Module, ABC):
    """From a step's inputs to the objective's loss and terms. On a GPU it is captured, so `Term`'s rules hold here."""

    @abstractmethod
    def forward(self, encoder: nn.Module, objective: Objective, inputs: Inputs) -> tuple[Tensor, dict[str, Tensor]]: ...

    def before_step(self, step: int) -> None:
        """Set what follows a schedule."""


class Variant(ABC, Generic[Group]):
    """It has no state. `solvers` always has the joint one first, and codes are N×D."""

    departure: ClassVar[str] = ""  # how it differs from the paper, as a clause. If it does, its models bear its name
    parts_differ: ClassVar[bool] = False  # whether the parts hold different things, so that one can be moved alone
    width_follows_size: ClassVar[bool] = False  # whether y's width belongs to one size of picture
    warm_start: ClassVar[Values] = {}  # what changes in its presets, for a run that starts from a trained model

    @abstractmethod
    def applies(self, values: Values) -> bool:
        """Whether a run with these settings is of this variant, unless one after it in the registry applies."""

    def derived(self, values: Values, y_width: int) -> dict[str, Any]:
        """The settings that follow from a planned run's others. Every variant is asked, and may refuse them."""
        return {}

    def obstacle(self, backbone: str | None, y_widths: Sequence[int], own: Sequence[str]) -> str | None:
        """Why its presets cannot serve these flags and the user's `own` parts or networks, as half of a sentence."""
        return None

    @abstractmethod
    def networks(self, architecture: Architecture, task: Task) -> tuple[nn.Module, nn.ModuleList]:
        """A new encoder, and its solvers."""

    @abstractmethod
    def initialise(
        self, architecture: Architecture, task: Task, encoder: nn.Module, solvers: nn.ModuleList, sample: Tensor
    ) -> None:
        """Set the weights that a run starts from, given some training images."""

    def encoder_alone(self, architecture: Architecture, task: Task) -> nn.Module:
        """A new encoder that needs no solver, for a model of another task."""
        return self.networks(architecture, task)[0]

    def weights_alone(self, weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """A model's weights, under the names that they have beside `encoder_alone`."""
        return dict(weights)

    def inherited(self, origin: Architecture) -> dict[str, Any]:
        """The fields of its architecture that a run takes from the model that it starts from."""
        return {}

    @abstractmethod
    def forward_pass(self, settings: Group, run: RunContext) -> ForwardPass: ...

    def terms(self, settings: Group, run: RunContext) -> list[Term]:
        """What it adds to the method's terms."""
        return []

    def finish(self, settings: Group, encoder: nn.Module, batches: Iterable[Tensor], mirror: bool) -> None:
        """Change a trained model before it is measured. `batches` has training images, which the run may `mirror`."""

    def detail(self, architecture: Architecture) -> slice:
        """Where the codes hold a map of fine detail. It is their empty end, if nowhere."""
        width = sum(part.width for part in architecture.parts)
        return slice(width, width)

    def detail_grid(self, solvers: nn.ModuleList) -> Grid | None:
        """Where in the picture each number of the detail lies, if there is one."""
        return None

    def sketch(self, solvers: nn.ModuleList, codes: Tensor) -> Tensor:
        """The joint decoder's raw N×C×H×W without any detail. The codes may stop where the detail starts."""
        return solvers[0](codes)

    @abstractmethod
    def edit(self, solvers: nn.ModuleList, before: Tensor, after: Tensor) -> Tensor:
        """The raw N×C×H×W of the codes `after`, which were made from 1 or N codes `before`."""

    def learned_directions(self, architecture: Architecture, solvers: nn.ModuleList) -> dict[str, Tensor]:
        """By attribute, the steps that the decoder was trained to follow. They stop where the detail starts."""
        return {}

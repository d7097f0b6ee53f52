"""A family of residual networks, which a backbone's name chooses. Each may have terms and a pass of its own."""

from abc import ABC, abstractmethod

from torch import Tensor, nn

from ...networks.autoencoder import Autoencoder
from ...objective.architecture import Architecture
from ...objective.terms.context import RunContext
from ...objective.terms.term import Term
from ..variant import ForwardPass
from .copying import Copying
from .forward_pass import ResidualPass
from .networks import ResidualEncoder
from .settings import ResidualVariant


class Family(ABC):
    """`first` is the autoencoder of the same name in `AUTOENCODERS`. It serves alone, for a code with no detail."""

    @abstractmethod
    def networks(self, architecture: Architecture, first: Autoencoder) -> tuple[ResidualEncoder, nn.ModuleList]:
        """The solvers are a `ResidualDecoder` and then, under competition, a `SketchAlone` and the detail's own."""

    @abstractmethod
    def initialise(self, first: Autoencoder, encoder: ResidualEncoder, solvers: nn.ModuleList, colour: Tensor) -> None:
        """`colour` is a decoder's output for the data's mean colour."""

    def forward_pass(self, settings: ResidualVariant, run: RunContext) -> ForwardPass:
        return ResidualPass(settings.detail_solo, settings.copying_step(run.steps))

    def terms(self, settings: ResidualVariant, run: RunContext) -> list[Term]:
        if not run.architecture.competition:
            return []
        assert isinstance(run.encoder, ResidualEncoder)
        grid, start = run.encoder.decoder.grid, settings.copying_step(run.steps)
        return [Copying(run.architecture.parts, grid, run.settings.gamma, start)]


def maps_faces(architecture: Architecture) -> bool:
    """Whether the detail's grid favours the face. One that began on faces keeps its layout on other pictures."""
    return architecture.preprocessing.faces if architecture.face_map is None else architecture.face_map

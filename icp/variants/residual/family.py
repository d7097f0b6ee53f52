"""A family of residual networks, which a backbone's name chooses. Each may have terms and a pass of its own."""

from abc import ABC, abstractmethod

from torch import Tensor, nn

from ...networks.autoencoder import Autoencoder
from ...objective.architecture import Architecture
from ...objective.tasks import Reconstruct
from ...objective.terms.context import RunContext
from ...objective.terms.term import Scheduled, Term
from ..variant import ForwardPass
from .copying import Copying
from .even_synergy import EvenSynergy
from .first_stage import FirstStage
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
        return ResidualPass(settings.detail_solo, settings.copying_step(run.steps), _trains_sketch(settings, run))

    def terms(self, settings: ResidualVariant, run: RunContext) -> list[Term]:
        assert isinstance(run.encoder, ResidualEncoder) and isinstance(run.task, Reconstruct)
        parts, decoder = run.architecture.parts, run.encoder.decoder
        terms: list[Term] = []
        if run.architecture.competition:
            terms.append(Copying(parts, decoder.grid, run.settings.gamma, settings.copying_step(run.steps)))
        if _trains_sketch(settings, run):
            terms.append(FirstStage(run.task, parts[0], decoder.width, settings.sketch_beta))
        if settings.even_synergy:
            terms.append(EvenSynergy(run.task, Scheduled(run.settings.weight)))
        return terms


def _trains_sketch(settings: ResidualVariant, run: RunContext) -> bool:
    return bool(settings.sketch_beta) and len(run.architecture.parts) == 1


def maps_faces(architecture: Architecture) -> bool:
    """Whether the detail's grid favours the face. One that began on faces keeps its layout on other pictures."""
    return architecture.preprocessing.faces if architecture.face_map is None else architecture.face_map

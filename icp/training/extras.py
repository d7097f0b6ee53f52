"""The terms that a run's settings add to those of its method."""

from ..data import Dataset
from ..model.core import Model
from ..model.settings import Settings
from ..networks.detail import StagedEncoder
from ..networks.perception import Perception
from ..objective.parts import JOINT
from ..objective.staged import PARTING_STARTS
from ..objective.teaching.term import Teaching
from ..objective.terms import Term
from ..objective.terms.copying import Copying
from ..objective.terms.perceptual import Perceptual

TEACHING_STARTS = 0.4  # as a share of the steps


def extra_terms(model: Model, settings: Settings, data: Dataset | None) -> list[Term]:
    terms: list[Term] = []
    perception = Perception() if settings.perceptual else None
    if perception:
        # The first part's own pictures are the only others that people look at.
        solvers = [JOINT, model.parts[0].name] if settings.competition else [JOINT]
        terms.append(Perceptual(perception, settings.perceptual, solvers, model.architecture.focus))
    if names := model.architecture.edits:
        assert isinstance(model.encoder, StagedEncoder) and data is not None
        start = round(TEACHING_STARTS * settings.first_steps)
        terms.append(Teaching(model.encoder, data, names, settings.teaching, start, perception))
    if isinstance(model.encoder, StagedEncoder) and model.draws and settings.competition:
        terms.append(Copying(model.parts, model.encoder.painter.grid, settings.gamma, parting_step(settings)))
    return terms


def parting_step(settings: Settings) -> int:
    return round(PARTING_STARTS * settings.first_steps)

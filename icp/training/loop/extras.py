"""The terms of a run: those of its method, and those that its settings add."""

from ...compat.drawn_edits.term import DrawnEdits
from ...config.settings import Settings
from ...data import Dataset
from ...model.core import Model
from ...networks.detail import StagedEncoder
from ...networks.perception import Perception
from ...objective.methods import SOLVING, terms_of
from ...objective.parts import JOINT
from ...objective.pretexts import PRETEXTS
from ...objective.pretexts.term import Agreement
from ...objective.staged import PARTING_STARTS
from ...objective.terms import Term
from ...objective.terms.copying import Copying
from ...objective.terms.parting import Parting
from ...objective.terms.perceptual import Perceptual
from ...objective.terms.semi import SEMI
from ...objective.terms.term import Limits, Scheduled

TEACHING_STARTS = 0.4  # as a share of the steps
SEMI_RISES = 0.2  # the share of the steps over which the unlabelled images' weight rises from 0


def builtin_terms(settings: Settings) -> list[str]:
    """A pretext has its own synergy and solo, and parting its own independence."""
    replaced = [*(SOLVING if settings.pretext else ()), *(["independence"] if settings.parted else ())]
    return [name for name in terms_of(settings.method) if name not in replaced]


def limits(settings: Settings) -> Limits:
    squeeze = settings.squeezing if settings.squeeze else None
    return Limits(settings.correlation, settings.information, squeeze, settings.capacity_at)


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
        terms.append(DrawnEdits(model.encoder, data, names, settings.teaching, start, perception))
    if isinstance(model.encoder, StagedEncoder) and model.draws and settings.competition:
        terms.append(Copying(model.parts, model.encoder.painter.grid, settings.gamma, parting_step(settings)))
    if settings.parted:
        terms.append(Parting(model.parts, settings.gamma, round(settings.parting * settings.first_steps)))
    if settings.pretext:
        kind, weight = PRETEXTS[settings.pretext], Scheduled(settings.weight)
        terms.append(Agreement(kind, model.encoder, model.parts, settings.competition, weight))
    if settings.semi:
        rising = SEMI_RISES * settings.first_steps
        weight = Scheduled(lambda step: settings.semi_weight * settings.weight(step) * min(1, step / rising))
        terms.append(SEMI[settings.semi](weight, model.parts, (model.encoder, model.solvers[0])))
    return terms


def parting_step(settings: Settings) -> int:
    return round(PARTING_STARTS * settings.first_steps)

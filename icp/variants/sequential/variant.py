"""The sequential variant: the standard networks, with two parts that take turns in place of the paper's game."""

from typing import ClassVar

from ...objective.methods import stays_standard
from ...objective.terms.context import RunContext
from ...objective.terms.term import Term
from ..standard.variant import Standard
from ..variant import Values
from .settings import SequentialVariant
from .term import SolvedIndependence


class Sequential(Standard[SequentialVariant]):
    departure = (
        "y joins late, it gets no gradient from its own solver, and a solved regression that moves only y takes the "
        "place of the predictor game"
    )
    parts_differ = True
    warm_start: ClassVar[Values] = {"parting": 1e-9}  # z has settled already, so y joins at once

    def applies(self, values: Values) -> bool:
        paired = values.get("parting") and values["competition"] and len(values["parts"]) == 2
        return bool(paired) and not stays_standard(values.get("method"))

    def terms(self, settings: SequentialVariant, run: RunContext) -> list[Term]:
        return [SolvedIndependence(run.architecture.parts, run.settings.gamma, round(settings.parting * run.steps))]

"""The sequential variant: the standard networks, with two parts that take turns in place of the paper's game."""

from typing import ClassVar

from ...objective.terms.context import RunContext
from ...objective.terms.term import Term
from ..standard.variant import Standard
from ..variant import Values
from .settings import SequentialVariant
from .term import SolvedIndependence


class Sequential(Standard[SequentialVariant]):
    parts_differ = True
    warm_start: ClassVar[Values] = {"parting": 1e-9}  # z has settled already, so y joins at once

    def applies(self, values: Values) -> bool:
        return bool(values.get("parting") and values["competition"] and len(values["parts"]) == 2)

    def terms(self, settings: SequentialVariant, run: RunContext) -> list[Term]:
        return [SolvedIndependence(run.architecture.parts, run.settings.gamma, round(settings.parting * run.steps))]

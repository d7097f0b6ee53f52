"""One module for each loss by which `embed` makes two views of an image agree, and their table."""

from ..terms.context import RunContext
from ..terms.term import Scheduled, Term
from .byol import BYOL
from .moco import MoCo
from .pretext import Pretext
from .simclr import SimCLR
from .simsiam import SimSiam
from .swav import SwAV
from .term import Agreement
from .vicreg import VICReg

PRETEXTS: dict[str, type[Pretext]] = {
    "simclr": SimCLR,
    "moco": MoCo,
    "simsiam": SimSiam,
    "byol": BYOL,
    "swav": SwAV,
    "vicreg": VICReg,
}


def for_run(run: RunContext) -> list[Term]:
    if not run.settings.pretext:
        return []
    kind, weight = PRETEXTS[run.settings.pretext], Scheduled(run.settings.weight)
    return [Agreement(kind, run.encoder, run.architecture.parts, run.architecture.competition, weight)]

"""One module for each term of the objective, and the table from which a method names its own."""

from collections.abc import Callable

from .bottleneck import Bottleneck
from .capacity import Capacity
from .factorising import Factorising
from .independence import Independence
from .infomax import Infomax
from .moments import MomentsOfMeans, MomentsOfSamples
from .original import OriginalIndependence, OriginalInfomax
from .solving import Solo, Synergy
from .term import Setup, Term

TERMS: dict[str, Callable[[Setup], Term]] = {
    "bottleneck": Bottleneck,
    "synergy": Synergy,
    "solo": Solo,
    "infomax": Infomax,
    "independence": Independence,
    "infomax-original": OriginalInfomax,
    "independence-original": OriginalIndependence,
    "factorising": Factorising,
    "moments-of-means": MomentsOfMeans,
    "moments-of-samples": MomentsOfSamples,
    "capacity": Capacity,
}

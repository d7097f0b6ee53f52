"""One module for each term of the objective, and the table from which a method names its own."""

from collections.abc import Callable

from .bottleneck import Bottleneck
from .independence import Independence
from .infomax import Infomax
from .solving import Solo, Synergy
from .term import Setup, Term

TERMS: dict[str, Callable[[Setup], Term]] = {
    "bottleneck": Bottleneck,
    "synergy": Synergy,
    "solo": Solo,
    "infomax": Infomax,
    "independence": Independence,
}

"""Every method, as data for the one objective. Nothing else branches on a method's name."""

from collections.abc import Collection
from dataclasses import dataclass, field

from .parts import Constraint, Part

# The terms, by their names in `terms.TERMS`.
SOLVING = ("synergy", "solo")
FREE = ("synergy",)
COMPRESSED = ("bottleneck", "synergy")
INFORMATIVE = ("synergy", "infomax")
EQUATION_2 = ("bottleneck", "synergy", "infomax")
EQUATION_3 = ("bottleneck", "synergy", "solo", "infomax", "independence")

HU = "Hu et al. (2019)"

Layout = tuple[tuple[str, str, Constraint], ...]


@dataclass(frozen=True)
class Method:
    """`layout` has a (name, width, constraint) for each part. A width names the widths it adds up: z, y or zy."""

    title: str
    layout: Layout
    terms: tuple[str, ...]
    tuned: str = "beta"  # the setting that a study tries several values of
    source: str = field(default=HU, compare=False)  # who published it, or nothing if it is this library's own
    standard: bool = False  # whether it stays the standard variant, whatever its preset is made for
    debiased: bool = False  # whether its training ends with `training.debiasing`, which needs a frozen trunk

    @property
    def competition(self) -> bool:
        """Whether each part has a solver of its own."""
        return "solo" in self.terms

    @property
    def full_width(self) -> bool:
        """Whether its code has the numbers of both z and y."""
        return "".join(width for _, width, _ in self.layout) == "zy"

    def parts(self, z_width: int, y_width: int) -> tuple[Part, ...]:
        widths = {"z": z_width, "y": y_width, "zy": z_width + y_width}
        return tuple(Part(name, widths[width], constraint) for name, width, constraint in self.layout)


WHOLE: Layout = (("z", "zy", "bottleneck"),)
PAIR: Layout = (("z", "z", "bottleneck"), ("y", "y", "infomax"))

METHODS = {
    "baseline": Method("Baseline", (("z", "z", "none"),), FREE),
    "vib": Method("VIB", (("z", "z", "bottleneck"),), COMPRESSED),
    "dim": Method("DIM*", (("y", "y", "infomax"),), INFORMATIVE),
    "vib-x2": Method("VIB×2", WHOLE, COMPRESSED),
    "dim-x2": Method("DIM*×2", (("y", "zy", "infomax"),), INFORMATIVE),
    "beta-vae": Method("β-VAE", WHOLE, COMPRESSED, source="Higgins et al. (2017)"),
    "beta-tcvae": Method("β-TCVAE", (("z", "zy", "bottleneck-tc"),), COMPRESSED, source="Chen et al. (2018)"),
    "factor-vae": Method("FactorVAE", WHOLE, ("factorising", "synergy"), source="Kim and Mnih (2018)"),
    "dip-vae-i": Method("DIP-VAE-I", WHOLE, ("moments-of-means", "synergy"), source="Kumar et al. (2018)"),
    "dip-vae-ii": Method("DIP-VAE-II", WHOLE, ("moments-of-samples", "synergy"), source="Kumar et al. (2018)"),
    "annealed-vae": Method("AnnealedVAE", WHOLE, ("capacity", "synergy"), "capacity", source="Burgess et al. (2018)"),
    "icp-all": Method("ICP-ALL", (("z", "z", "none"), ("y", "y", "none")), FREE),
    "icp-com": Method("ICP-COM", PAIR, EQUATION_2),
    "icp": Method("ICP", PAIR, EQUATION_3),
    "icp-standard": Method("Standard ICP", PAIR, EQUATION_3, standard=True),
    "icp-tc": Method("ICP-TC", (("z", "z", "bottleneck-tc"), ("y", "y", "infomax")), EQUATION_3, source=""),
    "icp-debiased": Method("ICP-debiased", PAIR, EQUATION_3, source="", debiased=True),
}


def title(method: str) -> str:
    """The name that people read; a method of the user's own keeps the name it was given."""
    return METHODS[method].title if method in METHODS else method


def terms_of(method: str) -> tuple[str, ...]:
    """A method of the user's own has all the terms, each on the parts that it applies to."""
    return METHODS[method].terms if method in METHODS else EQUATION_3


def stays_standard(method: object) -> bool:
    return isinstance(method, str) and method in METHODS and METHODS[method].standard


def is_debiased(method: str) -> bool:
    return method in METHODS and METHODS[method].debiased


def weighs_kl(terms: Collection[str], constraints: Collection[str]) -> bool:
    """Whether β weighs something else, so that the KL has a weight of its own."""
    return "bottleneck-tc" in constraints or not {"factorising", "moments-of-means", "moments-of-samples"}.isdisjoint(
        terms
    )

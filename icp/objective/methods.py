"""Every method, as data for the one objective. Nothing else branches on a method's name."""

from dataclasses import dataclass

from .parts import Constraint, Part

# The terms, by their names in `terms.TERMS`.
SOLVING = ("synergy", "solo")
FREE = ("synergy",)
COMPRESSED = ("bottleneck", "synergy")
INFORMATIVE = ("synergy", "infomax")
EQUATION_2 = ("bottleneck", "synergy", "infomax")
EQUATION_3 = ("bottleneck", "synergy", "solo", "infomax", "independence")


@dataclass(frozen=True)
class Method:
    """`layout` has a (name, width, constraint) for each part. A width names the widths it adds up: z, y or zy."""

    title: str
    layout: tuple[tuple[str, str, Constraint], ...]
    terms: tuple[str, ...]
    tuned: str = "beta"  # the setting that a study tries several values of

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


METHODS = {
    "baseline": Method("Baseline", (("z", "z", "none"),), FREE),
    "vib": Method("VIB", (("z", "z", "bottleneck"),), COMPRESSED),
    "dim": Method("DIM*", (("y", "y", "infomax"),), INFORMATIVE),
    "vib-x2": Method("VIB×2", (("z", "zy", "bottleneck"),), COMPRESSED),
    "dim-x2": Method("DIM*×2", (("y", "zy", "infomax"),), INFORMATIVE),
    "beta-vae": Method("β-VAE", (("z", "zy", "bottleneck"),), COMPRESSED),
    "beta-tcvae": Method("β-TCVAE", (("z", "zy", "bottleneck-tc"),), COMPRESSED),
    "factor-vae": Method("FactorVAE", (("z", "zy", "bottleneck"),), ("factorising", "synergy")),
    "dip-vae-i": Method("DIP-VAE-I", (("z", "zy", "bottleneck"),), ("moments-of-means", "synergy")),
    "dip-vae-ii": Method("DIP-VAE-II", (("z", "zy", "bottleneck"),), ("moments-of-samples", "synergy")),
    "annealed-vae": Method("AnnealedVAE", (("z", "zy", "bottleneck"),), ("capacity", "synergy"), "capacity"),
    "icp-all": Method("ICP-ALL", (("z", "z", "none"), ("y", "y", "none")), FREE),
    "icp-com": Method("ICP-COM", (("z", "z", "bottleneck"), ("y", "y", "infomax")), EQUATION_2),
    "icp": Method("ICP", (("z", "z", "bottleneck"), ("y", "y", "infomax")), EQUATION_3),
    "icp-tc": Method("ICP-TC", (("z", "z", "bottleneck-tc"), ("y", "y", "infomax")), EQUATION_3),
}


def title(method: str) -> str:
    """The name that people read; a method of the user's own keeps the name it was given."""
    return METHODS[method].title if method in METHODS else method


def terms_of(method: str) -> tuple[str, ...]:
    """A method of the user's own has all the terms, each on the parts that it applies to."""
    return METHODS[method].terms if method in METHODS else EQUATION_3

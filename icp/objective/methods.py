"""Every method, as data for the one objective. Nothing else branches on a method's name."""

from dataclasses import dataclass

from .parts import Constraint, Part


@dataclass(frozen=True)
class Method:
    """`layout` has a (name, width, constraint) for each part. A width names the widths it adds up: z, y or zy."""

    title: str
    layout: tuple[tuple[str, str, Constraint], ...]
    competition: bool = False

    def parts(self, z_width: int, y_width: int) -> tuple[Part, ...]:
        widths = {"z": z_width, "y": y_width, "zy": z_width + y_width}
        return tuple(Part(name, widths[width], constraint) for name, width, constraint in self.layout)


METHODS = {
    "baseline": Method("Baseline", (("z", "z", "none"),)),
    "vib": Method("VIB", (("z", "z", "bottleneck"),)),
    "dim": Method("DIM*", (("y", "y", "infomax"),)),
    "vib-x2": Method("VIB×2", (("z", "zy", "bottleneck"),)),
    "dim-x2": Method("DIM*×2", (("y", "zy", "infomax"),)),
    "beta-vae": Method("β-VAE", (("z", "zy", "bottleneck"),)),
    "beta-tcvae": Method("β-TCVAE", (("z", "zy", "bottleneck-tc"),)),
    "icp-all": Method("ICP-ALL", (("z", "z", "none"), ("y", "y", "none"))),
    "icp-com": Method("ICP-COM", (("z", "z", "bottleneck"), ("y", "y", "infomax"))),
    "icp": Method("ICP", (("z", "z", "bottleneck"), ("y", "y", "infomax")), competition=True),
    "icp-tc": Method("ICP-TC", (("z", "z", "bottleneck-tc"), ("y", "y", "infomax")), competition=True),
}


def title(method: str) -> str:
    """The name that people read; a method of the user's own keeps the name it was given."""
    return METHODS[method].title if method in METHODS else method

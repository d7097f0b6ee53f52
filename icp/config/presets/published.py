"""The rival methods as their own papers have them, since ICP's paper takes its baselines' results from those."""

from .preset import MethodSettings

ESTIMATORS: dict[str, MethodSettings] = {
    "beta-tcvae": {"correlation": "mixture"},
    "factor-vae": {"discriminator": "published"},
}

# Their cross-entropy has its full weight. ICP's ablations keep ICP's.
CLASSIFIERS: dict[str, MethodSettings] = {
    method: {"solver_weight": 1.0} for method in ("baseline", "vib", "dim", "vib-x2", "dim-x2")
}

# For data with known factors. Their one part is as wide as z and y together, and so has their papers' 10 dimensions.
RIVALS: dict[str, MethodSettings] = {
    "beta-vae": {"beta": 4.0, "solver_weight": 1.0, "z_width": 8},
    "beta-tcvae": {"beta": 6.0, "solver_weight": 1.0, "z_width": 8, "correlation": "mixture"},
    "factor-vae": {"beta": 35.0, "solver_weight": 1.0, "z_width": 8, "discriminator": "published"},
    "dip-vae-i": {"beta": 10.0, "solver_weight": 1.0, "z_width": 8},
    "dip-vae-ii": {"beta": 10.0, "solver_weight": 1.0, "z_width": 8},
    "annealed-vae": {"beta": 1000.0, "solver_weight": 1.0, "z_width": 8},
}

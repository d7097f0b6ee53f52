"""The rival methods as their own papers have them, since ICP's paper takes its baselines' results from those."""

from .preset import MethodSettings

ESTIMATORS: dict[str, MethodSettings] = {
    "beta-tcvae": {"correlation": "mixture"},
    "factor-vae": {"discriminator": "published"},
}

# For data with known factors.
RIVALS: dict[str, MethodSettings] = {
    "beta-vae": {"beta": 4.0, "solver_weight": 1.0},
    "beta-tcvae": {"beta": 6.0, "solver_weight": 1.0, "correlation": "mixture"},
    "factor-vae": {"beta": 35.0, "solver_weight": 1.0, "discriminator": "published"},
    "dip-vae-i": {"beta": 10.0, "solver_weight": 1.0},
    "dip-vae-ii": {"beta": 10.0, "solver_weight": 1.0},
    "annealed-vae": {"beta": 1000.0, "solver_weight": 1.0},
}

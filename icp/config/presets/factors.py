"""The presets for data with known factors: 3D Faces, dSprites, and the scenes of Shapes3D and MPI3D.

`quick` has two phases. Under a low solver weight the bottleneck is tight, and each large factor settles in one
dimension. The full weight then sharpens those, and brings unused ones into use for detail. β and `kl_weight` are the
second phase's. The weights for total correlation were tuned with the mixture's estimate, and lean on its excess.

In `parted`, the bottleneck starts many times tighter than it ends, so the largest factors settle first, and y joins as
it opens. A method with one solver has half of the weights of its form with two.
"""

from ..schema import TrainConfig
from .preset import MethodSettings, Preset, weights_follow_area
from .published import RIVALS

AS_IN_THE_PAPER: MethodSettings = {"alpha": 1.0, "gamma": 1.0, "z_width": 10, "y_width": 2}

# fmt: off
QUICK_METHODS: dict[str, MethodSettings] = {
    "beta-tcvae": {"beta": 1.5, "kl_weight": 0.25, "correlation": "mixture"},
    "icp-tc": {"beta": 3.0, "correlation": "mixture"},
}
PARTED_RIVALS: dict[str, MethodSettings] = {  # FactorVAE and DIP-VAE have β-VAE's KL
    "factor-vae": {"beta": 2.0},
    "dip-vae-i": {"beta": 0.5},
    "dip-vae-ii": {"beta": 1.0},
    "annealed-vae": {"beta": 100.0},
}
PARTED_METHODS: dict[str, MethodSettings] = {
    "icp": {"beta": 3.2},
    "icp-standard": {**AS_IN_THE_PAPER, "beta": 3.2},
    "icp-tc": {"beta": 3.0, "kl_weight": 0.25, "information": 1.0, "squeeze": (6, 5, 4, 4, 3, 1, 1)},
    "beta-tcvae": {"beta": 1.5, "kl_weight": 0.125, "information": 1.0, "squeeze": (6, 5, 4, 4, 3, 1, 1)},
    **PARTED_RIVALS,
}

FACES_QUICK = Preset(
    TrainConfig(
        image_size=64, channels=1, likelihood="bernoulli",
        backbone="lean-deep", z_width=10, y_width=2,
        alpha=0.25, beta=4.0, gamma=0.25, kl_weight=0.5, solver_weight=0.25, full_weight_after=0.6,
        steps=10_000, batch_size=64, lr=2e-3,
    ),
    by_method=QUICK_METHODS,
)

FACES_PARTED = Preset(
    TrainConfig(
        image_size=64, channels=1, likelihood="bernoulli",
        backbone="perceptron", z_width=5, y_width=7,
        alpha=0.05, beta=1.6, gamma=5.0, kl_weight=1.6, capacity=14.0, squeeze=(15, 9, 5, 4, 3, 1, 1), parting=0.67,
        steps=10_000, batch_size=64, optimiser="muon", lr=0.015, weight_decay=0.1, schedule="linear",
    ),
    by_method=PARTED_METHODS,
    resize=weights_follow_area,
)

FACES_PAPER = Preset(
    TrainConfig(
        image_size=64, channels=1, likelihood="bernoulli",
        backbone="paper64", original=True, z_width=10, y_width=2,
        alpha=1.0, beta=4.0, gamma=1.0,
        steps=100_000, batch_size=64, lr=5e-4, schedule="steps", checks=50,
    ),
    by_method=RIVALS,
)

SPRITES_QUICK = Preset(
    TrainConfig(
        image_size=64, channels=1, likelihood="bernoulli",
        backbone="broadcast", z_width=10, y_width=2,
        alpha=1.0, beta=2.0, gamma=1.0, kl_weight=0.4, solver_weight=0.2, full_weight_after=0.3,
        steps=5_000, batch_size=64, optimiser="muon", lr=1e-2,
    ),
    by_method={
        "beta-tcvae": {"beta": 1.2, "kl_weight": 0.2, "correlation": "mixture"},
        "icp-tc": {"beta": 2.4, "correlation": "mixture"},
    },
)

# A plain KL turned a sprite's x and y onto two dimensions only under Adam, and with many to choose from.
SPRITES_PARTED = Preset(
    TrainConfig(
        image_size=64, channels=1, likelihood="bernoulli",
        backbone="small-broadcast", z_width=10, y_width=6,
        alpha=0.05, beta=0.8, gamma=3.0, kl_weight=0.8, capacity=16.0, squeeze=(120, 120, 120, 1, 1, 1), parting=0.5,
        steps=5_000, batch_size=64, lr=1e-2, weight_decay=0.1, schedule="linear",
    ),
    by_method={
        "icp": {"beta": 1.6},
        "icp-standard": {**AS_IN_THE_PAPER, "beta": 1.6},
        "icp-tc": {
            "beta": 2.0, "kl_weight": 0.25, "information": 1.0, "squeeze": (20, 20, 20, 1, 1, 1),
            "z_width": 5, "optimiser": "muon",
        },
        "beta-tcvae": {
            "beta": 1.0, "kl_weight": 0.125, "information": 1.0, "squeeze": (20, 20, 20, 1, 1, 1),
            "z_width": 5, "optimiser": "muon",
        },
        **PARTED_RIVALS,
    },
    resize=weights_follow_area,
)

SPRITES_PAPER = Preset(
    TrainConfig(
        image_size=64, channels=1, likelihood="bernoulli",
        backbone="paper64", original=True, z_width=10, y_width=2,
        alpha=1.0, beta=10.0, gamma=1.0, solver_weight=0.5, full_weight_from=250_000,
        steps=350_000, batch_size=64, lr=5e-4, schedule="steps", checks=50,
    ),
    by_method=RIVALS,
)

SCENES_QUICK = Preset(
    TrainConfig(
        image_size=64, channels=3, likelihood="bernoulli",
        backbone="lean-deep", z_width=10, y_width=2,
        alpha=0.25, beta=4.0, gamma=0.25, kl_weight=0.5, solver_weight=0.25, full_weight_after=0.6,
        steps=10_000, batch_size=64, lr=2e-3,
    ),
    by_method=QUICK_METHODS,
)

SCENES_PARTED = Preset(
    TrainConfig(
        image_size=64, channels=3, likelihood="bernoulli",
        backbone="lean-deep", z_width=8, y_width=4,
        alpha=0.05, beta=1.6, gamma=5.0, kl_weight=1.6, capacity=14.0, squeeze=(15, 9, 5, 4, 3, 1, 1), parting=0.67,
        steps=30_000, batch_size=64, optimiser="muon", lr=4e-3, weight_decay=0.1, schedule="linear",
    ),
    by_method=PARTED_METHODS,
    resize=weights_follow_area,
)

SCENES_PAPER = Preset(
    TrainConfig(
        image_size=64, channels=3, likelihood="bernoulli",
        backbone="paper64", original=True, z_width=10, y_width=2,
        alpha=1.0, beta=4.0, gamma=1.0,
        steps=300_000, batch_size=64, lr=5e-4, schedule="steps", checks=50,
    ),
    by_method=RIVALS,
)
# fmt: on

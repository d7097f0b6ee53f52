"""Train ICP and β-VAE on Shapes3D: `accelerate launch train/shapes3d.py`.

Change a number here to change the run. Flags win over this file, and --help lists them.
"""

from icp.cli import train_recipe
from icp.config import Preset, TrainConfig

RECIPE = Preset(
    TrainConfig(
        # Data
        image_size=64,
        channels=3,
        likelihood="bernoulli",
        # Parts and networks
        z_width=10,
        y_width=2,
        backbone="lean-deep",
        # The weights of Eq. 3
        alpha=0.25,  # infomax, on y
        beta=4.0,  # the bottleneck, on z
        gamma=0.25,  # independence
        kl_weight=0.5,  # for the methods whose β weighs total correlation
        solver_weight=0.25,  # a tight first phase, in which each large factor settles in one dimension,
        full_weight_after=0.6,  # until this share of the steps
        # Length and optimiser
        steps=10_000,
        batch_size=64,
        optimiser="adam",
        lr=2e-3,
    ),
    methods=("icp", "beta-vae"),
    by_method={
        "beta-tcvae": {"beta": 1.5, "kl_weight": 0.25, "correlation": "mixture"},
        "icp-tc": {"beta": 3.0, "correlation": "mixture"},
    },
)

if __name__ == "__main__":
    train_recipe("shapes3d", RECIPE)

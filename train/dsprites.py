"""Train ICP and β-VAE on dSprites: `accelerate launch train/dsprites.py`.

Change a number here to change the run. Flags win over this file, and --help lists them.
"""

from icp.cli import train_recipe
from icp.config import Preset, TrainConfig

RECIPE = Preset(
    TrainConfig(
        # Data
        image_size=64,
        channels=1,
        likelihood="bernoulli",
        # Parts and networks
        z_width=10,
        y_width=2,
        backbone="broadcast",
        # The weights of Eq. 3
        alpha=1.0,  # infomax, on y
        beta=2.0,  # the bottleneck, on z
        gamma=1.0,  # independence
        kl_weight=0.4,  # for the methods whose β weighs total correlation
        solver_weight=0.2,  # a tight first phase, in which each large factor settles in one dimension,
        full_weight_after=0.3,  # until this share of the steps
        # Length and optimiser
        steps=5_000,
        batch_size=64,
        optimiser="muon",
        lr=1e-2,
    ),
    methods=("icp", "beta-vae"),
    by_method={
        "beta-tcvae": {"beta": 1.2, "kl_weight": 0.2, "correlation": "mixture"},
        "icp-tc": {"beta": 2.4, "correlation": "mixture"},
    },
)

if __name__ == "__main__":
    train_recipe("dsprites", RECIPE)

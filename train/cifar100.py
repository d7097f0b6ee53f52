"""Train ICP and its baseline on CIFAR-100: `accelerate launch train/cifar100.py`.

Change a number here to change the run. Flags win over this file, and --help lists them.
"""

from icp.cli import train_recipe
from icp.config import Preset, TrainConfig

RECIPE = Preset(
    TrainConfig(
        task="classify",
        # Data
        image_size=32,
        mirror=True,
        shift=3 / 32,
        erase=0.25,
        # Parts and networks. Each part has a backbone of its own.
        z_width=64,
        y_width=64,
        backbone="lean",
        # The weights of Eq. 3
        alpha=0.01,  # infomax, on y
        beta=0.001,  # the bottleneck, on z
        gamma=0.01,  # independence
        smoothing=0.1,
        # Length and optimiser
        steps=6_000,
        batch_size=128,
        optimiser="muon",
        lr=6e-3,
        weight_decay=0.1,
    ),
    methods=("icp", "baseline"),
)

if __name__ == "__main__":
    train_recipe("cifar100", RECIPE)

"""Train ICP and β-VAE on your own pictures: `accelerate launch train/folder.py --data photos`.

The size, the widths and the length here are for many large photos. Unless you change them, they follow your data.

Change a number here to change the run. Flags win over this file, and --help lists them.
"""

from icp.cli import train_recipe
from icp.config import Preset, TrainConfig

RECIPE = Preset(
    TrainConfig(
        # Data
        image_size=128,
        mirror=True,
        # Parts and networks. z draws a sketch, and y is a map of the detail that the sketch left out.
        z_width=112,
        y_width=1088,
        backbone="gated",
        network_width=64,
        align=True,  # at the end, turn z's axes so that each moves one thing
        # The weights of Eq. 3
        alpha=1.0,  # infomax, on y
        beta=0.5,  # the bottleneck, on z
        gamma=0.05,  # independence
        sketch_beta=0.5,  # β-VAE's bottleneck on its first stage
        # Losses beside squared error
        perceptual=0.75,
        perceptual_shared=True,
        structure=1.0,
        # Length and optimiser
        steps=4_000,
        batch_size=32,
        optimiser="muon",
        lr=5e-3,
        weight_decay=0.01,
        schedule="linear",
    ),
    methods=("icp", "beta-vae"),
    by_method={"beta-vae": {"beta": 0.005}, "beta-tcvae": {"beta": 0.02, "kl_weight": 0.005}},
)

if __name__ == "__main__":
    train_recipe("folder", RECIPE)

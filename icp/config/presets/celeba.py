"""The presets for CelebA's aligned faces."""

from ..schema import TrainConfig
from .preset import Preset, detail_follows_area
from .published import ESTIMATORS

FACE = 148 / 178  # the usual centre square

# fmt: off
BASE = Preset(
    TrainConfig(
        image_size=128, crop=FACE, mirror=True,
        backbone="gated", z_width=112, y_width=1088, align=True,
        alpha=1.0, beta=0.5, gamma=0.05, sketch_beta=0.5,
        perceptual=0.75, perceptual_shared=True, structure=1.0, focus=True, even_synergy=True,
        steps=4_000, batch_size=32, optimiser="muon", lr=5e-3, weight_decay=0.01, schedule="linear",
    ),
    by_method={"beta-vae": {"beta": 0.005}, "beta-tcvae": {"beta": 0.02, "kl_weight": 0.005}},
    resize=detail_follows_area,
)

# Sized by counting operations, and never run to its end. Muon's updates have one size whatever a layer holds, so a long
# run has a lower rate and more decay, to keep the weights from growing.
LARGE = Preset(
    TrainConfig(
        image_size=128, crop=FACE, mirror=True,
        backbone="gated", network_width=256, z_width=112, y_width=1088, align=True,
        alpha=1.0, beta=0.5, gamma=0.05, sketch_beta=0.5,
        perceptual=0.75, perceptual_shared=True, structure=1.0, focus=True, even_synergy=True,
        steps=30_000, batch_size=128, optimiser="muon", lr=2e-3, weight_decay=0.05, schedule="linear", checks=30,
    ),
    by_method={"beta-vae": {"beta": 0.005}, "beta-tcvae": {"beta": 0.02, "kl_weight": 0.005}},
    resize=detail_follows_area,
)

QUICK = Preset(
    TrainConfig(
        image_size=64, crop=FACE, mirror=True,
        backbone="lean", z_width=60, y_width=4,
        alpha=1.0, beta=0.5, gamma=0.5,
        steps=8_000, batch_size=32, lr=2e-3,
    ),
    by_method={"beta-vae": {"beta": 0.25}},
)

PAPER = Preset(
    TrainConfig(
        image_size=128, crop=None,
        backbone="paper128", original=True, z_width=32, y_width=32,
        alpha=5.0, beta=5.0, gamma=1.0,
        steps=1_500_000, batch_size=64, lr=5e-4, schedule="steps", checks=50,
    ),
    by_method=ESTIMATORS,
)
# fmt: on

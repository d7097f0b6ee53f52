"""The presets for a user's own pictures."""

from ..schema import TrainConfig
from .preset import Preset, detail_follows_area

# fmt: off
BASE = Preset(
    TrainConfig(
        image_size=128, mirror=True,
        backbone="gated", z_width=112, y_width=1088, align=True,
        alpha=1.0, beta=0.5, gamma=0.05, sketch_beta=0.5,
        perceptual=0.75, perceptual_shared=True, structure=1.0,
        steps=4_000, batch_size=32, optimiser="muon", lr=5e-3, weight_decay=0.01, schedule="linear",
    ),
    by_method={"beta-vae": {"beta": 0.005}, "beta-tcvae": {"beta": 0.02, "kl_weight": 0.005}},
    resize=detail_follows_area,
)

LARGE = Preset(
    TrainConfig(
        image_size=128, mirror=True,
        backbone="gated", network_width=256, z_width=112, y_width=1088, align=True,
        alpha=1.0, beta=0.5, gamma=0.05, sketch_beta=0.5,
        perceptual=0.75, perceptual_shared=True, structure=1.0,
        steps=30_000, batch_size=128, optimiser="muon", lr=2e-3, weight_decay=0.05, schedule="linear", checks=30,
    ),
    by_method={"beta-vae": {"beta": 0.005}, "beta-tcvae": {"beta": 0.02, "kl_weight": 0.005}},
    resize=detail_follows_area,
)

QUICK = Preset(
    TrainConfig(
        image_size=64, mirror=True,
        backbone="lean", z_width=60, y_width=4,
        alpha=1.0, beta=0.5, gamma=0.5,
        steps=4_000, batch_size=32, lr=2e-3,
    ),
    by_method={"beta-vae": {"beta": 0.25}},
)

CLASSIFY = Preset(
    TrainConfig(
        task="classify", image_size=64, mirror=True, shift=3 / 32, erase=0.25,
        backbone="lean", z_width=64, y_width=64,
        alpha=0.01, beta=0.001, gamma=0.01, smoothing=0.1, balance=True,
        steps=1_500, batch_size=32, optimiser="muon", lr=3e-3, weight_decay=0.1,
    ),
    methods=("icp", "baseline"),
)

# A pretrained backbone that goes on learning. CIFAR uses it too.
PRETRAINED = Preset(
    TrainConfig(
        task="classify", image_size=128, mirror=True, shift=3 / 32,
        z_width=64, y_width=64,
        alpha=0.01, beta=0.001, gamma=0.01, smoothing=0.1, balance=True,
        steps=150, batch_size=32, lr=3e-3,
    ),
    methods=("icp", "baseline"),
)

FROZEN = Preset(
    TrainConfig(
        task="classify", image_size=128, noise=0.5,
        backbone="timm/vit_small_patch14_dinov2.lvd142m", freeze=True, colour=True, z_width=64, y_width=64,
        alpha=0.01, beta=0.001, gamma=0.01, smoothing=0.1, balance=True,
        steps=300, batch_size=128, lr=2e-3, weight_decay=0.1, checks=5,
    ),
    by_method={"baseline": {"z_width": 128}},
    methods=("icp", "baseline"),
)
# fmt: on

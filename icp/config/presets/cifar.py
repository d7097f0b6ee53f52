"""The presets for CIFAR-10 and CIFAR-100."""

from ..schema import TrainConfig
from .preset import Preset
from .published import CLASSIFIERS, ESTIMATORS

BACKBONE_WIDTHS = {"vgg16": 512, "googlenet": 1024, "resnet20": 256, "densenet40": 456}  # of each part, in the paper
EPOCH = 45_000 // 128  # steps

# fmt: off
QUICK = Preset(
    TrainConfig(
        task="classify", image_size=32, mirror=True, shift=3 / 32, erase=0.25,
        backbone="lean", z_width=64, y_width=64,
        alpha=0.01, beta=0.001, gamma=0.01, smoothing=0.1,
        steps=6_000, batch_size=128, optimiser="muon", lr=6e-3, weight_decay=0.1,
    ),
    methods=("icp", "baseline"),
)

FROZEN = Preset(
    TrainConfig(
        task="classify", image_size=32, noise=0.5,
        backbone="timm/vit_small_patch14_dinov2.lvd142m", freeze=True, z_width=64, y_width=64,
        alpha=0.01, beta=0.001, gamma=0.01,
        steps=2_000, batch_size=128, lr=2e-3, weight_decay=0.1, checks=5,
    ),
    by_method={"baseline": {"z_width": 128}},
    methods=("icp", "baseline"),
)

RECONSTRUCT = Preset(
    TrainConfig(
        image_size=32, mirror=True,
        backbone="lean", z_width=60, y_width=4,
        alpha=1.0, beta=0.5, gamma=0.5,
        steps=4_000, batch_size=32, lr=2e-3,
    ),
    by_method={"beta-vae": {"beta": 0.25}},
)
# fmt: on


def paper(backbone: str, classes: int | None) -> Preset:
    """The paper's length and weights depend on the backbone, and on whether there are 10 or 100 `classes`."""
    epochs, drops = 200, (100, 150)
    if backbone == "densenet40":
        epochs, drops = 300, (150, 225)
    elif backbone == "vgg16" and classes == 10:
        epochs, drops = 90, (30, 60)
    alpha, beta, gamma = 0.01, 0.001, 0.01
    if classes == 100 and backbone in ("vgg16", "densenet40"):
        alpha, beta, gamma = 0.001, 0.0001, 0.001
    width = BACKBONE_WIDTHS.get(backbone, 64)
    # fmt: off
    return Preset(
        TrainConfig(
            task="classify", image_size=32, mirror=True, shift=0.125, rotate=15.0 if classes == 100 else 0.0,
            backbone=backbone, original=True, z_width=width, y_width=width,
            alpha=alpha, beta=beta, gamma=gamma, solver_weight=0.1,
            steps=epochs * EPOCH, batch_size=128, optimiser="sgd", lr=0.1, weight_decay=5e-4, checks=epochs,
            schedule="steps", drops=tuple(drop * EPOCH for drop in drops),
        ),
        by_method=ESTIMATORS | CLASSIFIERS,
        methods=("icp", "baseline"),
    )
    # fmt: on

"""The presets, as typed records. `recipes` says which of them serve which data."""

from dataclasses import replace

from ..variants.residual.settings import LEAST_DETAIL
from .preset import Preset, Weights

BACKBONE_WIDTHS = {"vgg16": 512, "googlenet": 1024, "resnet20": 256, "densenet40": 456}
CIFAR_EPOCH = 45_000 // 128


def _weights_follow_area(preset: Preset, size: int) -> Preset:
    """The pixel loss is a sum, so what is weighed against it keeps in step with the picture's area."""
    area = (size / preset.image_size) ** 2
    scaled = {name: getattr(preset, name) * area for name in ("alpha", "beta", "gamma", "kl_weight")}
    return replace(preset, weights={method: own.scaled(area) for method, own in preset.weights.items()}, **scaled)


def _detail_follows_area(preset: Preset, size: int) -> Preset:
    """A detail map grows with the picture, and the smallest pictures have nothing for a perceptual loss to see."""
    width = max(min(preset.y_width, size**2), size**2 // 16, LEAST_DETAIL)
    return replace(preset, y_width=width, perceptual=preset.perceptual if size >= 32 else 0.0)


# fmt: off
FACTORS = Preset(channels=1, likelihood="bernoulli", z_width=10, y_width=2, steps=10_000)
# Two phases. Under a low solver weight the bottleneck is tight, and each large factor settles in one dimension. The
# full weight then sharpens those and brings unused ones into use for detail. β and kl_weight are the second phase's.
# The weights for total correlation were tuned with the mixture's estimate, and lean on its excess.
FACES = replace(
    FACTORS, backbone="lean-deep", lr=2e-3, alpha=0.25, gamma=0.25,
    solver_weight=0.25, full_weight_after=0.6, beta=4.0, kl_weight=0.5,
    weights={"beta-tcvae": Weights(beta=1.5, kl_weight=0.25, correlation="mixture"),
             "icp-tc": Weights(beta=3.0, correlation="mixture")},
)
SPRITES = replace(
    FACTORS, backbone="broadcast", steps=5_000, optimiser="muon", lr=1e-2,
    solver_weight=0.2, full_weight_after=0.3, beta=2.0, kl_weight=0.4,
    weights={"beta-tcvae": Weights(beta=1.2, kl_weight=0.2, correlation="mixture"),
             "icp-tc": Weights(beta=2.4, correlation="mixture")},
)
# The bottleneck starts many times tighter than it ends, so the largest factors settle first, and y joins as it opens.
# A method with one solver has half of the weights of its form with two. FactorVAE and DIP-VAE have β-VAE's KL.
RIVALS = {"factor-vae": Weights(beta=2.0), "dip-vae-i": Weights(beta=0.5), "dip-vae-ii": Weights(beta=1.0),
          "annealed-vae": Weights(beta=100.0)}
STANDARD = Weights(alpha=1.0, beta=3.2, gamma=1.0)  # the paper's α and γ, and the sequential variant's β
TC_FACES = Weights(beta=3.0, kl_weight=0.25, information=1.0, squeeze=(6, 5, 4, 4, 3, 1, 1))
PARTED_FACES = replace(
    FACTORS, backbone="perceptron", z_width=5, y_width=7, steps=10_000, optimiser="muon", lr=0.015, weight_decay=0.1,
    variant="sequential", resize=_weights_follow_area,
    schedule="linear", alpha=0.05, gamma=5.0, parting=0.67, beta=1.6, kl_weight=1.6, squeeze=(15, 9, 5, 4, 3, 1, 1),
    capacity=14.0,
    weights={"icp": Weights(beta=3.2), "icp-standard": STANDARD, "icp-tc": TC_FACES, "beta-tcvae": TC_FACES.scaled(0.5),
             **RIVALS},
)
# A plain KL turned a sprite's x and y onto two dimensions only under Adam, and with many to choose from.
TC_SPRITES = replace(TC_FACES, beta=2.0, squeeze=(20, 20, 20, 1, 1, 1), z_width=5, optimiser="muon")
PARTED_SPRITES = replace(
    PARTED_FACES, backbone="small-broadcast", z_width=10, y_width=6, steps=5_000, optimiser="adam", lr=1e-2,
    gamma=3.0, parting=0.5, beta=0.8, kl_weight=0.8, squeeze=(120, 120, 120, 1, 1, 1), capacity=16.0,
    weights={"icp": Weights(beta=1.6), "icp-standard": replace(STANDARD, beta=1.6), "icp-tc": TC_SPRITES,
             "beta-tcvae": TC_SPRITES.scaled(0.5), **RIVALS},
)
PARTED_SCENES = replace(PARTED_FACES, backbone="lean-deep", channels=3, z_width=8, y_width=4, steps=30_000, lr=4e-3)
PHOTOS = Preset(
    z_width=60, y_width=4, steps=4_000, lr=2e-3, batch_size=32, mirror=True, beta=0.5, gamma=0.5,
    weights={"beta-vae": Weights(beta=0.25)},
)
SHARP = Preset(
    variant="residual", resize=_detail_follows_area,
    backbone="sharp", image_size=128, z_width=128, y_width=1024, steps=4_000, batch_size=32, mirror=True,
    optimiser="muon", lr=4e-3, weight_decay=0.01, schedule="linear", beta=0.5, gamma=0.05, perceptual=1.0,
    weights={"beta-vae": Weights(beta=0.005), "beta-tcvae": Weights(beta=0.02, kl_weight=0.005)},
)
SHARP_FACES = replace(SHARP, crop=148 / 178, focus=True)
BASE = replace(
    SHARP, backbone="gated", z_width=112, y_width=1088, lr=5e-3, perceptual=0.75, perceptual_shared=True, structure=1.0,
    sketch_beta=0.5, align=True,
)
BASE_FACES = replace(BASE, crop=148 / 178, focus=True, even_synergy=True)
# Sized by counting operations, and never run to its end. Muon's updates have one size whatever a layer holds, so a long
# run has a lower rate and more decay, to keep the weights from growing.
LARGE = replace(BASE, network_width=256, batch_size=128, steps=30_000, lr=2e-3, weight_decay=0.05, checks=30)
LARGE_FACES = replace(LARGE, crop=148 / 178, focus=True, even_synergy=True)

# The baselines have the estimators and weights of their own papers, as ICP's paper takes their results from those.
AS_PUBLISHED = {"beta-tcvae": Weights(correlation="mixture"), "factor-vae": Weights(discriminator="published")}
PAPER_BETAS = {"beta-vae": 4.0, "beta-tcvae": 6.0, "factor-vae": 35.0, "dip-vae-i": 10.0, "dip-vae-ii": 10.0,
               "annealed-vae": 1000.0}
PAPER_FACTORS = replace(
    FACTORS, backbone="paper64", lr=5e-4, schedule="steps", checks=50,
    weights={name: replace(AS_PUBLISHED.get(name, Weights()), beta=beta, solver_weight=1.0)
             for name, beta in PAPER_BETAS.items()},
)
PAPER_PHOTOS = Preset(
    backbone="paper128", image_size=128, crop=None, z_width=32, y_width=32, alpha=5.0, beta=5.0,
    steps=1_500_000, lr=5e-4, schedule="steps", checks=50, weights=AS_PUBLISHED,
)

CLASSIFY = Preset(
    task="classify", methods=("icp", "baseline"), image_size=32, z_width=64, y_width=64, steps=6_000,
    optimiser="sgd", batch_size=128, weight_decay=5e-4, mirror=True, shift=0.125, alpha=0.01, beta=0.001, gamma=0.01,
)
CIFAR = replace(CLASSIFY, optimiser="muon", lr=6e-3, weight_decay=0.1, smoothing=0.1, shift=3 / 32, erase=0.25)
OWN_CLASSES = replace(CIFAR, image_size=64, batch_size=32, steps=1_500, lr=3e-3, balance=True)
PRETRAINED = replace(OWN_CLASSES, image_size=128, steps=150, optimiser="adam", weight_decay=0.0, erase=0.0)
FROZEN = Preset(
    task="classify", methods=("icp", "baseline"), backbone="timm/vit_small_patch14_dinov2.lvd142m", freeze=True,
    image_size=128, z_width=64, y_width=64, steps=300, batch_size=128, lr=2e-3, weight_decay=0.1, smoothing=0.1,
    noise=0.5, alpha=0.01, beta=0.001, gamma=0.01, checks=5, weights={"baseline": Weights(z_width=128)},
    balance=True, colour=True,
)
FROZEN_CIFAR = replace(FROZEN, image_size=32, steps=2_000, smoothing=0.0, balance=False, colour=False)

EMBED = Preset(
    task="embed", pretext="simclr", methods=("icp", "baseline"), backbone="lean-wide", image_size=32, z_width=128,
    y_width=128, steps=5_000, batch_size=128, optimiser="muon", lr=1e-2, weight_decay=0.1, schedule="linear",
    mirror=True, view_scale=0.75, alpha=0.1, beta=0.002, gamma=0.1,
    weights=dict.fromkeys(("baseline", "vib"), Weights(z_width=256)),
)
# fmt: on


def as_wide_as(preset: Preset, backbone: str | None) -> Preset:
    width = BACKBONE_WIDTHS.get(backbone or "", preset.z_width)
    return replace(preset, z_width=width, y_width=width)


def paper_classifier(backbone: str, classes: int | None) -> Preset:
    """The paper trains CIFAR's 10 and 100 `classes` differently."""
    epochs, drops = 200, (100, 150)
    if backbone == "densenet40":
        epochs, drops = 300, (150, 225)
    elif (backbone, classes) == ("vgg16", 10):
        epochs, drops = 90, (30, 60)
    preset = replace(CLASSIFY, backbone=backbone, lr=0.1, schedule="steps", solver_weight=0.1, checks=epochs)
    preset = replace(preset, steps=epochs * CIFAR_EPOCH, drops=tuple(drop * CIFAR_EPOCH for drop in drops))
    preset = replace(preset, weights=AS_PUBLISHED)
    if classes == 100:
        preset = replace(preset, rotate=15.0)
        if backbone in ("vgg16", "densenet40"):
            preset = replace(preset, alpha=0.001, beta=0.0001, gamma=0.001)
    return preset

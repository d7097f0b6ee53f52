"""The presets of each recipe, as changes to the defaults of `Settings`.

`methods` holds each method's own changes. Equal β is not a fair comparison, so each method has its own.
`full_weight_after` is `full_weight_from` as a share of the steps.
"""

from typing import Any

Preset = dict[str, Any]

RECIPES = ("celeba", "dsprites", "faces3d", "cifar10", "cifar100", "folder")
DEFAULT_METHODS = {"reconstruct": ("icp", "beta-vae"), "classify": ("icp", "baseline")}
BACKBONE_WIDTHS = {"vgg16": 512, "googlenet": 1024, "resnet20": 256, "densenet40": 456}
CIFAR_EPOCH = 45_000 // 128

FACTORS: Preset = {"channels": 1, "likelihood": "bernoulli", "z_width": 10, "y_width": 2}
# Two phases. Under a low solver weight the bottleneck is tight, and each large factor settles in one dimension. The
# full weight then sharpens those and wakes others for detail. β and kl_weight are the second phase's.
FACES: Preset = FACTORS | {"backbone": "lean-deep", "steps": 10_000, "lr": 2e-3, "alpha": 0.25, "gamma": 0.25}
FACES |= {"solver_weight": 0.25, "full_weight_after": 0.6, "beta": 4.0, "kl_weight": 0.5}
FACES["methods"] = {"beta-tcvae": {"beta": 1.5, "kl_weight": 0.25}, "icp-tc": {"beta": 3.0}}
SPRITES: Preset = FACTORS | {"backbone": "broadcast", "steps": 5_000, "optimiser": "muon", "lr": 1e-2}
SPRITES |= {"solver_weight": 0.2, "full_weight_after": 0.3, "beta": 2.0, "kl_weight": 0.4}
SPRITES["methods"] = {"beta-tcvae": {"beta": 1.2, "kl_weight": 0.2}, "icp-tc": {"beta": 2.4}}
# The baselines have the weights of their own papers, as ICP's paper takes their results from those.
RIVALS: Preset = {"beta-vae": {"beta": 4.0, "solver_weight": 1.0}, "beta-tcvae": {"beta": 6.0, "solver_weight": 1.0}}
PAPER_ADAM: Preset = {"lr": 5e-4, "schedule": "steps", "checks": 50}
PHOTOS: Preset = {"z_width": 60, "y_width": 4, "lr": 2e-3, "batch_size": 32, "mirror": True}
PHOTOS |= {"beta": 0.5, "gamma": 0.5, "methods": {"beta-vae": {"beta": 0.25}}}
PAPER_PHOTOS: Preset = PAPER_ADAM | {"z_width": 32, "y_width": 32, "alpha": 5.0, "beta": 5.0}
PAPER_PHOTOS |= {"backbone": "paper128", "image_size": 128, "crop": None, "steps": 1_500_000}

CLASSIFY: Preset = {"task": "classify", "image_size": 32, "optimiser": "sgd", "batch_size": 128, "mirror": True}
CLASSIFY |= {"weight_decay": 5e-4, "shift": 0.125, "alpha": 0.01, "beta": 0.001, "gamma": 0.01}
QUICK_CLASSIFY: Preset = CLASSIFY | {"z_width": 64, "y_width": 64, "steps": 6_000, "smoothing": 0.1}
QUICK_CLASSIFY |= {"optimiser": "muon", "lr": 6e-3, "weight_decay": 0.1, "shift": 3 / 32, "erase": 0.25}

QUICK: dict[str, Preset] = {
    "celeba": PHOTOS | {"crop": 148 / 178, "steps": 8_000},
    "folder": PHOTOS | {"steps": 4_000},
    "faces3d": FACES,
    "dsprites": SPRITES,
    "cifar10": QUICK_CLASSIFY,
    "cifar100": QUICK_CLASSIFY,
}
QUICK_OWN_CLASSES: Preset = QUICK_CLASSIFY | {"image_size": 64, "batch_size": 32, "steps": 1_500, "lr": 3e-3}
PRETRAINED: Preset = QUICK_OWN_CLASSES | {"image_size": 128, "steps": 150, "optimiser": "adam", "lr": 3e-3}
PRETRAINED |= {"weight_decay": 0.0, "erase": 0.0}

PAPER_FACTORS: Preset = FACTORS | PAPER_ADAM | {"backbone": "paper64", "methods": RIVALS}
PAPER: dict[str, Preset] = {
    "celeba": PAPER_PHOTOS,
    "folder": PAPER_PHOTOS,
    "faces3d": PAPER_FACTORS | {"steps": 100_000, "beta": 4.0},
    "dsprites": PAPER_FACTORS | {"steps": 350_000, "beta": 10.0, "solver_weight": 0.5, "full_weight_from": 250_000},
}


def paper_classifier(recipe: str, backbone: str) -> Preset:
    epochs, drops = 200, (100, 150)
    if backbone == "densenet40":
        epochs, drops = 300, (150, 225)
    elif (backbone, recipe) == ("vgg16", "cifar10"):
        epochs, drops = 90, (30, 60)
    preset = CLASSIFY | {"backbone": backbone, "lr": 0.1, "schedule": "steps", "solver_weight": 0.1}
    preset |= {"steps": epochs * CIFAR_EPOCH, "drops": tuple(drop * CIFAR_EPOCH for drop in drops), "checks": epochs}
    if recipe == "cifar100":
        preset["rotate"] = 15.0
        if backbone in ("vgg16", "densenet40"):
            preset |= {"alpha": 0.001, "beta": 0.0001, "gamma": 0.001}
    return preset


def preset(recipe: str, name: str, backbone: str | None, classify: bool) -> Preset:
    if not (classify or recipe.startswith("cifar")):
        return dict((QUICK if name == "quick" else PAPER)[recipe])
    if backbone and "/" in backbone:
        return dict(PRETRAINED)
    if name == "paper":
        backbone = backbone or "resnet20"
        found = paper_classifier(recipe, backbone)
    else:
        found = dict(QUICK_OWN_CLASSES if classify else QUICK[recipe])
    width = BACKBONE_WIDTHS.get(backbone or "", QUICK_CLASSIFY["z_width"])
    return found | {"z_width": width, "y_width": width}

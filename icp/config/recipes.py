"""The presets of each recipe, as typed records."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace

from ..objective.methods import METHODS
from ..objective.parts import Correlation, Part
from .settings import Optimiser, Settings, Tuning

BACKBONE_WIDTHS = {"vgg16": 512, "googlenet": 1024, "resnet20": 256, "densenet40": 456}
LEAST_DETAIL = 64  # numbers; a narrower y is no map of a picture
KL_SHARE = 0.25  # of a β below `kl_weight`, this much weighs the KL, and the rest total correlation
CIFAR_EPOCH = 45_000 // 128


@dataclass(frozen=True, kw_only=True)
class Weights:
    """One method's own weights. Equal β is not a fair comparison, so each method has its own."""

    beta: float | None = None
    kl_weight: float | None = None
    solver_weight: float | None = None
    z_width: int | None = None
    correlation: Correlation | None = None
    information: float | None = None
    squeeze: tuple[float, ...] | None = None
    optimiser: Optimiser | None = None

    def scaled(self, by: float) -> "Weights":
        return replace(self, beta=self.beta and self.beta * by, kl_weight=self.kl_weight and self.kl_weight * by)


@dataclass(frozen=True, kw_only=True)
class Preset(Tuning):
    """The defaults of a run. `full_weight_after` is `full_weight_from` as a share of the steps."""

    z_width: int
    y_width: int
    full_weight_after: float | None = None
    methods: tuple[str, ...] = ("icp", "beta-vae")  # trained unless the user names others
    weights: Mapping[str, Weights] = field(default_factory=dict)

    def at_size(self, size: int | None) -> "Preset":
        """A detail map grows with the picture, and the smallest pictures have nothing for a perceptual loss to see."""
        if self.parting and size:
            return self._scaled((size / self.image_size) ** 2)
        if self.backbone != "sharp" or size is None:
            return self
        width = max(min(self.y_width, size**2), size**2 // 16, LEAST_DETAIL)
        return replace(self, y_width=width, perceptual=self.perceptual if size >= 32 else 0.0)

    def _scaled(self, area: float) -> "Preset":
        """The pixel loss is a sum, so what is weighed against it keeps in step with the picture's area."""
        alpha, beta, gamma, kl_weight = (each * area for each in (self.alpha, self.beta, self.gamma, self.kl_weight))
        weights = {method: own.scaled(area) for method, own in self.weights.items()}
        return replace(self, weights=weights, alpha=alpha, beta=beta, gamma=gamma, kl_weight=kl_weight)

    def for_method(self, method: str) -> "Preset":
        own = asdict(self.weights.get(method, Weights()))
        return replace(self, **{name: value for name, value in own.items() if value is not None})

    def settings(
        self,
        recipe: str,
        name: str,
        method: str,
        seed: int,
        parts: tuple[Part, ...],
        competition: bool,
        **networks: str,
    ) -> Settings:
        tuning = {each.name: getattr(self, each.name) for each in fields(Tuning)}
        tuning.update(networks)
        if self.full_weight_after:
            tuning["full_weight_from"] = round(self.full_weight_after * self.steps)
        sharp = self.backbone == "sharp" or networks.get("encoder", "").endswith(":sharp")
        if sharp and method in METHODS and METHODS[method].full_width:
            tuning["detail"] = self.y_width
        settings = Settings(
            recipe=recipe, preset=name, method=method, seed=seed, parts=parts, competition=competition, **tuning
        )
        return replace(settings, kl_weight=KL_SHARE * self.beta) if settings.rewards_correlation else settings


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
TC_FACES = Weights(beta=3.0, kl_weight=0.25, information=1.0, squeeze=(6, 5, 4, 4, 3, 1, 1))
PARTED_FACES = replace(
    FACTORS, backbone="perceptron", z_width=5, y_width=7, steps=10_000, optimiser="muon", lr=0.015, weight_decay=0.1,
    schedule="linear", alpha=0.05, gamma=5.0, parting=0.67, beta=1.6, kl_weight=1.6, squeeze=(15, 9, 5, 4, 3, 1, 1),
    capacity=14.0, weights={"icp": Weights(beta=3.2), "icp-tc": TC_FACES, "beta-tcvae": TC_FACES.scaled(0.5), **RIVALS},
)
# A plain KL turned a sprite's x and y onto two dimensions only under Adam, and with many to choose from.
TC_SPRITES = replace(TC_FACES, beta=2.0, squeeze=(20, 20, 20, 1, 1, 1), z_width=5, optimiser="muon")
PARTED_SPRITES = replace(
    PARTED_FACES, backbone="small-broadcast", z_width=10, y_width=6, steps=5_000, optimiser="adam", lr=1e-2,
    gamma=3.0, parting=0.5, beta=0.8, kl_weight=0.8, squeeze=(120, 120, 120, 1, 1, 1), capacity=16.0,
    weights={"icp": Weights(beta=1.6), "icp-tc": TC_SPRITES, "beta-tcvae": TC_SPRITES.scaled(0.5), **RIVALS},
)
PARTED_SCENES = replace(PARTED_FACES, backbone="lean-deep", channels=3, z_width=8, y_width=4, steps=30_000, lr=4e-3)
PHOTOS = Preset(
    z_width=60, y_width=4, steps=4_000, lr=2e-3, batch_size=32, mirror=True, beta=0.5, gamma=0.5,
    weights={"beta-vae": Weights(beta=0.25)},
)
SHARP = Preset(
    backbone="sharp", image_size=128, z_width=128, y_width=1024, steps=4_000, batch_size=32, mirror=True,
    optimiser="muon", lr=4e-3, weight_decay=0.01, schedule="linear", beta=0.5, gamma=0.05, perceptual=1.0,
    weights={"beta-vae": Weights(beta=0.005), "beta-tcvae": Weights(beta=0.02, kl_weight=0.005)},
)
SHARP_FACES = replace(SHARP, crop=148 / 178, focus=True, teaching=1.0)

# The baselines have the weights of their own papers, as ICP's paper takes their results from those.
PAPER_BETAS = {"beta-vae": 4.0, "beta-tcvae": 6.0, "factor-vae": 35.0, "dip-vae-i": 10.0, "dip-vae-ii": 10.0,
               "annealed-vae": 1000.0}
PAPER_FACTORS = replace(
    FACTORS, backbone="paper64", lr=5e-4, schedule="steps", checks=50,
    weights={name: Weights(beta=beta, solver_weight=1.0) for name, beta in PAPER_BETAS.items()},
)
PAPER_PHOTOS = Preset(
    backbone="paper128", image_size=128, crop=None, z_width=32, y_width=32, alpha=5.0, beta=5.0,
    steps=1_500_000, lr=5e-4, schedule="steps", checks=50,
)

CLASSIFY = Preset(
    task="classify", methods=("icp", "baseline"), image_size=32, z_width=64, y_width=64, steps=6_000,
    optimiser="sgd", batch_size=128, weight_decay=5e-4, mirror=True, shift=0.125, alpha=0.01, beta=0.001, gamma=0.01,
)
CIFAR = replace(CLASSIFY, optimiser="muon", lr=6e-3, weight_decay=0.1, smoothing=0.1, shift=3 / 32, erase=0.25)
OWN_CLASSES = replace(CIFAR, image_size=64, batch_size=32, steps=1_500, lr=3e-3)
PRETRAINED = replace(OWN_CLASSES, image_size=128, steps=150, optimiser="adam", weight_decay=0.0, erase=0.0)
FROZEN = Preset(
    task="classify", methods=("icp", "baseline"), backbone="timm/vit_small_patch14_dinov2.lvd142m", freeze=True,
    image_size=128, z_width=64, y_width=64, steps=300, batch_size=128, lr=2e-3, weight_decay=0.1, smoothing=0.1,
    noise=0.5, alpha=0.01, beta=0.001, gamma=0.01, checks=5, weights={"baseline": Weights(z_width=128)},
)
FROZEN_CIFAR = replace(FROZEN, image_size=32, steps=2_000, smoothing=0.0)

EMBED = Preset(
    task="embed", pretext="simclr", methods=("icp", "baseline"), backbone="lean-wide", image_size=32, z_width=128,
    y_width=128, steps=5_000, batch_size=128, optimiser="muon", lr=1e-2, weight_decay=0.1, schedule="linear",
    mirror=True, view_scale=0.75, alpha=0.1, beta=0.002, gamma=0.1,
    weights=dict.fromkeys(("baseline", "vib"), Weights(z_width=256)),
)
# fmt: on

SCENES = {
    "quick": replace(FACES, channels=3),
    "parted": PARTED_SCENES,
    "paper": replace(PAPER_FACTORS, channels=3, steps=300_000, beta=4.0),
}
AUTOENCODER_PRESETS = {
    "celeba": {"sharp": SHARP_FACES, "quick": replace(PHOTOS, crop=148 / 178, steps=8_000), "paper": PAPER_PHOTOS},
    "dsprites": {
        "quick": SPRITES,
        "parted": PARTED_SPRITES,
        "paper": replace(PAPER_FACTORS, steps=350_000, beta=10.0, solver_weight=0.5, full_weight_from=250_000),
    },
    "faces3d": {"quick": FACES, "parted": PARTED_FACES, "paper": replace(PAPER_FACTORS, steps=100_000, beta=4.0)},
    "shapes3d": SCENES,
    "mpi3d": SCENES,
    "folder": {"sharp": SHARP, "quick": PHOTOS, "paper": PAPER_PHOTOS},
}
EMBEDDERS = {
    "celeba": replace(EMBED, image_size=64, crop=148 / 178),
    "folder": replace(EMBED, image_size=64, batch_size=64, steps=2_000),
    **dict.fromkeys(("shapes3d", "mpi3d"), replace(EMBED, mirror=False)),
    **dict.fromkeys(("dsprites", "faces3d"), replace(EMBED, channels=1, mirror=False)),
}
RECIPES = ("celeba", "dsprites", "faces3d", "shapes3d", "mpi3d", "cifar10", "cifar100", "folder")
CLASSIFYING = set(RECIPES) - set(AUTOENCODER_PRESETS)


def presets(recipe: str, backbone: str | None, task: str, freeze: bool = False) -> dict[str, Preset]:
    """A recipe's presets for a task by name, the default first."""
    if task == "reconstruct":
        return AUTOENCODER_PRESETS.get(recipe, {"quick": replace(PHOTOS, image_size=32)})
    if task == "embed":
        return {"quick": EMBEDDERS.get(recipe, EMBED)}
    own = recipe not in CLASSIFYING
    if freeze:
        return {"quick": FROZEN if own else FROZEN_CIFAR}
    if backbone and "/" in backbone:
        return {"quick": PRETRAINED, "paper": PRETRAINED}
    quick, paper = OWN_CLASSES if own else CIFAR, _paper_classifier(recipe, backbone or "resnet20")
    return {"quick": _as_wide_as(quick, backbone), "paper": _as_wide_as(paper, paper.backbone)}


def _as_wide_as(preset: Preset, backbone: str | None) -> Preset:
    width = BACKBONE_WIDTHS.get(backbone or "", preset.z_width)
    return replace(preset, z_width=width, y_width=width)


def _paper_classifier(recipe: str, backbone: str) -> Preset:
    epochs, drops = 200, (100, 150)
    if backbone == "densenet40":
        epochs, drops = 300, (150, 225)
    elif (backbone, recipe) == ("vgg16", "cifar10"):
        epochs, drops = 90, (30, 60)
    preset = replace(CLASSIFY, backbone=backbone, lr=0.1, schedule="steps", solver_weight=0.1, checks=epochs)
    preset = replace(preset, steps=epochs * CIFAR_EPOCH, drops=tuple(drop * CIFAR_EPOCH for drop in drops))
    if recipe == "cifar100":
        preset = replace(preset, rotate=15.0)
        if backbone in ("vgg16", "densenet40"):
            preset = replace(preset, alpha=0.001, beta=0.0001, gamma=0.001)
    return preset

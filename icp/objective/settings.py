"""The settings of the objective: its task, its weights, its bottleneck and its labels. They need no torch."""

from dataclasses import dataclass
from typing import Literal

from ..base.setting import setting
from .parts import Correlation, Discriminator, Estimator, PretextName, SemiName, TaskName


@dataclass(frozen=True, kw_only=True)
class Target:
    """What the code is for, and how a solver's answer is judged."""

    task: TaskName = setting(
        "reconstruct",
        "embed has neither decoder nor labels. The default is classify for cifar10 and cifar100, and reconstruct for "
        "the rest.",
        flag=True,
    )
    pretext: PretextName | None = setting(
        None, "The loss of --task embed, by default simclr.", flag=True, task="embed", required=True
    )
    likelihood: Literal["squared", "bernoulli"] = setting("squared", "A decoder's loss.")
    focus: bool = setting(False, "Whether the losses favour the middle of an aligned face.")
    perceptual: float = setting(
        0.0,
        "Weight of a loss on a pretrained network's view of the pictures, which sharpens them. 0 needs no download.",
        flag=True,
        task="reconstruct",
    )
    perceptual_shared: bool = setting(
        False,
        "Whether the pictures that it compares share the batch between them, which is faster.",
        task="reconstruct",
    )
    structure: float = setting(0.0, "Weight of a loss on local structure, after SSIM.", task="reconstruct")


@dataclass(frozen=True, kw_only=True)
class LossWeights:
    """The weights of Eq. 3. Several values of one make a sweep, in folders such as OUT/beta-X."""

    alpha: float = setting(1.0, "Weight of infomax.", flag=True, sweep=3)
    beta: float = setting(1.0, "Weight of the bottleneck.", flag=True, sweep=1)
    gamma: float = setting(1.0, "Weight of independence.", flag=True, sweep=2)
    solver_weight: float = setting(1.0, "Weight of synergy and solo.")
    full_weight_from: int | None = setting(None, "The step at which the solvers' weight becomes 1.")
    infomax: Estimator = setting("js", "The estimator behind y's constraint.", flag=True)

    def weight(self, step: int) -> float:
        """w, the solvers' weight."""
        return 1.0 if self.full_weight_from is not None and step >= self.full_weight_from else self.solver_weight


@dataclass(frozen=True, kw_only=True)
class Compression:
    """The shape of the bottleneck, beyond β."""

    kl_weight: float = setting(1.0, "Weight of the KL, in a method whose β weighs something else.")
    correlation: Correlation = setting("moments", "How total correlation is estimated.")
    discriminator: Discriminator = setting(
        "small", "FactorVAE's: two hidden layers of 128, or its paper's six of 1,000."
    )
    information: float = setting(0.0, "A bottleneck-tc part's cost for what each dimension keeps, as a share of β.")
    squeeze: tuple[float, ...] = setting(
        (), "What multiplies the bottleneck's weights, at even intervals from start to end.", above=True, most=10**6
    )
    capacity: float = setting(25.0, "For annealed-vae: the nats to which its KL grows.", flag=True, sweep=7)


@dataclass(frozen=True, kw_only=True)
class Labels:
    """How a classifier uses its labels, and the images that have none."""

    smoothing: float = setting(0.0, "Label smoothing.", most=1)
    balance: bool = setting(
        False, "If the classes are uneven: draw each equally often, and choose the checkpoint by their mean recall."
    )
    labelled_fraction: float = setting(
        1.0, "The share of training images whose labels are used.", above=True, most=1, flag=True, task="classify"
    )
    labelled_share: float = setting(
        0.25, "The least share of a batch that has labels, if some images have none.", most=1
    )
    semi: SemiName | None = setting(
        None,
        "How it learns from the images that --labelled-fraction or an unlabelled folder leaves without a label.",
        flag=True,
        task="classify",
    )
    semi_weight: float = setting(1.0, "Weight of that loss.")


@dataclass(frozen=True, kw_only=True)
class ObjectiveSettings(Target, LossWeights, Compression, Labels):
    """All four groups, for the code that puts a run's terms together."""

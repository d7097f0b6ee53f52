"""Every setting of a run, in the groups that `--help` shows. They need no torch, so that help does not wait for it.

A saved run that lacks a setting gets its default. So a new setting's default must mean what runs did without it.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal

from ..base.setting import setting
from ..objective.parts import Correlation, Discriminator, Estimator, PretextName, SemiName, TaskName

Optimiser = Literal["adam", "sgd", "muon"]

DECAYING = 0.6  # the last share of the steps, over which the linear schedule falls to 0
RESTART = 0.5  # an extension's peak rate, as a share of the first stage's


def _pixel_range(value: Any) -> tuple[float, float]:
    from ..base.bit_depth import stated  # it brings NumPy

    stated(value)
    return float(value[0]), float(value[1])


@dataclass(frozen=True, kw_only=True)
class Optimisation:
    """How long and how fast a run learns."""

    steps: int = setting(4_000, "Optimiser steps.", least=1, flag=True)
    batch_size: int = setting(64, "Images a step, over all processes.", least=2, flag=True)
    optimiser: Optimiser = setting("adam", "AdamW, SGD with momentum, or Muon.")
    lr: float = setting(1e-3, "Peak learning rate. Several values make a sweep.", above=True, flag=True, sweep=6)
    weight_decay: float = setting(0.0, "Weight decay.")
    schedule: Literal["cosine", "steps", "linear"] = setting("cosine", "How the learning rate falls.")
    warm_up: int = setting(200, "Steps over which the rate rises, or a quarter of a short run's.", least=1)
    drops: tuple[int, ...] = setting((), "The steps at which the `steps` schedule divides the rate by ten.")
    checks: int = setting(10, "How often validation data is scored.", least=1)
    seed: int = setting(0, "It decides the starting weights, the batches and the noise.", most=2**64 - 1, derived=True)
    earlier: tuple[int, ...] = setting((), "The steps at which it ended before each --extend.", least=1, derived=True)

    @property
    def first_steps(self) -> int:
        """The steps before any `--extend`. Phases are shares of these, so that extending a run does not move them."""
        return self.earlier[0] if self.earlier else self.steps

    def rate(self, step: int) -> float:
        """The learning rate of step `step`, counted from 0. An extension warms up again, to half as high."""
        if self.schedule == "steps":
            return self.lr * 0.1 ** sum(step >= drop for drop in self.drops)
        begin, length = self._stage(step)
        done = step - begin
        peak = self.lr * RESTART if begin else self.lr
        warmth = min(1.0, (done + 1) / min(self.warm_up, length / 4))
        if self.schedule == "linear":
            return peak * warmth * min(1.0, (1 - done / length) / DECAYING)
        return peak * warmth * (1 + math.cos(math.pi * done / length)) / 2

    def is_check(self, steps_done: int) -> bool:
        """Whether validation data is scored after so many steps."""
        begin, length = self._stage(steps_done - 1)
        done = steps_done - begin
        return done * self.checks // length > (done - 1) * self.checks // length

    def _stage(self, step: int) -> tuple[int, int]:
        """The first step and the length of the stage that holds `step`. Each `--extend` adds a stage."""
        begin = max((end for end in self.earlier if end <= step), default=0)
        end = min(end for end in (*self.earlier, self.steps) if end > begin)
        return begin, end - begin


@dataclass(frozen=True, kw_only=True)
class Images:
    """What the model sees of a picture."""

    image_size: int = setting(64, "Side of the square image, 8 to 512.", least=8, most=512, flag=True)
    channels: Literal[1, 3] = setting(3, "1 for grey, 3 for colour.", flag=True)
    crop: float | None = setting(1.0, "The centre square, as a share of the shorter side.", above=True, most=1)
    fit: Literal["crop", "pad", "stretch"] = setting(
        "crop",
        "For the folder recipe: how a picture is made square. crop keeps its centre, and the others its whole frame.",
        flag=True,
    )
    pixel_range: tuple[float, float] | None = setting(
        None,
        "For the folder recipe: the values of black and white, in pictures of more than 8 bits, such as 0 4095.",
        flag=True,
        parser=_pixel_range,
    )
    background: Literal["white", "black", "grey", "none"] = setting(
        "white", "For the folder recipe: what lies behind transparency. none ignores the alpha channel.", flag=True
    )
    pages: Literal["first", "mean", "max"] = setting(
        "first",
        "For the folder recipe: how the pages of a TIFF stack, or the frames of an animation, become one picture.",
        flag=True,
    )


@dataclass(frozen=True, kw_only=True)
class Networks:
    """The encoder, its decoders or heads, and the size of the code."""

    backbone: str = setting(
        "lean",
        "To classify or embed: lean, lean-wide, vgg16, googlenet, resnet20 or densenet40. To classify, also a timm "
        "model on the Hub such as timm/resnet18.a1_in1k. To reconstruct: gated, lean, lean-deep, perceptron, "
        "broadcast, small-broadcast, paper64 or paper128.",
        flag=True,
    )
    original: bool = setting(
        False, "Use the critics of the ICP authors' code and, if the backbone is one of the paper's, their form of it."
    )
    z_width: int = setting(64, "Dimensions of z.", least=1, most=10**8, flag=True, sweep=4)
    y_width: int = setting(64, "Dimensions of y.", least=1, most=10**8, flag=True, sweep=5)
    network_width: int = setting(
        64,
        "For the gated networks: the channels of the detail, which all other layers follow.",
        least=8,
        most=1024,
        flag=True,
    )
    network_depth: int = setting(
        2, "For the gated networks: the residual blocks at each size of map.", least=1, most=32, flag=True
    )
    freeze: bool = setting(
        False,
        "To classify: keep a pretrained backbone as it is, and train on its features, which are computed once. "
        "Without --backbone, it is DINOv2.",
        flag=True,
    )
    trunk_size: int | None = setting(
        None,
        "With --freeze: the side to which pictures are enlarged for the trunk. It is at least --image-size, and 128.",
        least=8,
        most=1024,
        flag=True,
    )
    colour: bool = setting(False, "Add a histogram of colours to a frozen trunk's features, if the classes need it.")


@dataclass(frozen=True, kw_only=True)
class Target:
    """What the code is for, and how an answer is judged."""

    task: TaskName = setting(
        "reconstruct",
        "embed has neither decoder nor labels. The default is classify for cifar10 and cifar100, and reconstruct for "
        "the rest.",
        flag=True,
    )
    pretext: PretextName | None = setting(None, "The loss of --task embed, by default simclr.", flag=True, task="embed")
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
        "Whether the pictures that the perceptual loss compares share the batch between them, which is faster.",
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
    full_weight_after: float | None = setting(None, "The share of the steps after which that weight is 1.", most=1)
    full_weight_from: int | None = setting(None, "The step from which that weight is 1, in place of a share.")
    infomax: Estimator = setting("js", "The estimator behind y's constraint.", flag=True)


@dataclass(frozen=True, kw_only=True)
class Compression:
    """The shape of the bottleneck, beyond β."""

    kl_weight: float = setting(1.0, "Weight of the KL, in a method whose β weighs something else.")
    correlation: Correlation = setting("moments", "How total correlation is estimated.")
    discriminator: Discriminator = setting(
        "small", "FactorVAE's discriminator: two hidden layers of 128, or its paper's six of 1,000."
    )
    information: float = setting(0.0, "A bottleneck-tc part's cost for what each dimension keeps, as a share of β.")
    squeeze: tuple[float, ...] = setting(
        (), "What multiplies the bottleneck's weights, at even intervals from start to end.", above=True, most=10**6
    )
    capacity: float = setting(25.0, "For annealed-vae: the nats to which its KL grows.", flag=True, sweep=7)
    parting: float = setting(0.0, "The share of the steps after which y joins. 0 plays the paper's game.", most=1)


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
    semi_weight: float = setting(1.0, "Weight of the loss of --semi.")


@dataclass(frozen=True, kw_only=True)
class Augmentation:
    """How training images are changed."""

    mirror: bool = setting(False, "Whether half of the images are mirrored.")
    shift: float = setting(0.0, "The largest shift, as a share of the side.", most=1)
    rotate: float = setting(0.0, "The largest rotation, in degrees.", most=180)
    erase: float = setting(0.0, "The side of a blanked square, as a share of the image's.", most=1)
    noise: float = setting(
        0.0, "Denoising: the standard deviation of noise on the encoder's input, with pixels in [0, 1].", flag=True
    )
    view_scale: float = setting(
        1.0,
        "The side of a pretext's views, as a share of the image's, unless the encoder is borrowed.",
        least=0.5,
        most=1,
    )
    mask: float = setting(
        0.0,
        "For reconstruction: the share of each picture's 64 patches that is hidden from the encoder.",
        most=1,
        below=True,
        flag=True,
        task="reconstruct",
    )


@dataclass(frozen=True, kw_only=True)
class DetailMap:
    """For the residual variant, whose y is a map of the detail that z's picture left out."""

    # With all of that gradient, the detail would copy the sketch.
    detail_solo: float = setting(0.02, "The share of its own decoder's gradient that reaches the detail.", most=1)
    # Even a small share slowly makes a copy.
    copying_from: float = setting(
        0.56, "The share of the steps after which none reaches it, and the copying term clears any copy.", most=1
    )
    sketch_beta: float = setting(
        0.0, "For a method of one part, if above 0: the sketch gets a loss of its own, and its KL this extra weight."
    )
    even_synergy: bool = setting(False, "Whether `focus` spares the joint picture, whose pixels then all count alike.")
    align: bool = setting(
        False, "Whether z's axes are turned at the end, so that each moves one part of the picture.", late=True
    )


@dataclass(frozen=True, kw_only=True)
class Finishing:
    """What follows the last step. These may change until a run gets there."""

    prior_steps: int | None = setting(
        None,
        "Steps of the prior, which learns edits and samples, or 0 for none. The default is as many as --steps, up to "
        "20,000, and none below 25.",
        flag=True,
        task="reconstruct",
        late=True,
    )
    detailed_examples: bool = setting(
        False,
        "Keep the detail in the model's examples, which are then copies of twelve of the pictures.",
        flag=True,
        late=True,
    )
    half_weights: bool = setting(
        False, "Round the finished model to float16 before it is scored, which halves its file.", flag=True, late=True
    )

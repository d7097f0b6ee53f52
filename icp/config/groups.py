"""Every setting that a preset chooses, in groups. They need no torch, so that `icp --help` does not wait for it.

A group lies beside the code that reads it, except for the four here, which training reads from above.
"""

from dataclasses import MISSING, dataclass
from typing import Any, Literal

from ..base.setting import declared, setting
from ..compat.drawn_edits.settings import DrawnEditSettings
from ..networks.settings import Networks
from ..objective.settings import ObjectiveSettings
from ..prior.settings import PriorSettings
from ..variants.residual.settings import ResidualVariant
from ..variants.sequential.settings import SequentialVariant

Optimiser = Literal["adam", "sgd", "muon"]


def _check_range(value: Any) -> None:
    from ..base.bit_depth import stated  # it brings NumPy

    stated(value)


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
        validate=_check_range,
    )


@dataclass(frozen=True, kw_only=True)
class Optimisation:
    """How long and how fast a run learns."""

    steps: int = setting(MISSING, "Optimiser steps.", least=1, flag=True)
    batch_size: int = setting(64, "Images a step, over all processes.", least=2, flag=True)
    optimiser: Optimiser = setting("adam", "AdamW, SGD with momentum, or Muon.")
    lr: float = setting(1e-3, "Peak learning rate. Several values make a sweep.", above=True, flag=True, sweep=6)
    weight_decay: float = setting(0.0, "Weight decay.")
    schedule: Literal["cosine", "steps", "linear"] = setting("cosine", "How the learning rate falls.")
    drops: tuple[int, ...] = setting((), "The steps at which the `steps` schedule divides the rate by ten.")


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
class Results:
    """What a run measures and delivers."""

    checks: int = setting(10, "How often validation data is scored.", least=1)
    half_weights: bool = setting(
        False, "Round the finished model to float16 before it is scored, which halves its file.", flag=True
    )


@dataclass(frozen=True, kw_only=True)
class Tuning(
    Optimisation,
    Images,
    Networks,
    ObjectiveSettings,
    Augmentation,
    ResidualVariant,
    SequentialVariant,
    PriorSettings,
    DrawnEditSettings,
    Results,
):
    """The groups joined, with flat names. A new setting's default must mean what runs did before it existed."""


SETTINGS = declared(Tuning)

"""The settings that choose a run's networks. They need no torch."""

from dataclasses import MISSING, dataclass

from ..base.setting import setting


@dataclass(frozen=True, kw_only=True)
class Networks:
    """The encoder and its solvers."""

    backbone: str = setting(
        "lean",
        "To classify or embed: lean, lean-wide, vgg16, googlenet, resnet20 or densenet40. To classify, also a timm "
        "model on the Hub such as timm/resnet18.a1_in1k. To reconstruct: gated, sharp, lean, lean-deep, "
        "perceptron, broadcast, small-broadcast, paper64 or paper128.",
        flag=True,
    )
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
    colour: bool = setting(False, "Add a histogram of colours to a frozen trunk's features, if the classes need it.")


@dataclass(frozen=True, kw_only=True)
class Widths:
    """The size of the code. A method makes its parts from these."""

    z_width: int = setting(MISSING, "Dimensions of z.", least=1, most=10**8, flag=True, sweep=4)
    y_width: int = setting(MISSING, "Dimensions of y.", least=1, most=10**8, flag=True, sweep=5)

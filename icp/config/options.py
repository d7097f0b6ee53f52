"""What a user can ask of `icp train`: its flags, which are also the keywords of `icp.train`, and their limits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from os import PathLike
from pathlib import Path
from typing import Literal, get_args

from ..base.devices import Device
from ..base.errors import UserError, check_number
from ..objective.methods import METHODS
from ..objective.parts import Estimator, Part, PretextName, SemiName, TaskName, check_parts
from . import recipes
from .settings import flag

PresetName = Literal["sharp", "parted", "quick", "paper"]
Spread = Literal["auto", "runs", "batch"]
SWEPT = ("beta", "gamma", "alpha", "z_width", "y_width", "lr", "capacity")
LISTS = ("method", "seed", "log_with", *SWEPT)
# The limits of what is used before it becomes `Settings`, which checks the rest.
COUNTS = {"image_size": (8, 512), "z_width": (1, 10**8), "y_width": (1, 10**8), "threads": (1, 4096)}
COUNTS |= dict.fromkeys(("steps", "save_every"), (1, 10**12)) | {"seed": (0, 2**64 - 1)}
KINDS = dict.fromkeys(("out", "init_from"), str | PathLike) | {"config": str | PathLike | dict}
KINDS |= dict.fromkeys(("backbone", "push_to_hub", "method", "log_with"), str)


@dataclass(frozen=True)
class Options:
    """Train, or go on training. A setting that is left out comes from the recipe's preset."""

    data: Path | None = None
    """Your copy of the data. Without it, the recipe downloads or draws its data once."""
    out: Path | None = None
    """Each run goes to OUT/METHOD/seed-N. The default is runs/RECIPE."""
    config: Path | None = None
    """Take every setting from a TOML file, or from a run's config.json. Flags win over it."""
    init_from: str | None = None
    """Start from this model's networks, sizes and weights: a folder or a Hub id."""
    extend: bool = False
    """With a larger --steps: go on training a run, and keep its earlier model."""
    method: tuple[str, ...] = ()
    """One or more of icp, icp-tc, icp-all, icp-com, beta-vae, beta-tcvae, factor-vae, dip-vae-i, dip-vae-ii,
    annealed-vae, baseline, vib, dim, vib-x2 and dim-x2. The default is ICP and its baseline."""
    seed: tuple[int, ...] | None = None
    """One run for each seed, by default 0. On a GPU, runs train side by side."""
    preset: PresetName | None = None
    """sharp draws 128 px photos, and is the default for celeba and folder. quick has the leanest networks, and is the
    default elsewhere. parted gives z and y different factors. paper has the paper's networks and schedule."""
    task: TaskName | None = None
    """What the code is for. embed has neither decoder nor labels. The default is classify for cifar10 and cifar100,
    and reconstruct for the rest."""
    classify: bool = False
    """For the folder recipe: learn to classify, from one subfolder a class. The same as --task classify."""
    pretext: PretextName | None = None
    """The loss of --task embed, by default simclr."""
    semi: SemiName | None = None
    """For a classifier: how it learns from the images that --labelled-fraction or an unlabelled folder leaves without
    a label."""
    steps: int | None = None
    """Optimiser steps."""
    batch_size: int | None = None
    """Images a step, over all processes."""
    lr: tuple[float, ...] = ()
    """Peak learning rate."""
    alpha: tuple[float, ...] = ()
    """Weight of infomax."""
    beta: tuple[float, ...] = ()
    """Weight of the bottleneck. Several values make a sweep, in OUT/beta-X. So do the other weights, the widths and
    the rate."""
    gamma: tuple[float, ...] = ()
    """Weight of independence."""
    capacity: tuple[float, ...] = ()
    """For annealed-vae: the nats to which its KL grows."""
    perceptual: float | None = None
    """Weight of a loss on a pretrained network's view of the pictures, which sharpens them. 0 needs no download."""
    z_width: tuple[int, ...] = ()
    """Dimensions of z."""
    y_width: tuple[int, ...] = ()
    """Dimensions of y."""
    image_size: int | None = None
    """Side of the square image that the model sees, 8 to 512."""
    channels: Literal[1, 3] | None = None
    """1 for grey, 3 for colour."""
    fit: Literal["crop", "pad", "stretch"] | None = None
    """For the folder recipe: how a picture is made square. crop keeps its centre, and the others its whole frame."""
    pixel_range: tuple[float, float] | None = None
    """For the folder recipe: the values of black and white, in pictures of more than 8 bits, such as 0 4095."""
    backbone: str | None = None
    """To classify or embed: lean, lean-wide, vgg16, googlenet, resnet20 or densenet40. To classify, also a timm model
    on the Hub such as timm/resnet18.a1_in1k. To reconstruct: sharp, lean, lean-deep, perceptron, broadcast,
    small-broadcast, paper64 or paper128."""
    freeze: bool = False
    """To classify: keep a pretrained backbone as it is, and train on its features, which are computed once. Without
    --backbone, it is DINOv2."""
    infomax: Estimator | None = None
    """The estimator behind y's constraint."""
    noise: float | None = None
    """Denoising: the standard deviation of noise on the encoder's input, with pixels in [0, 1]."""
    mask: float | None = None
    """For reconstruction: the share of each picture's 64 patches that is hidden from the encoder."""
    labelled_fraction: float | None = None
    """The share of training images whose labels are used."""
    half_weights: bool = False
    """Round the finished model to float16 before it is scored, which halves its file."""
    detailed_examples: bool = False
    """Keep the detail in the model's examples. Whoever gets the model then gets copies of twelve of the pictures."""
    device: Device | None = None
    """Where to train. The default, auto, takes a GPU if there is one."""
    spread: Spread | None = None
    """With several processes: give each runs of its own, or split each batch between them. auto splits, unless that
    would leave a GPU fewer than 32 images."""
    log_with: tuple[str, ...] = ()
    """Accelerate's trackers to log to beside TensorBoard, such as wandb or mlflow."""
    fp32: bool = False
    """Compute in float32 even where the hardware has bfloat16."""
    threads: int | None = None
    """CPU threads for each process. The default shares out all cores."""
    save_every: int | None = None
    """Save every N steps, as well as every minute."""
    push_to_hub: str | None = None
    """Upload to USER/NAME when done. Several runs each get a suffix, such as USER/NAME-icp."""

    def __post_init__(self) -> None:
        """Where several values may be given, so may one, and a switch may be anything that is true or false."""
        for name in SWITCHES:
            object.__setattr__(self, name, bool(getattr(self, name)))
        for name in LISTS:
            if (value := getattr(self, name)) is not None or name != "seed":
                several = isinstance(value, Iterable) and not isinstance(value, str)
                object.__setattr__(self, name, tuple(value) if several else () if value is None else (value,))

    def task_in(self, recipe: str) -> TaskName:
        return self.task or ("classify" if self.classify or recipe in recipes.CLASSIFYING else "reconstruct")

    def over(self, other: "Options") -> "Options":
        """These options, with those of `other` wherever these are silent."""
        given = {name: value for name, value in vars(self).items() if not _is_silent(name, value)}
        return replace(other, **given)


SWITCHES = [each.name for each in fields(Options) if each.type is bool]


def _is_silent(name: str, value: object) -> bool:
    return value is None or value is False or (name in LISTS and name != "seed" and not value)


def check(recipe: str, options: Options, parts: Sequence[Part] | None) -> None:
    if recipe not in recipes.RECIPES:
        raise UserError(f"There is no recipe {recipe!r}. Use one of {', '.join(recipes.RECIPES)}.")
    if options.preset not in (None, *get_args(PresetName)):
        raise UserError(f"There is no preset {options.preset!r}. Use sharp, parted, quick or paper.")
    if options.spread not in (None, "auto", "runs", "batch"):
        raise UserError(f"--spread cannot be {options.spread!r}. Use auto, runs or batch.")
    if options.infomax not in (None, *get_args(Estimator)):
        raise UserError(f"There is no estimator {options.infomax!r}. Use one of {', '.join(get_args(Estimator))}.")
    if recipe == "folder" and options.data is None:
        raise UserError("The folder recipe needs your images. Give their folder with --data.")
    if recipe != "folder" and not isinstance(options.data, str | PathLike | None):
        raise UserError(f"The data of {recipe} must be a path. Give arrays or a Dataset to the folder recipe.")
    if options.classify and recipe != "folder":
        raise UserError("--classify is for the folder recipe. Leave it out: cifar10 and cifar100 classify as they are.")
    if options.task not in (None, *get_args(TaskName)):
        raise UserError(f"There is no task {options.task!r}. Use one of {', '.join(get_args(TaskName))}.")
    if options.classify and options.task not in (None, "classify"):
        raise UserError(f"--classify and --task {options.task} ask for different things. Leave one out.")
    if options.task == "classify" and recipe not in ("folder", *recipes.CLASSIFYING):
        raise UserError(f"{recipe} has no classes. Classify with cifar10, cifar100 or folder.")
    if options.seed == ():
        raise UserError("--seed needs at least one number.")
    if recipe != "folder" and (options.fit or options.pixel_range is not None):
        raise UserError(
            f"--fit and --pixel-range are for the folder recipe. {recipe} has a framing and range of its own."
        )
    for each in fields(Options):
        given = getattr(options, each.name)
        for value in () if given is None else given if each.name in LISTS else [given]:
            if each.name in COUNTS:
                check_number(flag(each.name), value, *COUNTS[each.name], whole=True)
            elif each.name in SWEPT:
                check_number(flag(each.name), value, 0)
            elif not isinstance(value, KINDS.get(each.name, object)):
                raise UserError(f"{flag(each.name)} cannot be {value!r}.")
    if options.pixel_range is not None:
        from ..base.bit_depth import stated  # it brings NumPy, which `icp --help` does not wait for

        stated(options.pixel_range)
    if parts is not None:
        check_parts(parts)
    for method in options.method:
        if parts and (method in METHODS or not method.replace("-", "_").isidentifier()):
            raise UserError(f"With your own parts, method is a new name for their folder, so it cannot be {method!r}.")
        if not parts and method not in METHODS:
            raise UserError(f"There is no method {method!r}. Use one of {', '.join(METHODS)}.")

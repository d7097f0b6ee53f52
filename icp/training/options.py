"""What a user can ask of `icp train`, and the runs that follow from it."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Literal, get_args

from ..base.errors import UserError, caution, check_number
from ..model.settings import Settings, flag
from ..objective.methods import METHODS
from ..objective.parts import Estimator, Part, check_parts
from . import recipes
from .plans import Plan

OWN_METHOD = "custom"
# The limits of what is used before it becomes `Settings`, which checks the rest.
COUNTS = {"image_size": (8, 512), "z_width": (1, 10**8), "y_width": (1, 10**8), "threads": (1, 4096)}
COUNTS |= dict.fromkeys(("steps", "save_every"), (1, 10**12))
KINDS = {"data": str | PathLike, "out": str | PathLike, "backbone": str, "push_to_hub": str}


@dataclass(frozen=True)
class Options:
    """Train, or go on training. A setting that is left out comes from the recipe's preset."""

    data: Path | None = None
    """Your copy of the data. Without it, the recipe downloads or draws its data once."""
    out: Path | None = None
    """Each run goes to OUT/METHOD/seed-N. The default is runs/RECIPE."""
    method: tuple[str, ...] = ()
    """One or more of icp, icp-tc, icp-all, icp-com, beta-vae, beta-tcvae, baseline, vib, dim, vib-x2 and dim-x2.
    The default is ICP and its baseline."""
    seed: tuple[int, ...] = (0,)
    """One run for each seed. On a GPU, runs train side by side."""
    preset: Literal["sharp", "quick", "paper"] | None = None
    """sharp draws 128 px photos, and is the default for celeba and folder. quick has the leanest networks, and is the
    default elsewhere. paper has the paper's networks and schedule."""
    classify: bool = False
    """For the folder recipe: learn to classify, from one subfolder a class."""
    steps: int | None = None
    """Optimiser steps."""
    batch_size: int | None = None
    """Images a step, over all processes."""
    lr: float | None = None
    """Peak learning rate."""
    alpha: float | None = None
    """Weight of infomax."""
    beta: tuple[float, ...] = ()
    """Weight of the bottleneck. Several values make a sweep, in OUT/beta-X."""
    gamma: float | None = None
    """Weight of independence."""
    perceptual: float | None = None
    """Weight of a loss on a pretrained network's view of the pictures, which sharpens them. 0 needs no download."""
    z_width: int | None = None
    """Dimensions of z."""
    y_width: int | None = None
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
    """To classify: lean, vgg16, googlenet, resnet20, densenet40, or a timm model on the Hub such as
    timm/resnet18.a1_in1k. To reconstruct: sharp, lean, lean-deep, broadcast, paper64 or paper128."""
    freeze: bool = False
    """To classify: keep a pretrained backbone as it is, and train on its features, which are computed once. Without
    --backbone, it is DINOv2."""
    infomax: Estimator | None = None
    """The estimator behind y's constraint."""
    noise: float | None = None
    """Denoising: the standard deviation of noise on the encoder's input, with pixels in [0, 1]."""
    labelled_fraction: float | None = None
    """The share of training images whose labels are used."""
    half_weights: bool = False
    """Round the finished model to float16 before it is scored, which halves its file."""
    detailed_examples: bool = False
    """Keep the detail in the model's examples. Whoever gets the model then gets copies of twelve of the pictures."""
    fp32: bool = False
    """Compute in float32 even where the hardware has bfloat16."""
    threads: int | None = None
    """CPU threads for each process. The default shares out all cores."""
    save_every: int | None = None
    """Save every N steps, as well as every minute."""
    push_to_hub: str | None = None
    """Upload to USER/NAME when done. Several runs each get a suffix, such as USER/NAME-icp."""


OVERRIDES = [field.name for field in fields(Options) if field.name in {each.name for each in fields(recipes.Preset)}]


def plan(recipe: str, options: Options, parts: Sequence[Part] | None = None) -> list[Plan]:
    """A run for each β, method and seed. `parts` replaces the methods with a competition among those parts."""
    _check(recipe, options, parts)
    presets = recipes.presets(recipe, options.backbone, options.classify, options.freeze)
    default = next(iter(presets))
    name = options.preset or ("quick" if _asks_for_lean(options, parts) else default)
    if name not in presets:
        raise UserError(f"{recipe} has no preset {name!r} for this task. Use {' or '.join(presets)}.")
    preset = presets[name].at_size(options.image_size)
    named = name != "quick" or name != default  # whether a command must name it, to mean it for good
    asked = {name: getattr(options, name) for name in OVERRIDES if name != "beta"}
    asked = {name: value for name, value in asked.items() if value is not None and value is not False}
    if options.pixel_range is not None:
        asked["pixel_range"] = options.pixel_range[0] + 0.0, options.pixel_range[1] + 0.0
    if options.fit == "crop":
        preset = replace(preset, crop=preset.crop or 1.0)
    methods = options.method or ((OWN_METHOD,) if parts else preset.methods)
    betas: list[float | None] = [*dict.fromkeys(options.beta)] or [None]
    out = Path(options.out or Path("runs", recipe)).expanduser()

    plans = []
    for beta, method, seed in product(betas, dict.fromkeys(methods), dict.fromkeys(options.seed)):
        changes = asked if beta is None else asked | {"beta": beta}
        chosen = replace(preset.for_method(method), **changes)
        layout = tuple(parts) if parts else METHODS[method].parts(chosen.z_width, chosen.y_width)
        competition = len(layout) > 1 if parts else METHODS[method].competition
        settings = chosen.settings(recipe, name, method, seed, layout, competition)
        if beta is not None and settings.kl_weight != chosen.kl_weight:
            caution(
                f"--beta {beta:g} is below the KL's weight of {chosen.kl_weight:g}, so {method} would be rewarded for "
                f"total correlation. The KL's weight is lowered to {settings.kl_weight:g} instead."
            )
        sweep = f"beta-{beta:.12g}" if len(betas) > 1 else ""
        command = _command(settings, options, {"preset": name} if named else {}, changes, own_parts=bool(parts))
        plans.append(Plan(settings, out / sweep / method / f"seed-{seed}", command))
    return plans


def _asks_for_lean(options: Options, parts: Sequence[Part] | None) -> bool:
    """Whether the options rule out a detail map, without which the sharp preset has nothing to offer."""
    narrow = options.y_width is not None and options.y_width < recipes.LEAST_DETAIL
    return bool(parts) or narrow or options.backbone not in (None, "sharp")


def _check(recipe: str, options: Options, parts: Sequence[Part] | None) -> None:
    if recipe not in recipes.RECIPES:
        raise UserError(f"There is no recipe {recipe!r}. Use one of {', '.join(recipes.RECIPES)}.")
    if options.preset not in (None, "sharp", "quick", "paper"):
        raise UserError(f"There is no preset {options.preset!r}. Use sharp, quick or paper.")
    if options.infomax not in (None, *get_args(Estimator)):
        raise UserError(f"There is no estimator {options.infomax!r}. Use one of {', '.join(get_args(Estimator))}.")
    if recipe == "folder" and options.data is None:
        raise UserError("The folder recipe needs your images. Give their folder with --data.")
    if options.classify and recipe != "folder":
        raise UserError("--classify is for the folder recipe. Leave it out: cifar10 and cifar100 always classify.")
    if not options.seed:
        raise UserError("--seed needs at least one number.")
    if recipe != "folder" and (options.fit or options.pixel_range is not None):
        raise UserError(
            f"--fit and --pixel-range are for the folder recipe. {recipe} has a framing and range of its own."
        )
    for name, (least, most) in COUNTS.items():
        if (value := getattr(options, name)) is not None:
            check_number(flag(name), value, least, most, whole=True)
    for name, kind in KINDS.items():
        if not isinstance(value := getattr(options, name), kind | None):
            raise UserError(f"{flag(name)} cannot be {value!r}.")
    if options.pixel_range is not None:
        from ..base.deep import stated  # it brings NumPy, which `icp --help` does not wait for

        stated(options.pixel_range)
    if parts is not None:
        check_parts(parts)
    for beta in options.beta:
        check_number("--beta", beta, 0)
    for seed in options.seed:
        check_number("--seed", seed, 0, 2**64 - 1, whole=True)
    for method in options.method:
        if not isinstance(method, str):
            raise UserError(f"--method cannot be {method!r}.")
        if parts and (method in METHODS or not method.replace("-", "_").isidentifier()):
            raise UserError(f"With your own parts, method is a new name for their folder, so it cannot be {method!r}.")
        if not parts and method not in METHODS:
            raise UserError(f"There is no method {method!r}. Use one of {', '.join(METHODS)}.")


def _command(
    settings: Settings, options: Options, preset: dict[str, str], changes: dict[str, object], own_parts: bool
) -> str:
    """It goes on a public card, so it names no path."""
    given: dict[str, object] = {"data": "DATA"} if options.data else {}
    given |= preset
    given |= {"method": settings.method, "seed": settings.seed} | changes
    given |= {name: True for name in ("classify", "fp32") if getattr(options, name)}
    if own_parts:
        arguments = "".join(f", {name}={value!r}" for name, value in given.items())
        return f"icp.train({settings.recipe!r}, parts={list(settings.parts)}{arguments})"
    words = []
    for name, value in given.items():
        words += [flag(name), *map(str, value if isinstance(value, tuple) else () if value is True else [value])]
    return shlex.join(["icp", "train", settings.recipe, *words])

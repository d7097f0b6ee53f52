"""What a user can ask of `icp train`: its flags, which are also the keywords of `icp.train`. They need no torch."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ..base.devices import Device
from ..base.errors import UserError
from ..base.setting import check_keys, declared, setting
from ..base.sizes import seconds_of
from ..networks.settings import Widths
from .groups import SETTINGS

PresetName = Literal["base", "large", "sharp", "parted", "quick", "paper"]
Spread = Literal["auto", "runs", "batch"]


def _instance(name: str, kinds: Any) -> Any:
    """A check for a flag that takes more kinds of value in Python than on the command line."""

    def check(value: object) -> None:
        if not isinstance(value, kinds):
            raise UserError(f"{name} cannot be {value!r}.")

    return check


@dataclass(frozen=True, kw_only=True)
class Runs:
    """Which runs to train, and where. A setting that is left out comes from the recipe's preset."""

    data: Path | None = setting(
        None,
        "Your copy of the data. Without it, the recipe downloads or draws its data once.",
        flag=True,
        validate=_instance("--data", object),
    )
    out: Path | None = setting(None, "Each run goes to OUT/METHOD/seed-N. The default is runs/RECIPE.", flag=True)
    config: Path | None = setting(
        None,
        "Take every setting from a TOML file, or from a run's config.json. Flags win over it.",
        flag=True,
        validate=_instance("--config", str | os.PathLike | Mapping),
    )
    init_from: str | None = setting(
        None,
        "Start from this model's networks, sizes and weights: a folder or a Hub id.",
        flag=True,
        validate=_instance("--init-from", str | os.PathLike),
    )
    dry_run: bool = setting(
        False,
        "Show the settings, the data's size, and the memory and time from a few timed steps. It writes no run, and "
        "downloads no data.",
        flag=True,
    )
    epochs: float | None = setting(
        None, "The length in passes over the training images, in place of --steps.", above=True, most=10**6, flag=True
    )
    max_time: str | None = setting(
        None,
        "The length in time, such as 30m or 1h30m, for all of the command's runs with their priors and scoring. With "
        "--steps or --epochs, it is a limit.",
        flag=True,
        validate=seconds_of,
    )
    extend: bool = setting(False, "With a larger --steps: go on training a run, and keep its earlier model.", flag=True)
    method: str = setting(
        "icp",
        "One or more of icp, icp-tc, icp-all, icp-com, beta-vae, beta-tcvae, factor-vae, dip-vae-i, dip-vae-ii, "
        "annealed-vae, baseline, vib, dim, vib-x2 and dim-x2. The default is ICP and its baseline.",
        flag=True,
        several=True,
    )
    seed: int = setting(
        0,
        "One run for each seed, by default 0. On a GPU, runs train side by side.",
        most=2**64 - 1,
        flag=True,
        several=True,
    )
    preset: PresetName | None = setting(
        None,
        "base draws 128 px photos with the residual variant, and is the default for celeba and folder. large is the "
        "same at a size for a GPU, and the default on one, given 50,000 images. sharp has their earlier networks. "
        "quick has the leanest, and is the default elsewhere. parted gives z and y different factors, with the "
        "sequential variant. paper has the paper's networks and schedule.",
        flag=True,
    )
    classify: bool = setting(
        False,
        "For the folder recipe: learn to classify, from one subfolder a class. The same as --task classify.",
        flag=True,
    )
    no_mirror: bool = setting(
        False,
        "Never mirror a picture in training. Use it where left and right matter, as in arrows or text.",
        flag=True,
    )
    push_to_hub: str | None = setting(
        None, "Upload to USER/NAME when done. Several runs each get a suffix, such as USER/NAME-icp.", flag=True
    )


@dataclass(frozen=True, kw_only=True)
class Execution:
    """Where and how the runs are computed. These may change when a run resumes."""

    device: Device | None = setting(None, "Where to train. The default, auto, takes a GPU if there is one.", flag=True)
    spread: Spread | None = setting(
        None,
        "With several processes: give each runs of its own, or split each batch between them. auto splits, unless "
        "that would leave a GPU fewer than 32 images.",
        flag=True,
    )
    log_with: str = setting(
        "tensorboard",
        "Accelerate's trackers to log to beside TensorBoard, such as wandb or mlflow.",
        flag=True,
        several=True,
    )
    fp32: bool = setting(False, "Compute in float32 even where the hardware has bfloat16.", flag=True)
    threads: int | None = setting(
        None, "CPU threads for each process. The default shares out all cores.", least=1, most=4096, flag=True
    )
    save_every: int | None = setting(None, "Save every N steps, as well as every minute.", least=1, flag=True)


# The one table: whatever a config may name, and of that, whatever is a flag too.
KEYS = declared(Runs, Widths) | SETTINGS | declared(Execution)
FLAGS = {name: each for name, each in KEYS.items() if each.flag}
SWEPT = sorted((name for name, each in FLAGS.items() if each.sweep), key=lambda name: FLAGS[name].sweep)


class Options:
    """The flags that a user gave, as attributes. One that was left out reads as None, False or an empty tuple.

    Where several values may be given, so may one, and a switch may be anything that is true or false.
    """

    def __init__(self, **flags: Any) -> None:
        if flags.get("mirror") is False:  # as in a config
            flags["no_mirror"] = not flags.pop("mirror")
        check_keys(flags, FLAGS)
        self.given: dict[str, Any] = {}
        for name in (name for name in FLAGS if flags.get(name) is not None):
            value = flags[name]
            if FLAGS[name].kind is bool:
                value = bool(value)
            elif FLAGS[name].several:
                value = tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)
                if name == "seed" and not value:
                    raise UserError("--seed needs at least one number.")
                value = value or False
            if value is not False:
                self.given[name] = value

    def __getattr__(self, name: str) -> Any:
        if name not in FLAGS:
            raise AttributeError(name)
        return self.given.get(name, () if FLAGS[name].several else False if FLAGS[name].kind is bool else None)

    def but(self, **flags: Any) -> "Options":
        """With these flags changed. None leaves one out."""
        return Options(**self.given | flags)

    def over(self, other: "Options") -> "Options":
        """These options, with those of `other` wherever these are silent."""
        return other.but(**self.given)

    def check(self) -> None:
        for name, given in self.given.items():
            for value in given if FLAGS[name].several else [given]:
                FLAGS[name].check(value)

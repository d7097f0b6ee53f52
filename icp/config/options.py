"""The flags that say which runs to train, and where. They change nothing that a run learns, and need no torch."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ..base.devices import Device
from ..base.errors import UserError
from ..base.setting import declared, setting
from ..base.sizes import seconds_of
from ..objective.methods import METHODS
from .schema import SETTINGS

Spread = Literal["auto", "runs", "batch"]


def _anything(value: Any) -> Any:
    """From Python, the data may be an array or a Dataset. Its reader checks it."""
    return value


def _config(value: Any) -> Any:
    if not isinstance(value, str | os.PathLike | Mapping):
        raise UserError(f"--config cannot be {value!r}.")
    return value


def _model_name(value: Any) -> str:
    if not isinstance(value, str | os.PathLike):
        raise UserError(f"--init-from cannot be {value!r}.")
    return str(value)


def _time(value: Any) -> Any:
    seconds_of(value)
    return value


@dataclass(frozen=True, kw_only=True)
class Runs:
    """Which runs to train. A setting that is left out comes from the saved run, or else from the recipe's preset."""

    data: Path | None = setting(
        None,
        "Your copy of the data. Without it, the recipe downloads or draws its data once.",
        flag=True,
        parser=_anything,
    )
    out: Path | None = setting(None, "Each run goes to OUT/METHOD/seed-N. The default is runs/RECIPE.", flag=True)
    config: Path | None = setting(
        None, "Take settings from a TOML file, or a run's config.json. Flags win over it.", flag=True, parser=_config
    )
    init_from: str | None = setting(
        None,
        "Start from this model's networks, sizes and weights: a folder or a Hub id.",
        flag=True,
        parser=_model_name,
    )
    epochs: float | None = setting(
        None, "The length in passes over the training images, in place of --steps.", above=True, most=10**6, flag=True
    )
    extend: bool = setting(False, "With a larger --steps: go on training a run, and keep its earlier model.", flag=True)
    method: tuple[str, ...] = setting(
        (), f"One or more of {', '.join(METHODS)}. The default is ICP and its baseline.", flag=True
    )
    seed: tuple[int, ...] = setting((), "One run for each seed, by default 0.", most=2**64 - 1, flag=True)
    preset: str | None = setting(
        None,
        "base draws photos with the residual variant, and is the default for celeba and folder. large is the same at a "
        "size for a GPU, and the default on a fast one, given 50,000 images. quick has the leanest networks, and is "
        "the default elsewhere. parted gives z and y different factors. paper is the paper's recipe.",
        flag=True,
    )
    classify: bool = setting(
        False,
        "For the folder recipe: learn to classify, from one subfolder a class. The same as --task classify.",
        flag=True,
    )
    no_mirror: bool = setting(False, "Never mirror a picture in training.", flag=True)
    spread: Spread | None = setting(
        None,
        "With several processes: give each runs of its own, or split each batch between them. auto splits, unless "
        "that would leave a GPU fewer than 32 images.",
        flag=True,
    )
    push_to_hub: str | None = setting(
        None, "Upload to USER/NAME when done. Several runs each get a suffix, such as USER/NAME-icp.", flag=True
    )
    public: bool = setting(False, "With --push-to-hub: make a new repository public. It is private if not.", flag=True)


@dataclass(frozen=True, kw_only=True)
class Execution:
    """Where and how the steps are computed. These may change when a run resumes."""

    dry_run: bool = setting(
        False,
        "Show the settings, the data's size, and the memory and time from a few timed steps. It writes no run, and "
        "downloads no data.",
        flag=True,
    )
    max_time: str | None = setting(
        None,
        "The length in time, such as 30m or 1h30m, for all of the command's runs with their priors and scoring. With "
        "--steps or --epochs, it is a limit.",
        flag=True,
        parser=_time,
    )
    device: Device | None = setting(None, "Where to train. The default, auto, takes a GPU if there is one.", flag=True)
    fp32: bool = setting(False, "Compute in float32 even where the hardware has a faster type.", flag=True)
    threads: int | None = setting(
        None, "CPU threads for each process. The default shares out all cores.", least=1, most=4096, flag=True
    )
    save_every: int | None = setting(None, "Save every N steps, as well as every minute.", least=1, flag=True)
    log_with: tuple[str, ...] = setting(
        (), "Accelerate's trackers to log to beside TensorBoard, such as wandb or mlflow.", flag=True
    )


OPTIONS = declared(Runs, Execution)
# The one table: whatever a config may name, and of that, whatever is a flag too.
KEYS = declared(Runs) | {name: each for name, each in SETTINGS.items() if not each.derived} | declared(Execution)
FLAGS = {name: each for name, each in KEYS.items() if each.flag}
SWEPT = sorted((name for name, each in KEYS.items() if each.sweep), key=lambda name: KEYS[name].sweep)

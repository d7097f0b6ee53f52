"""The command behind each script in `train/`."""

import sys

import tyro

from ..config import Preset
from .exits import as_a_command
from .flags import PARSING, Flags, typed_flags
from .repeats import gathered


def train_recipe(data: str, recipe: Preset) -> None:
    """`icp train DATA` with this process's flags. What `recipe` changes in the default preset counts as typed."""

    def train(flags: Flags) -> None:
        """Train this recipe's models, or go on training them. Flags win over the script."""
        from ..config.request import make_request
        from ..training.launch import launch

        launch(make_request(data, typed_flags(flags), script=recipe))

    with as_a_command():
        _, *words = gathered(["train", *sys.argv[1:]], {"train": train})
        tyro.cli(train, args=words, config=PARSING)

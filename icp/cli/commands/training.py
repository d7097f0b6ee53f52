"""The commands that train models."""

import sys
from pathlib import Path

from ..flags import Flags, Recipe, options_of
from .arguments import ModelName, Where


def train(recipe: Recipe, /, flags: Flags) -> None:
    """Train a recipe's models, or go on training them."""
    from ...training.api import start

    start(recipe, options_of(flags))


def study(recipe: Recipe, /, flags: Flags, trials: int = 3, widen: int = 0) -> None:
    """Compare methods at disentangling, with equal tuning, or go on doing so. The default is nine, and five seeds.

    Args:
        trials: How many values of β each method tries, around its own default.
        widen: How many more values a method may try, while its best is at an end of its range.
    """
    from ...training.study import study

    print(study(recipe, options_of(flags), trials, widen))


def add_prior(
    model: ModelName,
    /,
    out: Path,
    data: Path | None = None,
    steps: int | None = None,
    without: tuple[str, ...] = (),
    device: Where = "auto",
) -> None:
    """Learn edits and samples for a finished model from labelled pictures, or go on doing so.

    Args:
        out: A new folder, for the model with its prior. The model itself is left as it is.
        data: A data set, or a folder with classes or a metadata.csv. The default is the data of the model's recipe.
        steps: The default is as many as the model was trained for, up to 20,000.
        without: Attributes not to offer, such as those whose edits pass but look wrong.
    """
    from ...training.prior import adding

    adding.add_prior(model, out, data, steps=steps, device=device, without=without)
    print(f"Wrote {out}", file=sys.stderr)

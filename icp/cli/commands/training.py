"""The commands that train models."""

import sys
from pathlib import Path

from ..flags import ExecutionFlags, Flags, Recipe, typed_flags
from .arguments import ModelName


def train(recipe: Recipe, /, flags: Flags) -> None:
    """Train a recipe's models, or go on training them."""
    from ...config.request import make_request
    from ...training.launch import launch

    launch(make_request(recipe, typed_flags(flags)))


def study(recipe: Recipe, /, flags: Flags, trials: int = 3, widen: int = 0) -> None:
    """Compare methods at disentangling, with equal tuning, or go on doing so. The default is nine, and five seeds.

    Args:
        trials: How many values of β each method tries, around its own default.
        widen: How many more values a method may try, while its best is at an end of its range.
    """
    from ...training.study import study

    print(study(recipe, typed_flags(flags), trials, widen))


def add_prior(
    model: ModelName,
    /,
    out: Path,
    flags: ExecutionFlags,
    data: Path | None = None,
    steps: int | None = None,
    without: tuple[str, ...] = (),
) -> None:
    """Learn edits and samples for a finished model from pictures, or go on doing so.

    Args:
        out: A new folder, for the model with its prior. The model itself is left as it is.
        data: A data set, or a folder with classes or a metadata.csv. The default is the data of the model's recipe.
        steps: The default is as many as the model was trained for, up to 20,000.
        without: Attributes not to offer, such as those whose edits pass but look wrong.
    """
    from ...training.add_prior import add_prior

    options = typed_flags(flags)
    add_prior(model, out, data, steps=steps, without=without, **options)
    if not options.get("dry_run"):
        print(f"Wrote {out}", file=sys.stderr)

"""Refusing options that do not suit their recipe, or one another, before anything is opened."""

from collections.abc import Sequence
from os import PathLike

from ..base.errors import UserError
from ..objective.methods import METHODS
from ..objective.parts import Part, check_parts
from .options import Options
from .recipes import recipe_of


def check(recipe: str, options: Options, parts: Sequence[Part] | None) -> None:
    options.check()
    if not recipe_of(recipe).own_data:
        _check_for_named_data(recipe, options)
    elif options.data is None:
        raise UserError(f"The {recipe} recipe needs your images. Give their folder with --data.")
    if options.classify and options.task not in (None, "classify"):
        raise UserError(f"--classify and --task {options.task} ask for different things. Leave one out.")
    if parts is not None:
        check_parts(parts)
    for method in options.method:
        if parts and (method in METHODS or not method.replace("-", "_").isidentifier()):
            raise UserError(f"With your own parts, method is a new name for their folder, so it cannot be {method!r}.")
        if not parts and method not in METHODS:
            raise UserError(f"There is no method {method!r}. Use one of {', '.join(METHODS)}.")


def _check_for_named_data(recipe: str, options: Options) -> None:
    if not isinstance(options.data, str | PathLike | None):
        raise UserError(f"The data of {recipe} must be a path. Give arrays or a Dataset to the folder recipe.")
    if options.classify:
        raise UserError("--classify is for the folder recipe. Leave it out: cifar10 and cifar100 classify as they are.")
    if options.fit or options.pixel_range is not None:
        raise UserError(
            f"--fit and --pixel-range are for the folder recipe. {recipe} has a framing and range of its own."
        )

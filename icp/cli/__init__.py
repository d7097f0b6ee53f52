"""The `icp` command's table of subcommands. It imports torch only once there is work to do."""

import sys
from collections.abc import Callable, Sequence
from typing import Any, get_args

import tyro

from .commands import drawing, measuring, sharing, training
from .commands.classifying import add_outliers, classify
from .exits import as_a_command
from .flags import PARSING, Recipe
from .recipe import train_recipe
from .repeats import gathered

__all__ = ["main", "train_recipe"]

COMMANDS: dict[str, Callable[..., Any]] = {
    "train": training.train,
    "add-prior": training.add_prior,
    "add-outliers": add_outliers,
    "study": training.study,
    "evaluate": measuring.evaluate,
    "traverse": drawing.traverse,
    "classify": classify,
    "reconstruct": drawing.reconstruct,
    "edit": drawing.edit,
    "sample": drawing.sample,
    "encode": measuring.encode,
    "neighbours": measuring.neighbours,
    "models": sharing.models,
    "export": sharing.export,
    "report": measuring.report,
    "push": sharing.push,
}


def main(arguments: Sequence[str] | None = None) -> None:
    """Run `icp ARGUMENTS`. A user's mistake exits 2 with its cause and remedy."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    with as_a_command():
        tyro.extras.subcommand_cli_from_dict(
            COMMANDS,
            prog="icp",
            description="Train and see image representations with the Information Competing Process.",
            args=gathered(_recipe_first(words), COMMANDS) or ["--help"],
            config=PARSING,
        )


def _recipe_first(words: list[str]) -> list[str]:
    """In `train --lr 0.1 celeba`, a flag that takes several values would take the recipe too."""
    for place, word in enumerate(words if words[:1] in (["train"], ["study"]) else ()):
        if word in get_args(Recipe) and not words[place - 1].startswith("--"):
            return [words[0], word, *words[1:place], *words[place + 1 :]]
    return words

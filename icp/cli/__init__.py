"""The `icp` command's flags and exit codes. It imports torch only once there is work to do."""

import errno
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any, get_args

import tyro

from ..base.devices import out_of_memory
from ..base.errors import Caution, UserError
from ..base.streams import write_any_text
from .commands import drawing, measuring, sharing, training
from .commands.classifying import add_outliers, classify
from .flags import Recipe
from .repeats import gathered

__all__ = ["main"]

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
    warnings.formatwarning = _as_one_line
    write_any_text()
    try:
        tyro.extras.subcommand_cli_from_dict(
            COMMANDS,
            prog="icp",
            description="Train and see image representations with the Information Competing Process.",
            args=gathered(_recipe_first(words), COMMANDS) or ["--help"],
            config=(tyro.conf.FlagCreatePairsOff, tyro.conf.DisallowNone),
        )
    except UserError as error:
        _fail(str(error))
    except MemoryError:
        _fail("There is not enough memory. Lower the sizes, or close other programs.")
    except RuntimeError as error:
        if not out_of_memory(error):
            raise
        _fail("The GPU ran out of memory. Free it of other programs, or add --device cpu.")
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            _fail(f"The disk is full ({error}). Earlier saves are intact: free some space and run the command again.")
        _fail(f"{error}. Check the path and its permissions.")
    except KeyboardInterrupt as stop:
        _fail(str(stop) or "Stopped.", 128 + getattr(stop, "signal_number", 2))


def _recipe_first(words: list[str]) -> list[str]:
    """In `train --lr 0.1 celeba`, a flag that takes several values would take the recipe too."""
    for place, word in enumerate(words if words[:1] in (["train"], ["study"]) else ()):
        if word in get_args(Recipe) and not words[place - 1].startswith("--"):
            return [words[0], word, *words[1:place], *words[place + 1 :]]
    return words


def _as_one_line(message: Warning | str, category: type[Warning], *_: object, **__: object) -> str:
    return f"icp: {message}\n" if category is Caution else f"{category.__name__}: {message}\n"


def _fail(message: str, status: int = 2) -> None:
    print(f"icp: {message}", file=sys.stderr)
    sys.exit(status)

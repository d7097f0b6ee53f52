"""Data that comes as many pictures to a file, in parquet, tar or zip: which files, and the split that each is of."""

import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path

from ...base.errors import UserError
from . import cards, tree
from .layout import split_named

TARS = (".tar", ".tar.gz", ".tgz")
SUFFIXES = (".parquet", *TARS, ".zip")
LOOSE_IMAGES = 4  # from this many, a folder's own pictures are its data. Fewer may be its card's


def is_pattern(path: Path) -> bool:
    return not path.exists() and path.name.lower().endswith(SUFFIXES) and bool(re.search(r"[{*?]", str(path)))


def among(names: Iterable[str]) -> list[str]:
    """Beside parquet or tar files, a zip is the same data as it first came, or something else."""
    shown = (name for name in names if not any(map(tree.is_hidden, name.split("/"))))
    found = sorted(name for name in shown if name.lower().endswith(SUFFIXES) and not tree.is_metadata(name))
    return [name for name in found if not name.lower().endswith(".zip")] or found


def choose(names: Iterable[str], card: cards.Card) -> dict[str, str]:
    """The shards among `names` with their splits' names: those of the card's default configuration, or else all."""
    found = among(names)
    splits = cards.declared(found, card) or dict.fromkeys(found, "")
    return {name: split or _split_in(name) for name, split in splits.items()}


def expand(pattern: Path) -> list[Path]:
    """The files of a pattern such as train-{000..146}.tar."""
    from braceexpand import braceexpand

    try:
        expanded = list(braceexpand(str(pattern), escape=False))
    except ValueError as error:
        raise UserError(f"{pattern} has a brace that is not closed. Write a range as {{000..146}}.") from error
    files = []
    for each in expanded:
        found = sorted(glob.glob(each))
        if not found:
            raise UserError(f"{each} does not exist. Check the pattern given as --data.")
        files += found
    return list(map(Path, files))


def stem(name: str) -> str:
    return os.path.splitext(name.removesuffix(".gz"))[0]


def _split_in(name: str) -> str:
    """The file's own name, or else that of the nearest folder, if it names a split."""
    return next((part for part in reversed(stem(name).split("/")) if split_named(part) is not None), "")

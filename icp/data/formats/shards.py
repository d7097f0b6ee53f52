"""Data that comes as many records to a file, in parquet or as WebDataset: which files, and each one's split."""

import glob
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from ...base.errors import UserError
from ..splits import NO_LABEL, TRAIN
from .layout import split_of

SUFFIXES = (".parquet", ".tar", ".tar.gz", ".tgz")
CARD = "README.md"
LOOSE_IMAGES = 4  # from this many, a folder's own pictures are its data. Fewer may be its card's
MALFORMED = (KeyError, TypeError, AttributeError, ValueError, IndexError)  # what a card of another shape raises


@dataclass
class Catalogue:
    """All that some shards hold. `column` and `images` read it from the disk, one column or a few images at a time.

    `counts` has each shard's records. A cell is text, and empty if it has no value. `unused` are other headings.
    """

    names: list[str]
    counts: list[int]
    headings: list[str]
    column: Callable[[str], list[str]]
    images: Callable[[], Iterator[bytes]]
    unused: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def is_pattern(path: Path) -> bool:
    return not path.exists() and path.name.lower().endswith(SUFFIXES) and bool(re.search(r"[{*?]", str(path)))


def find(path: Path) -> dict[Path, int]:
    """Each shard's split, under a folder, or of a file or a pattern such as train-{000..146}.tar."""
    if path.is_dir():
        names = [Path(top, name).relative_to(path).as_posix() for top, _, files in os.walk(path) for name in files]
        return {path / name: split for name, split in choose(names, read_card(path / CARD)).items()}
    files = [path] if path.exists() else _expanded(path)
    top = Path(os.path.commonpath([file.parent for file in files]))
    return {top / name: split for name, split in choose([f.relative_to(top).as_posix() for f in files], {}).items()}


def choose(names: list[str], card: dict[str, Any]) -> dict[str, int]:
    """The shards among `names` with their splits: those of the card's default configuration, or else all."""
    return declared(names, card) or {name: split_in(name) for name in _shards(names)}


def declared(names: list[str], card: dict[str, Any]) -> dict[str, int]:
    found = {}
    with suppress(*MALFORMED):
        config = _default(card["configs"])
        folder, groups = config.get("data_dir", ""), config.get("data_files", "*")
        for group in _listed(groups):
            paths = _listed(group["path"] if isinstance(group, dict) else group)
            patterns = [f"{folder}/{path}".lstrip("/").replace("**/", "*") for path in paths]
            for name in (name for name in _shards(names) if any(fnmatchcase(name, each) for each in patterns)):
                found[name] = split_in(group["split"] if isinstance(group, dict) else name)
    return found


def promised(card: dict[str, Any], config: str) -> tuple[list[tuple[int, int]], list[str], list[str]]:
    """By the card, as far as it tells: each split with its size, the classes, and the yes-or-no columns."""
    with suppress(*MALFORMED):
        infos = _listed(card["dataset_info"])
        wanted = config or _default(card.get("configs") or infos).get("config_name")
        info = next((each for each in infos if each.get("config_name") == wanted), infos[0])
        kinds = {each["name"]: each.get("dtype") for each in info.get("features", [])}
        labels = (kind["class_label"]["names"] for kind in kinds.values() if "class_label" in (kind or ""))
        names: Any = next(labels, [])
        return (
            [(split_in(each["name"]), int(each["num_examples"])) for each in info["splits"]],
            list(map(str, names.values() if isinstance(names, dict) else names)),
            [name for name, kind in kinds.items() if kind == "bool"],
        )
    return [], [], []


def split_in(name: str) -> int:
    """By the file's own name, or else the nearest folder that names one."""
    for part in reversed(name.split("/")):
        if re.search("un[-_ ]?labell?ed", part.lower()):
            return NO_LABEL
        if found := split_of(part):
            return found[0]
    return TRAIN


def read_card(path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {}
    from huggingface_hub import metadata_load

    try:
        return metadata_load(path) or {}
    except Exception:  # of YAML or of the encoding. Without its card, the files' names still tell their splits
        return {}


def _shards(names: list[str]) -> list[str]:
    shown = (name for name in names if not any(part.startswith(".") for part in name.split("/")))
    return sorted(name for name in shown if name.lower().endswith(SUFFIXES))


def _default(configs: list[dict[str, Any]]) -> dict[str, Any]:
    return next((each for each in configs if each.get("default") or each.get("config_name") == "default"), configs[0])


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _expanded(pattern: Path) -> list[Path]:
    from braceexpand import braceexpand

    files = []
    try:
        for each in braceexpand(str(pattern), escape=False):
            if not (found := sorted(glob.glob(each))):
                raise UserError(f"{each} does not exist. Check the pattern given as --data.")
            files += found
    except UserError:
        raise
    except ValueError as error:
        raise UserError(f"{pattern} has a brace that is not closed. Write a range as {{000..146}}.") from error
    return list(map(Path, files))

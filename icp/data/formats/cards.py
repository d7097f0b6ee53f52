"""What a data set's README.md declares, as on the Hugging Face Hub: its files, their splits, and its classes."""

import re
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import translate
from pathlib import Path
from typing import Any

CARD = "README.md"
MALFORMED = (KeyError, TypeError, AttributeError, ValueError, IndexError)  # what a card of another shape raises

Card = dict[str, Any]


def read_card(path: Path) -> Card:
    if not path.is_file():
        return {}
    from huggingface_hub import metadata_load

    try:
        return metadata_load(path) or {}
    except Exception:  # of YAML or of the encoding. Without its card, the files' names still tell their splits
        return {}


def declared(names: Iterable[str], card: Card) -> dict[str, str]:
    """Those of `names` that are in the default configuration, each with its split's name, or "" if it has none."""
    found: dict[str, str] = {}
    names = list(names)
    with suppress(*MALFORMED):
        config = _default(card["configs"])
        groups = config.get("data_files", "*")
        if isinstance(groups, dict) and "path" not in groups:
            groups = [{"split": split, "path": paths} for split, paths in groups.items()]
        for group in _listed(groups):
            split = str(group["split"]) if isinstance(group, dict) else ""
            paths = _listed(group["path"] if isinstance(group, dict) else group)
            globs = [f"{config.get('data_dir', '')}/{path}".replace("**/", "*") for path in paths]
            pattern = re.compile("|".join(translate(re.sub(r"(^|/)(\.?/)+", r"\1", each)) for each in globs))
            for name in filter(pattern.match, names):
                if found.get(name, "train") == "train":  # a file that is in two splits is held out
                    found[name] = split
    return found


def class_names(card: Card, config: str = "") -> dict[str, list[str]]:
    """By the heading of their column."""
    with suppress(*MALFORMED):
        found = {}
        for feature in _info(card, config).get("features", []):
            kind = feature.get("dtype") or feature.get("sequence") or feature.get("list")
            if isinstance(kind, dict) and "class_label" in kind:
                names = kind["class_label"]["names"]
                if isinstance(names, dict):
                    names = [names[number] for number in sorted(names, key=int)]
                found[feature["name"].lower()] = list(map(str, names))
        return found
    return {}


def split_sizes(card: Card, config: str) -> dict[str, int]:
    with suppress(*MALFORMED):
        return {each["name"]: int(each["num_examples"]) for each in _info(card, config)["splits"]}
    return {}


def boolean_columns(card: Card, config: str) -> list[str]:
    with suppress(*MALFORMED):
        return [each["name"] for each in _info(card, config)["features"] if each.get("dtype") == "bool"]
    return []


def _info(card: Card, config: str) -> dict[str, Any]:
    infos = _listed(card["dataset_info"])
    wanted = config or _default(card.get("configs") or infos).get("config_name")
    return next((each for each in infos if each.get("config_name") == wanted), infos[0])


def _default(configs: list[dict[str, Any]]) -> dict[str, Any]:
    return next((each for each in configs if each.get("default") or each.get("config_name") == "default"), configs[0])


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]

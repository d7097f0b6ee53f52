"""Find finished runs, and group those that differ only in their seed."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import UserError
from ..objective.methods import METHODS, title
from ..storage import check_version, read_json

# These follow from other settings, or change nothing that a reader compares.
UNLISTED = {"method", "seed", "steps", "beta", "parts", "competition", "checks", "half_weights", "recipe"}


@dataclass(frozen=True)
class Result:
    folder: Path
    config: dict[str, Any]
    metrics: dict[str, Any]


@dataclass(frozen=True)
class Group:
    """One setting's runs, a seed each."""

    runs: list[Result]

    @property
    def training(self) -> dict[str, Any]:
        return self.runs[0].config["training"]

    @property
    def title(self) -> str:
        return title(self.training["method"])

    @property
    def beta(self) -> float | None:
        used = any(part["constraint"].startswith("bottleneck") for part in self.training["parts"])
        return self.training["beta"] if used else None

    def values(self, key: str) -> list[float]:
        return [run.metrics[key] for run in self.runs if key in run.metrics]


def collect(folder: Path) -> list[list[Group]]:
    """A list of groups for each data set and task, since only those can be compared."""
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder. Give the --out of your runs, or a folder above it.")
    found: dict[tuple[str, str], dict[str, dict[int, Result]]] = {}
    for path in sorted(folder.rglob("config.json")):
        try:
            config = read_json(path)
            check_version(config, path)
            if not path.with_name("metrics.json").exists():
                raise UserError(f"{path.parent} is not finished.")
            result = Result(path.parent, config, read_json(path.with_name("metrics.json")))
            settings = config["training"]
            key = json.dumps(settings | {"seed": None}, sort_keys=True)
            seeds = found.setdefault((config["data"]["fingerprint"], config["task"]), {}).setdefault(key, {})
            if (first := seeds.setdefault(settings["seed"], result)) is not result:
                raise UserError(f"{path.parent} repeats the settings and seed of {first.folder}.")
        except (UserError, KeyError) as error:
            print(f"Left out: {error}", file=sys.stderr)
    if not found:
        raise UserError(f"There is no finished run under {folder}. Train some first, with --out {folder}.")
    return [sorted((Group([*seeds.values()]) for seeds in groups.values()), key=_order) for groups in found.values()]


def distinctions(groups: list[Group]) -> list[str]:
    """For each group, the settings other than method, β and steps that are not the same in all."""
    names = [name for name in groups[0].training if name not in UNLISTED]
    varying = [name for name in names if len({str(group.training.get(name)) for group in groups}) > 1]
    return [", ".join(f"{name} {group.training.get(name)}" for name in varying) for group in groups]


def _order(group: Group) -> tuple[int, str, int, float]:
    method = group.training["method"]
    return [*METHODS, method].index(method), method, group.training["steps"], group.beta or 0

"""Find finished runs, and group those that differ only in their seed."""

import sys
from dataclasses import dataclass, fields, replace
from pathlib import Path

from ...base.errors import UserError
from ...base.storage import read_json
from ...config.names import described, full_name
from ...config.schema import TrainConfig
from ...metrics.figures import FIGURES, Scores
from ...migrations import migrate_config
from ...model.records import DataRecord, RunRecord
from ...objective.methods import METHODS
from ..tables import plain

# These follow from other settings, or change nothing that a reader compares.
UNLISTED = {"method", "seed", "steps", "beta", "parts", "checks", "half_weights", "recipe"}
UNLISTED |= {"detailed_examples", "prior_steps"}


@dataclass(frozen=True)
class Result:
    folder: Path
    settings: TrainConfig
    data: DataRecord
    record: RunRecord
    metrics: Scores


@dataclass(frozen=True)
class Group:
    """One setting's runs, a seed each."""

    runs: list[Result]

    @property
    def settings(self) -> TrainConfig:
        return self.runs[0].settings

    @property
    def title(self) -> str:
        return full_name(self.settings.to_json())

    @property
    def beta(self) -> float | None:
        return self.settings.beta if any(part.stochastic for part in self.settings.parts) else None

    @property
    def binned_migs(self) -> list[float]:
        """What stands for MIG where no part has a posterior to take it from: the binned one of the first part."""
        if self.values("mig"):
            return []
        return self.values("mig_binned", self.settings.parts[0].name)

    def values(self, key: str, part: str | None = None) -> list[float]:
        found = (FIGURES[key].read(run.metrics["parts"][part] if part else run.metrics) for run in self.runs)
        return [value for value in found if value is not None]


def read_result(folder: Path) -> Result:
    config = migrate_config(read_json(folder / "config.json"), folder / "config.json")
    if not (folder / "metrics.json").exists():
        raise UserError(f"{folder} is not finished.")
    settings = TrainConfig.from_json(config["training"])
    return Result(folder, settings, config["data"], config["run"], read_json(folder / "metrics.json"))


def collect(folder: Path) -> list[list[Group]]:
    """A list of groups for each data set and task, since only those can be compared."""
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder. Give the --out of your runs, or a folder above it.")
    found: dict[tuple[str, str], dict[TrainConfig, dict[int, Result]]] = {}
    for path in sorted(folder.rglob("config.json")):
        try:
            result = read_result(path.parent)
            settings = result.settings
            shared = replace(settings, seed=0, prior_steps=None)  # a prior changes no figure
            groups = found.setdefault((result.data["fingerprint"], settings.task), {})
            seeds = groups.setdefault(shared, {})
            if (first := seeds.setdefault(settings.seed, result)) is not result:
                raise UserError(f"{path.parent} repeats the settings and seed of {first.folder}.")
        except (UserError, KeyError, TypeError) as error:
            print(f"Left out: {error}", file=sys.stderr)
    if not found:
        raise UserError(f"There is no finished run under {folder}. Train some first, with --out {folder}.")
    return [sorted((Group([*seeds.values()]) for seeds in groups.values()), key=_order) for groups in found.values()]


def distinctions(groups: list[Group]) -> list[str]:
    """For each group, the settings other than method, β and steps that differ, and any others that tell two apart."""
    names = [name for name in varying(groups) if name not in UNLISTED]
    alike: dict[tuple[object, ...], list[Group]] = {}
    for group in groups:
        shown = group.title, f"{group.beta or 0:g}", group.settings.steps, *map(group.settings.shown, names)
        alike.setdefault(shown, []).append(group)
    names += dict.fromkeys(name for twins in alike.values() for name in varying(twins))
    return [", ".join(f"{name} {group.settings.shown(name)}" for name in names) for group in groups]


def departures(groups: list[Group]) -> list[str]:
    """A paragraph for each method that is not as it was published."""
    return list(dict.fromkeys(plain(said) for group in groups if (said := described(group.settings.to_json()))))


def varying(groups: list[Group]) -> list[str]:
    """The settings, other than the seed, that are not the same in all."""
    spelled_out = ("own_parts", "z_width", "y_width", "unrecorded")  # by `parts`
    names = [field.name for field in fields(TrainConfig) if field.name not in ("seed", *spelled_out)]
    names.append("parts")
    return [name for name in names if len({getattr(group.settings, name) for group in groups}) > 1]


def _order(group: Group) -> tuple[int, str, int, float]:
    method = group.settings.method
    return [*METHODS, method].index(method), method, group.settings.steps, group.beta or 0

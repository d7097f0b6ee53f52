"""`--config`: keys from a TOML file or a dict, or the whole config of a run."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..base.devices import processor
from ..base.errors import UserError
from ..base.setting import check_keys
from ..base.storage import read_json
from ..migrations import migrate_config
from .options import KEYS
from .schema import SETTINGS, TrainConfig

Keys = dict[str, Any]


def read_config(source: str | os.PathLike[str] | Mapping[str, Any] | None) -> tuple[Keys, TrainConfig | None]:
    """Its keys, whose values are not yet checked, and the run that it repeats, if it is a run's config.json."""
    if source is None:
        return {}, None
    if isinstance(source, Mapping):
        return _keys(source), None
    path = Path(source).expanduser()
    if path.is_dir():
        path = path / "config.json"
    if not path.is_file():
        raise UserError(f"There is no file {path}. Give --config a .toml file, or a run's config.json.")
    if path.suffix.lower() == ".json":
        return _run(path)
    try:
        return _keys(tomllib.loads(path.read_text(encoding="utf-8-sig"))), None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UserError(f"{path} is not TOML in UTF-8: {error}.") from error


def _keys(written: Mapping[str, Any]) -> Keys:
    values = {str(key).lower().replace("-", "_"): value for key, value in written.items()}
    if len(values) < len(written):
        raise UserError("The config has one key twice, in two spellings. Keep one.")
    check_keys(values, {*KEYS, "parts", "recipe"} - {"config"})
    return values


def _run(path: Path) -> tuple[Keys, TrainConfig]:
    record = migrate_config(read_json(path), path)
    try:
        check_keys(record["training"], [*SETTINGS, "parts"])
        run = TrainConfig.from_json(record["training"])
        keys: Keys = {"method": run.method, "seed": run.seed, "task": run.task, "parts": run.own_parts}
        # Sums depend on the threads and the precision, so on the same processor those are repeated too.
        cpu = record["run"].get("cpu", {})
        if cpu.get("processor") == processor():
            keys |= {"threads": cpu["threads"], "fp32": cpu["fp32"]}
    except (KeyError, TypeError, AttributeError) as error:
        raise UserError(f"The settings in {path} are damaged ({error!r}).") from error
    return keys, run

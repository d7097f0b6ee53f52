"""Whether a run may use its folder: new, its own to resume, or complete. Nothing else in one is ever replaced."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from ...base.errors import UserError
from ...base.files import PARTIAL
from ...base.storage import check_version, read_json
from ...config.settings import Settings
from ...data import Dataset
from ...model.records import DataRecord, Identity
from .plans import Plan
from .state import REMEDY, STATE, read_state

OURS = {"state", "logs", ".DS_Store", "Thumbs.db"}


def identity(plan: Plan, data: Dataset) -> Identity:
    about: DataRecord = {
        "name": data.name,
        "description": data.description,
        "terms": data.terms,
        "fingerprint": data.fingerprint,
        "reading": data.reading,
    }
    return {"training": plan.settings.to_json(), "data": about}


def is_complete(plan: Plan, data: Dataset | None) -> bool:
    """Refuses a folder that holds anything but this same run. Without `data`, only the settings are compared."""
    folder = plan.folder
    if (saved := _saved(folder)) is not None:
        _compare(plan, saved, data)
        if is_extension(plan):
            return False
    elif folder.exists() and (found := sorted({entry.name for entry in folder.iterdir()} - OURS)):
        raise UserError(f"{folder} holds files ({', '.join(found[:3])}) but no run to resume. Choose another --out.")
    return _finished(folder)


def is_waiting(plan: Plan) -> bool:
    """Whether there is work left in its folder. Unlike `is_complete`, it refuses nothing."""
    return not _finished(plan.folder) or is_extension(plan)


def steps_done(plan: Plan) -> int:
    return read_state(plan.folder)[1]["progress"]["steps"] if (plan.folder / STATE).exists() else 0


def is_extension(plan: Plan) -> bool:
    """Whether the folder still holds the run that `plan` extends."""
    old = settings_of(plan.folder)
    return old is not None and plan.settings.extends(old)


def settings_of(folder: Path) -> Settings | None:
    """The settings of the run in `folder`, if there is one."""
    saved = _saved(folder)
    return None if saved is None else _settings(saved, folder)


def written(folder: Path) -> set[str]:
    """The names of the settings that the run in `folder` recorded. An older release knew fewer."""
    return set((_saved(folder) or {}).get("training", ()))


def reading_of(folder: Path) -> int | None:
    """How the run in `folder`, if there is one, read its data."""
    saved = _saved(folder)
    return None if saved is None else saved.get("data", {}).get("reading", 1)


def lock(folder: Path) -> BaseFileLock:
    """Take the folder for this process, and clear what a killed one left half written."""
    (folder / STATE.parent).mkdir(parents=True, exist_ok=True)
    held = FileLock(folder / STATE.parent / "lock")
    try:
        held.acquire(timeout=0)
    except Timeout as error:
        raise UserError(f"Another process is training in {folder}. Wait for it, or choose another --out.") from error
    for leftover in folder.rglob(f"{PARTIAL}*"):
        leftover.unlink()
    return held


def _finished(folder: Path) -> bool:
    return (folder / "metrics.json").exists() and (folder / "config.json").exists()


def _saved(folder: Path) -> dict[str, Any] | None:
    """What a finished run's config, or else an unfinished one's state, says of it."""
    if _finished(folder):
        config = read_json(folder / "config.json")
        check_version(config, folder / "config.json")
        return config
    return read_state(folder)[1] if (folder / STATE).exists() else None


def _settings(saved: dict[str, Any], folder: Path) -> Settings:
    try:
        return Settings.from_json(saved["training"])
    except (KeyError, TypeError) as error:
        raise UserError(f"The settings of the run in {folder} are damaged ({error!r}). {REMEDY}") from error


def _compare(plan: Plan, saved: dict[str, Any], data: Dataset | None) -> None:
    before, now = _settings(saved, plan.folder), plan.settings
    if now.earlier == before.stages:
        now = replace(now, steps=before.steps, earlier=before.earlier)
    longer = now.steps > before.steps and {*now.differences(before)} <= {"steps", "earlier", "full_weight_from"}
    differences = [f"{name} was {before.shown(name)}, now {now.shown(name)}" for name in now.differences(before)]
    if data is not None and (old := saved.get("data", {})).get("fingerprint") != data.fingerprint:
        was = old.get("description")
        how = "its pixels, labels or splits differ" if was == data.description else f"from {was} to {data.description}"
        differences.append(f"the data has changed ({how})")
    if differences:
        raise UserError(
            f"{plan.folder} holds a run with other settings: {'; '.join(differences)}. "
            f"{'Add --extend to train it for longer' if longer else 'Use its settings to go on with it'}, "
            "or choose another --out."
        )

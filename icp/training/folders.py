"""A run's folder: what is saved there, its lock, and the copies that are kept. Nothing else in one is ever replaced."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from ..base.errors import UserError
from ..base.files import PARTIAL, write_bytes
from ..base.storage import read_json
from ..config.schema import TrainConfig
from ..migrations import migrate_config
from ..model.hub import MODEL_FILES, REQUIRED_FILES
from ..model.records import DataRecord
from .checkpoint import PRIOR_STATE, REMEDY, STATE, Checkpoint

HARMLESS = {"state", "logs", ".DS_Store", "Thumbs.db"}  # what a folder may hold before a run's first save
EARLIER = "earlier"
COMPLETE = "metrics.json"  # it is written last
SHEET = "contact-sheet.png"
RESULTS = (*MODEL_FILES, SHEET)


@dataclass(frozen=True)
class SavedRun:
    """What a finished run's config.json, or else an unfinished one's state, says of it."""

    config: TrainConfig
    data: DataRecord
    command: str | None
    steps: int  # that it has taken
    finished: bool
    past_last_step: bool  # whether what follows the steps has left anything that it would build on


def saved_run(folder: Path) -> SavedRun | None:
    finished = (folder / COMPLETE).exists() and (folder / "config.json").exists()
    if finished:
        record = migrate_config(read_json(folder / "config.json"), folder / "config.json")
    elif (folder / STATE).exists():
        record = Checkpoint.of_run(folder).record
    else:
        return None
    try:
        config = TrainConfig.from_json(record["training"])
        steps = record["run" if finished else "progress"]["steps"]
        command = record["run"]["command"] if finished else record.get("command")
    except (KeyError, TypeError) as error:
        raise UserError(f"The settings of the run in {folder} are damaged ({error!r}). {REMEDY}") from error
    prior_begun = steps == config.steps and (folder / PRIOR_STATE).exists()
    return SavedRun(config, record["data"], command, steps, finished, finished or prior_begun)


def check_unused(folder: Path) -> None:
    """For a folder without a saved run."""
    found = sorted({entry.name for entry in folder.iterdir()} - HARMLESS) if folder.exists() else []
    if found:
        raise UserError(f"{folder} holds files ({', '.join(found[:3])}) but no run to resume. Choose another --out.")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Take the folder for this process, and clear what a killed one left half written."""
    path = folder / STATE.parent / "lock"
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path)
    try:
        _acquire(lock, path)
    except Timeout as error:
        raise UserError(f"Another process is training in {folder}. Wait for it, or choose another --out.") from error
    try:
        for leftover in folder.rglob(f"{PARTIAL}*"):
            leftover.unlink()
        yield
    finally:
        lock.release()


def _acquire(lock: FileLock, path: Path) -> None:
    """On storage without `flock`, a lock outlives its process. A requeued Slurm job may break its own earlier one."""
    job = os.environ.get("SLURM_JOB_ID")
    attempt = int(os.environ.get("SLURM_RESTART_COUNT", 0))
    holder = path.with_name("lock-holder")
    earlier_attempts = [f"{job} {number}" for number in range(attempt)]
    if holder.exists() and holder.read_text() in earlier_attempts:
        path.unlink(missing_ok=True)
    lock.acquire(timeout=0)
    if job:
        holder.write_text(f"{job} {attempt}")
    else:
        holder.unlink(missing_ok=True)


def keep_copy(folder: Path, steps: int, *, with_state: bool = False) -> Path:
    """Copy the model to `earlier/`. After a kill it can all be done again."""
    kept = folder / EARLIER / f"steps-{steps}"
    names = [Path(name) for name in RESULTS if name != COMPLETE]
    if with_state:
        names.append(STATE)
    for name in [*names, Path(COMPLETE)]:
        if (folder / name).is_file() and not (kept / name).exists():
            write_bytes(kept / name, (folder / name).read_bytes())
    return kept


def reopen(folder: Path, steps: int) -> None:
    """Before `--extend`: copy the model away, and only then mark the run as unfinished."""
    kept = keep_copy(folder, steps)
    (folder / COMPLETE).unlink(missing_ok=True)
    for name in set(RESULTS) - set(REQUIRED_FILES):
        if (folder / name).is_file() and (kept / name).read_bytes() == (folder / name).read_bytes():
            (folder / name).unlink()
    (folder / PRIOR_STATE).unlink(missing_ok=True)

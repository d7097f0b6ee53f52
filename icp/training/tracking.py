"""A trainer's logs: TensorBoard's, and those of any other of Accelerate's trackers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from accelerate.tracking import LOGGER_TYPE_TO_CLASS, GeneralTracker, TensorBoardTracker, get_available_trackers
from accelerate.utils import LoggerType
from torch import Tensor

from ..base.errors import UserError

PROJECT = "icp"
NAME_KEYS = {"wandb": "name", "trackio": "name", "mlflow": "run_name", "swanlab": "experiment_name"}


def check_trackers(names: Sequence[str]) -> None:
    installed = {str(each) for each in get_available_trackers()}
    for name in names:
        if name not in LOGGER_TYPE_TO_CLASS:
            raise UserError(f"There is no tracker {name!r}. Use one of {', '.join(LOGGER_TYPE_TO_CLASS)}.")
        if name in LoggerType and name not in installed:
            raise UserError(f"--log-with {name} needs its package. Run `pip install {name}`.")


class Logs:
    """Those of the run in `folder`, or of a later `stage` of it. Nothing is written until something is logged."""

    def __init__(self, folder: Path, others: Sequence[str], settings: dict[str, Any], stage: str = "") -> None:
        self.folder = folder
        self.others = [name for name in others if name != "tensorboard"]
        self.settings = settings
        self.stage = stage
        self._trackers: list[GeneralTracker] = []  # TensorBoard's first

    def scalars(self, values: dict[str, float], step: int) -> None:
        for tracker in self._started(step):
            tracker.log(values, step=step)

    def picture(self, name: str, image: Tensor, step: int) -> None:
        self._started(step)[0].log_images({name: image[None]}, step)

    def close(self) -> None:
        while self._trackers:
            self._trackers.pop().finish()

    def _started(self, step: int) -> list[GeneralTracker]:
        if self._trackers:
            return self._trackers
        # purge_step hides what a killed run logged after its last save.
        board = TensorBoardTracker(str(Path("logs", self.stage)), self.folder, purge_step=step)
        self._trackers = [board, *map(self._other, self.others)]
        for tracker in self._trackers:
            tracker.main_process_only = False  # any process may lead a run
            tracker.start()
        for tracker in self._trackers[1:]:
            tracker.store_init_configuration(self.settings)
        return self._trackers

    def _other(self, name: str) -> GeneralTracker:
        """Where a tracker has projects, all runs go to one, each under a name of its own."""
        kind = LOGGER_TYPE_TO_CLASS[name]
        run = "-".join(filter(None, [*self.folder.parts[-3:], self.stage]))
        options = {"logging_dir": str(self.folder / "logs")} if kind.requires_logging_directory else {}
        if name in NAME_KEYS:
            return kind(PROJECT, **options, **{NAME_KEYS[name]: run})
        return kind(run, **options)

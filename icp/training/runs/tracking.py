"""A run's logs: TensorBoard's, and those of any other of Accelerate's trackers."""

from collections.abc import Sequence

from accelerate.tracking import LOGGER_TYPE_TO_CLASS, GeneralTracker, TensorBoardTracker, get_available_trackers
from accelerate.utils import LoggerType
from torch import Tensor

from ...base.errors import UserError
from .plans import Plan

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
    """`step` is the first that will be logged."""

    def __init__(self, plan: Plan, others: Sequence[str], step: int) -> None:
        # purge_step hides what a killed run logged after its last save.
        self.board = TensorBoardTracker("logs", plan.folder, purge_step=step)
        self.board.main_process_only = False  # any process may lead a run
        self.board.start()
        self.trackers: list[GeneralTracker] = [self.board]
        for name in dict.fromkeys(others).keys() - {"tensorboard"}:
            self.trackers.append(tracker := _tracker(name, plan))
            tracker.main_process_only = False
            tracker.start()
            tracker.store_init_configuration(plan.settings.to_json() | {"parts": plan.settings.shown("parts")})

    def scalars(self, values: dict[str, float], step: int) -> None:
        for tracker in self.trackers:
            tracker.log(values, step=step)

    def picture(self, name: str, image: Tensor, step: int) -> None:
        self.board.log_images({name: image[None]}, step)

    def close(self) -> None:
        for tracker in self.trackers:
            tracker.finish()


def _tracker(name: str, plan: Plan) -> GeneralTracker:
    """Where a tracker has projects, all runs go to one, each under a name of its own."""
    kind, run = LOGGER_TYPE_TO_CLASS[name], "-".join(plan.folder.parts[-3:])
    options = {"logging_dir": str(plan.folder / "logs")} if kind.requires_logging_directory else {}
    return kind(PROJECT, **options, **{NAME_KEYS[name]: run}) if name in NAME_KEYS else kind(run, **options)

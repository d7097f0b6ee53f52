"""One run's trainer: it builds the model, restores what was saved, and validates and delivers it."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchvision.utils import make_grid

from ..analysis import latents, plane
from ..analysis.classifiers import balance
from ..analysis.cost import fewest_measured
from ..analysis.disentangling import validation_mig
from ..analysis.passes import encode_rows, inputs_of
from ..base.errors import caution
from ..base.inputs import to_float
from ..config.schema import TrainConfig
from ..data import Dataset
from ..metrics.figures import Check
from ..model.core import Model
from ..model.files import write_model
from ..model.records import Identity, RunRecord
from .batches import Batches
from .checkpoint import STATE, Checkpoint
from .cuda_graph import GraphedStep
from .initial import build_model
from .learner import Learner
from .machine import Machine
from .planning import Plan
from .run_data import RunData
from .tracking import Logs
from .trainer import Diverged, Trainer

FEWEST_CHECKED = 32
FEWEST_FOR_MIG = 500
SETTLED = 40  # steps. Before that, batch norm's averages lag, and healthy codes can look collapsed.


class Run(Trainer):
    learner: Learner

    def __init__(self, plan: Plan, data: Dataset, machine: Machine, trackers: Sequence[str] = ()) -> None:
        config = plan.config
        self.plan = plan
        self.config = config
        self.source = RunData.of(plan, data)
        self.data = self.source.data  # on the host
        self.placed = machine.place(self.data)  # where the steps read it

        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(config.seed)
            origin = plan.origin.model if plan.origin else None
            self.model = build_model(config, self.data, machine.device, plan.own, origin)
            self.origin_note = plan.origin.copy_weights(self.model) if plan.origin else None
            learner = Learner(self.model, config, plan.terms)
        learner.objective.gather = machine.team.gather
        logs = Logs(plan.folder, trackers, config.to_json() | {"parts": config.shown("parts")})
        super().__init__(config.method, learner, config, machine, plan.folder / STATE, logs)
        if machine.graphs:
            self.graph = GraphedStep(self.update, learner, self.optimiser, lambda: self.names)
        self.lost: str | None = None  # what its saved state had, and it goes on without
        if self.state.exists():
            checkpoint = Checkpoint.of_run(plan.folder)
            self.restore(checkpoint)
            self.lost = checkpoint.record.get("lost")

        vectors = inputs_of(self.model, self.data, self.data.learnable) if self.model.trunk else None
        self.batches = Batches(self.placed, config, machine.team.rank, machine.team.size, vectors)
        self._checked_rows = self._rows_to_check()
        self._collapsed: set[str] = set()

    def batch(self, step: int) -> list[Tensor]:
        return self.batches[step]

    def identity(self) -> dict[str, Any]:
        return {**self._identity(), "command": self.plan.command}

    def validate(self) -> dict[str, float]:
        """Every process must call it, and the leader does the work."""
        progress, leads = self.progress, self.machine.team.leads
        point = None
        if leads:
            self.model.eval()
            point = plane.checkpoint(self.model, self.placed, self._checked_rows, progress.steps)
        if self.machine.team.any(leads and point is None):
            raise self.diverged("the synergy term on validation data", progress.steps)
        if point is None:
            return {}
        if self.model.solving.keeps(point["error"], [old["error"] for old in progress.history]):
            self.kept = self._weights()
            progress.kept_step = progress.steps
        mig = validation_mig(self.model, self.placed, max(FEWEST_FOR_MIG, check_share(self.config)))
        if mig is not None:
            point["mig"] = round(mig, 4)
        progress.history.append(point)
        self._name_collapse(point)
        self._log_check(point)
        self.model.train()
        return {"validation MSE" if self.model.draws else "validation error": point["error"]}

    def save(self) -> None:
        """The state, and then a model that can be opened while training goes on."""
        if self.save_state() and self.progress.steps < self.config.steps:
            self._write_model()

    def diverged(self, what: str, step: int) -> Diverged:
        if self.machine.team.leads and self.kept:
            self._write_model()
        saved = (self.plan.folder / "model.safetensors").exists()
        kept = "The last good model is kept there." if saved else "That was before there was a model to keep."
        return Diverged(
            f"{self.plan.folder}: {what} stopped being finite at step {step}. {kept} "
            f"Train into another --out with a lower --lr than {self.config.lr:g}, or with --fp32."
        )

    def deliverable(self) -> Model:
        """A copy of the model with the kept weights or, before the first check, the current ones."""
        model = copy.deepcopy(self.model).eval()
        model.load_state_dict(self.kept or self._weights())
        if self.config.half_weights:
            model.half().float()
        model.info = {**self._identity(), "run": self._record(model)}
        model.learned_from = self.source.learned_from
        if self.plan.origin:
            self.plan.origin.pass_on_data_record(model)
        return model

    @property
    def labels_used(self) -> str | None:
        """A sentence on them, if some training images have none."""
        if not self.batches.hides_labels:
            return None
        known = len(self.batches.known)
        return (
            f"Training sees {known:,} labels, and {len(self.batches.rows) - known:,} images without. Validation uses "
            f"{len(self.data.splits['validation']):,} more labels, to choose the checkpoint and to calibrate it."
        )

    def _identity(self) -> Identity:
        return {"training": self.config.to_json(), "data": self.source.record.copy()}

    def _record(self, model: Model) -> RunRecord:
        progress = self.progress
        record: RunRecord = {
            "command": self.plan.command,
            "steps": progress.steps,
            "kept_step": progress.kept_step or progress.steps,
            "seconds": round(progress.seconds, 1),
            "hardware": "; then ".join(progress.hardware),
            "parameters": sum(parameter.numel() for parameter in model.parameters()),
            "history": progress.history,
        }
        if self.machine.cpu and progress.hardware == [self.machine.describe()]:
            record["cpu"] = self.machine.cpu
        if progress.skipped:
            record["skipped"] = progress.skipped
        if not len(self.data.splits["validation"]):
            record["validated"] = False
        if self.labels_used:
            record["labels"] = self.labels_used
        if self.origin_note:
            record["origin"] = self.origin_note
        if self.source.note:
            record["resplit"] = self.source.note
        return record

    def _rows_to_check(self) -> np.ndarray:
        splits = self.data.splits
        rows = splits["validation"] if len(splits["validation"]) else splits["train"]
        rows = np.random.default_rng(0).permutation(rows)
        if self.model.architecture.balanced and self.data.labels is not None:
            rows = balance.in_turn(rows, self.data.labels[rows])
        return rows[: check_rows(self.config, self.model)]

    def _weights(self) -> dict[str, Tensor]:
        return {name: tensor.to("cpu", copy=True) for name, tensor in self.model.state_dict().items()}

    def _write_model(self) -> None:
        model = self.deliverable()
        if all(tensor.isfinite().all() for tensor in encode_rows(model, self.placed, self._checked_rows[:64])):
            model.latents = latents.measure(model, self.placed, thorough=False)
            write_model(model, self.plan.folder)

    def _name_collapse(self, point: Check) -> None:
        if point["step"] < min(SETTLED, self.config.steps):
            return
        for name, how in point.get("collapse", {}).items():
            if name not in self._collapsed:
                self._collapsed.add(name)
                caution(
                    f"{self.plan.folder}: at step {point['step']:,}, {name} shows {how}. If it does not recover, "
                    "train again with a lower --lr or --beta, a larger --batch-size, or another --pretext."
                )

    def _log_check(self, point: Check) -> None:
        self.log({"validation/error": point["error"]})
        if "mig" in point:
            self.log({"validation/mig": point["mig"]})
        for name, at in point["parts"].items():
            self.log({f"plane/{name}/input": at["input"], f"plane/{name}/target": at["target"]})
        if self.model.draws:
            images = to_float(self.data.batch(self._checked_rows[:8]))
            codes = self.model.encode(images)
            parts = [None, *(part.name for part in self.model.parts if self.config.competition)]
            rows = torch.cat([images, *(self.model.decode(codes, part) for part in parts)])
            self.logs.picture("input, joint, each part", make_grid(rows, len(images)), self.progress.steps)


def check_rows(config: TrainConfig, model: Model) -> int:
    most = model.solving.check_rows
    if config.freeze:
        return most
    fewest = FEWEST_CHECKED
    if not model.draws:  # its checks choose the weights that are kept
        fewest = max(fewest, fewest_measured(model) // 8)
    return min(most, max(fewest, check_share(config)))


def check_share(config: TrainConfig) -> int:
    """All the checks of a short run together look at a quarter as many images as its steps do."""
    return config.first_steps * config.batch_size // (4 * config.checks)

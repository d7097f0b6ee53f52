"""One run in training: it steps, checks itself on validation data, and saves."""

import copy
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import torch
from torchvision.utils import make_grid

from ...analysis import latents, plane
from ...analysis.classifiers import balance
from ...analysis.cost import fewest_measured
from ...analysis.passes import encode_rows, inputs_of
from ...base.errors import UserError, caution
from ...base.inputs import to_float
from ...config.settings import Settings
from ...data import Dataset
from ...metrics.figures import Check
from ...model.core import Model
from ...model.files import write_model
from ...model.records import RunRecord
from ..runs import folders
from ..runs.plans import Plan
from ..runs.state import STATE, Progress, restore_state, save_state
from ..runs.tracking import Logs
from .batches import Batches
from .initial import build_model
from .learner import Learner
from .machine import Machine
from .step import Stepper

FEWEST_CHECKED = 32
SETTLED = 40  # steps. Before that, batch norm's averages lag, and healthy codes can look collapsed.


class Diverged(UserError):
    """A loss stopped being finite."""


def check_rows(settings: Settings, model: Model) -> int:
    """All the checks of a short run together look at a quarter as many images as its steps do."""
    share = settings.first_steps * settings.batch_size // (4 * settings.checks)
    most = model.solving.check_rows
    return most if settings.freeze else min(most, max(FEWEST_CHECKED, fewest_measured(model) // 8, share))


class Run:
    """`data` is on the host, and `placed` is the same data where the steps read it."""

    def __init__(
        self, plan: Plan, data: Dataset, placed: Dataset, machine: Machine, trackers: Sequence[str] = ()
    ) -> None:
        self.plan, self.settings, self.data, self.placed, self.machine = plan, plan.settings, data, placed, machine
        self.main = machine.team.leads
        # A stream of its own lets this run's kernels overlap with those of the others on the GPU.
        self._stream = torch.cuda.Stream() if machine.graphs else None
        if self._stream:
            self._stream.wait_stream(torch.cuda.current_stream())
        with self.active(), torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(self.settings.seed)
            origin = plan.origin
            self.model = build_model(self.settings, data, machine.device, plan.own, origin.model if origin else None)
            self.borrowed = origin.lend(self.model) if origin else None
            self.stepper = Stepper(Learner(self.model, self.settings, data, plan.terms), machine)
            vectors = inputs_of(self.model, data, data.learnable) if self.model.trunk else None
            share = machine.team.rank, machine.team.size
            self.batches = Batches(placed, self.settings, *share, vectors)
            self._trained = self.stepper.learner, self.stepper.optimiser
            self.progress = restore_state(plan.folder, *self._trained) if (plan.folder / STATE).exists() else Progress()
        held_out = data.splits["validation"] if len(data.splits["validation"]) else data.splits["train"]
        held_out = np.random.default_rng(0).permutation(held_out)
        if self.model.architecture.balanced and data.labels is not None:
            held_out = balance.in_turn(held_out, data.labels[held_out])
        self._rows = held_out[: check_rows(self.settings, self.model)]
        self._pending: list[torch.Tensor] = []
        self._collapsed: set[str] = set()
        self._trackers = trackers
        self._logs: Logs | None = None

    @property
    def is_unchecked(self) -> bool:
        """Whether a check is due that has not been made. A save now would skip it for good."""
        steps, history = self.progress.steps, self.progress.history
        return self.settings.is_check(steps) and not (history and history[-1]["step"] == steps)

    @property
    def labels_used(self) -> str | None:
        """A sentence on them, if some training images have none."""
        if not self.batches.hides_labels:
            return None
        known, held_out = len(self.batches.known), len(self.data.splits["validation"])
        return (
            f"Training sees {known:,} labels, and {len(self.batches.rows) - known:,} images without. Validation uses "
            f"{held_out:,} more labels, to choose the checkpoint and to calibrate it."
        )

    def active(self) -> AbstractContextManager[Any]:
        return torch.cuda.stream(self._stream) if self._stream else nullcontext()

    def advance(self) -> None:
        with self.active():
            step = self.progress.steps
            self._pending.append(self.stepper(step, self.batches[step]).clone())
        self.progress.steps += 1

    def pass_over(self, count: int) -> None:
        """Move up to `count` steps along the schedule without taking them. One that ends in a check is always taken."""
        for _ in range(count):
            if self.settings.is_check(self.progress.steps + 1):
                return
            self.progress.steps += 1
            self.progress.skipped += 1

    def flush(self) -> dict[str, float]:
        """Wait for the steps so far, and log the mean of each term. Every process must call it."""
        if not self._pending:
            return {}
        with self.active():
            values = self.machine.team.mean(torch.stack(self._pending)).cpu()
        self._pending = []
        if len(bad := (~values.isfinite()).nonzero()):
            row, column = bad[0].tolist()
            raise self._diverged(f"the {self.stepper.names[column]} term", self.progress.steps - len(values) + row + 1)
        means = dict(zip(self.stepper.names, values.double().mean(0).tolist(), strict=True))
        self._log(means | {"lr": self.settings.rate(self.progress.steps - 1)})
        return means

    def check(self) -> None:
        """Score validation data, and keep these weights if they are the ones to deliver. Every process must call it."""
        progress, point = self.progress, None
        with self.active():
            if self.main:
                self.model.eval()
                point = plane.checkpoint(self.model, self.placed, self._rows, progress.steps)
            if self.machine.team.any(self.main and point is None):
                raise self._diverged("the synergy term on validation data", progress.steps)
            if point is None:
                return
            if self.model.solving.keeps(point["error"], [old["error"] for old in progress.history]):
                progress.kept, progress.kept_step = self._weights(), progress.steps
            self._name_collapse(point)
            progress.history.append(point)
            self._log({"validation/error": point["error"]})
            for name, at in point["parts"].items():
                self._log({f"plane/{name}/input": at["input"], f"plane/{name}/target": at["target"]})
            if self.model.draws:
                self._log_images()
            self.model.train()

    def save(self, with_model: bool = True) -> None:
        """The state, and then a model that can be opened while training goes on."""
        if not self.main:
            return
        with self.active():
            if not all(tensor.cpu().isfinite().all() for tensor in self.stepper.learner.state_dict().values()):
                return  # the next step will name the term, and the last good save must outlive it
            save_state(self.plan.folder, *self._trained, self.progress, folders.identity(self.plan, self.data))
            if with_model:
                self._write_model()

    def deliverable(self) -> Model:
        """A copy of the model with the kept weights or, before the first check, the current ones."""
        progress = self.progress
        model = copy.deepcopy(self.model).eval()
        weights = progress.kept or self._weights()
        if self.settings.half_weights:
            weights = {name: t.half() if t.is_floating_point() else t for name, t in weights.items()}
        model.load_state_dict(weights)
        record: RunRecord = {
            "command": self.plan.command,
            "steps": progress.steps,
            "kept_step": progress.kept_step or progress.steps,
            "seconds": round(progress.seconds, 1),
            "hardware": "; then ".join(progress.hardware),
            "parameters": sum(parameter.numel() for parameter in model.parameters()),
            "history": progress.history,
        }
        if (cpu := self.machine.cpu) and progress.hardware == [self.machine.describe()]:
            record["cpu"] = cpu
        if progress.skipped:
            record["skipped"] = progress.skipped
        if not len(self.data.splits["validation"]):
            record["validated"] = False
        if self.labels_used:
            record["labels"] = self.labels_used
        model.info = {**folders.identity(self.plan, self.data), "run": record}
        if self.data.keys is not None:
            model.learned_from = np.unique(self.data.keys[self.data.learnable])
        if self.plan.origin and self.borrowed:
            record["origin"] = self.borrowed
            self.plan.origin.hand_down(model)
        return model

    def close(self) -> None:
        if self._logs:
            self._logs.close()

    def _name_collapse(self, point: Check) -> None:
        settled = point["step"] >= min(SETTLED, self.settings.steps)
        for name, how in point.get("collapse", {}).items() if settled else ():
            if name not in self._collapsed:
                self._collapsed.add(name)
                caution(
                    f"{self.plan.folder}: at step {point['step']:,}, {name} shows {how}. If it does not recover, "
                    "train again with a lower --lr or --beta, a larger --batch-size, or another --pretext."
                )

    def _weights(self) -> dict[str, torch.Tensor]:
        return {name: tensor.to("cpu", copy=True) for name, tensor in self.model.state_dict().items()}

    def _write_model(self) -> None:
        model = self.deliverable()
        if all(tensor.isfinite().all() for tensor in encode_rows(model, self.placed, self._rows[:64])):
            model.latents = latents.measure(model, self.placed, thorough=False)
            write_model(model, self.plan.folder)

    def _diverged(self, what: str, step: int) -> Diverged:
        if self.main and self.progress.kept:
            with self.active():
                self._write_model()
        saved = (self.plan.folder / "model.safetensors").exists()
        kept = "The last good model is kept there." if saved else "That was before there was a model to keep."
        return Diverged(
            f"{self.plan.folder}: {what} stopped being finite at step {step}. {kept} "
            f"Train into another --out with a lower --lr than {self.settings.lr:g}, or with --fp32."
        )

    def _log(self, values: dict[str, float]) -> None:
        if not self.main:
            return
        self._logs = self._logs or Logs(self.plan, self._trackers, self.progress.steps)
        self._logs.scalars(values, self.progress.steps)

    def _log_images(self) -> None:
        images = to_float(self.data.batch(self._rows[:8]))
        codes = self.model.encode(images)
        parts = [None, *(part.name for part in self.model.parts if self.settings.competition)]
        rows = torch.cat([images, *(self.model.decode(codes, part) for part in parts)])
        assert self._logs
        self._logs.picture("input, joint, each part", make_grid(rows, len(images)), self.progress.steps)

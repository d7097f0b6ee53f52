"""From options to a job. The preset and the length may depend on the machine and on the data."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from ..analysis.features import features
from ..base.errors import UserError
from ..base.sizes import in_time, seconds_of
from ..config.config_files import Config
from ..config.options import Options
from ..data.progress import notify
from ..networks import trunks
from .forecast import length
from .forecast.dry_run import forecast
from .forecast.timing import Paces
from .launch import arranged, check_ahead, data_of
from .loop.machine import Machine
from .runs import folders
from .runs.plans import Job, Plan

LARGE_FROM_IMAGES, LARGE_FROM_MEMORY = 50_000, 14 * 10**9  # to train on, and bytes of the GPU's

Planner = Callable[[Options, Config], list[Plan]]


class Resolver:
    """`planner` makes the runs of some options, and `asked` has the `flags` over those of the `config`."""

    def __init__(self, planner: Planner, flags: Options, config: Config) -> None:
        self.planner, self.flags, self.config = planner, flags, config
        plans = planner(flags, config)
        self.asked = asked = length.with_one_length(flags, config.options)
        self.job = Job(plans, asked.data, asked.save_every, asked.push_to_hub, asked.log_with, asked.spread)
        self.machine = Machine.start(asked.fp32, asked.threads, asked.device)
        self._paces: Paces | None = None

    def resolve(self) -> Job:
        asked = self.asked
        check_ahead(self.job, self.machine, pushes=not asked.dry_run)
        if why := self._why_large():
            self._replan(preset="large")
            self.job.plans = [replace(each, choice=why) for each in self.job.plans]
        steps = asked.epochs and length.steps_of(asked.epochs, self.job.plans[0].settings, data_of(self.job))
        if asked.max_time:
            self._fit_time(seconds_of(asked.max_time), steps or asked.steps)
        elif steps:
            self._set_steps(steps)
        return self.job

    def forecast(self, plans: list[Plan]) -> None:
        text = forecast(plans, self.paces, self.machine.team.size // self.paces.machine.team.size)
        if self.machine.team.leads:
            print(text)

    @property
    def paces(self) -> Paces:
        self._paces = self._paces or Paces(data_of(self.job), arranged(self.job, self.machine)[0])
        return self._paces

    def _why_large(self) -> str | None:
        """A default gives way to the large preset, unless runs in the same place have begun with another."""
        first, asked = self.job.plans[0], self.asked
        if asked.preset or asked.init_from or first.settings.preset != "base":
            return None
        memory, own = self.machine.team.least(self.machine.memory), [each.folder for each in self.job.plans]
        for folder in (*own, *first.folder.parents[1].glob("*/seed-*")):
            with suppress(UserError):  # another run's damage is not this one's concern
                if old := folders.settings_of(folder):
                    return f"This run has the large preset, which {folder} began with." * (old.preset == "large")
        if memory < LARGE_FROM_MEMORY:
            return None
        if (count := len(data_of(self.job).splits["train"])) < LARGE_FROM_IMAGES:
            return None
        return (
            f"With a CUDA GPU and {count:,} training images, this run has the large preset. --preset base is smaller "
            "and sooner done, and --max-time sets the length."
        )

    def _fit_time(self, seconds: float, most: int | None) -> None:
        """The clock starts once the data is ready. Runs that have begun keep their steps, and set those of the rest."""
        data, everyone, first = data_of(self.job), self.machine.team, self.job.plans[0].settings
        if first.freeze and not self.asked.dry_run:
            features(trunks.describe(first.backbone, first.image_size), data, data.learnable, self.machine.device)
        ends, turns = time.monotonic() + seconds, arranged(self.job, self.machine)[1]
        if begun := next(filter(None, (folders.settings_of(each.folder) for each in self.job.plans)), None):
            steps = most if most and (self.asked.extend or most < begun.steps) else begun.steps
        else:
            for each in self.job.plans[turns]:
                self.paces.of(each)
            left = seconds if self.asked.dry_run else ends - time.monotonic()
            steps = everyone.least(length.steps_within(left, self.job.plans[turns], self.paces))
            steps = min(steps, most or steps)
        self._set_steps(steps)
        if waiting := list(filter(folders.is_waiting, self.job.plans[turns])):
            self.job.timetable = length.timetable(ends, waiting, self.paces)
            if everyone.leads:
                kept = " They began with those." * bool(begun and steps == begun.steps)
                notify(f"All is to end in {in_time(seconds)}, with {steps:,} steps for each run.{kept}")

    def _set_steps(self, steps: int) -> None:
        first = self.job.plans[0]
        if moved := length.rescaled(first.settings, steps, folders.settings_of(first.folder)):
            self.config = replace(self.config, tuning={**moved, **self.config.tuning})
        choices = [each.choice for each in self.job.plans]
        self._replan(steps=steps)
        self.job.plans = [replace(each, choice=choice) for each, choice in zip(self.job.plans, choices, strict=True)]

    def _replan(self, **flags: object) -> None:
        self.flags = self.flags.but(**flags)
        self.job.plans = self.planner(self.flags, self.config)

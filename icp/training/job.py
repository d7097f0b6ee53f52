"""A command's runs, with the machine and the data that they share."""

from dataclasses import dataclass, field
from typing import Self

from ..config.presets import recipe_of
from ..config.request import Request
from ..data import Dataset
from .circumstances import circumstances, without_harmful_augmentations
from .deadline import Stage
from .distributed import Team, arrange
from .machine import Machine
from .planning import Plan, plan_runs
from .run_data import open_data, view_of
from .timing import Pace, Paces


@dataclass
class Job:
    """`machine` is as this process uses it: with `everyone`, or alone, for the runs that are its `turns`."""

    request: Request
    plans: list[Plan]
    machine: Machine
    everyone: Team
    turns: slice
    arrangement: str = ""  # a sentence on what several processes do
    paces: Paces = field(init=False)
    _opened: dict[object, Dataset] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.paces = Paces(self.machine)

    @classmethod
    def of(cls, request: Request) -> Self:
        machine = Machine.start(request.fp32, request.threads, request.device)
        everyone = machine.team
        plans = plan_runs(request, circumstances(request, machine))
        if everyone.size == 1:
            return cls(request, plans, machine, everyone, slice(None))
        batch = min(plan.config.batch_size for plan in plans)
        together, said = arrange(request.spread, everyone.size, machine.device.type == "cuda", len(plans), batch)
        if together:
            return cls(request, plans, machine, everyone, slice(None), said)
        return cls(request, plans, machine.alone, everyone, slice(everyone.rank, None, everyone.size), said)

    @property
    def leads(self) -> bool:
        """Whether this process speaks for the whole command."""
        return self.everyone.leads

    @property
    def own_plans(self) -> list[Plan]:
        return self.plans[self.turns]

    def data(self, plan: Plan) -> Dataset:
        """It is opened once for all the runs that see it alike."""
        view = view_of(plan.config)
        if view not in self._opened:
            self._opened[view] = open_data(plan.config, self.request.data)
        return self._opened[view]

    def spare_labels(self) -> None:
        """Turn off the augmentations that would destroy the labels of the user's own pictures."""
        if recipe_of(self.request.recipe).own_data and not self.request.repeated:
            self.plans = [
                plan if plan.saved else without_harmful_augmentations(plan, self.data(plan)) for plan in self.plans
            ]

    def pace(self, plan: Plan) -> Pace:
        return self.paces.of(plan, self.data(plan))

    def seconds(self, plan: Plan) -> dict[Stage, float]:
        """An estimate for each stage that the run still has."""
        done = plan.saved.steps if plan.saved else 0
        return self.pace(plan).seconds(plan.config, self.data(plan), done)

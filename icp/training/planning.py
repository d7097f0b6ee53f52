"""From a request to its runs: one for each swept value, method and seed, with its config and its folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..base.errors import UserError
from ..config import inheritance
from ..config.presets import presets_of
from ..config.request import Request, Typed, make_request
from ..config.resolve import Circumstances, Conflict, new_config, resumed_config
from ..config.schema import TrainConfig
from ..config.unused import report_unused
from ..networks.own import Own
from ..objective.parts import Part
from ..objective.terms.marks import term_mark
from ..objective.terms.term import Term
from .checkpoint import STATE
from .command import command_line
from .finetune import Origin
from .folders import SavedRun, check_unused, saved_run

OWN_METHOD = "custom"


@dataclass(frozen=True)
class Plan:
    """One run. `typed` is what the user gave of its config, and `saved` what its folder holds."""

    request: Request
    config: TrainConfig
    folder: Path
    typed: Typed
    saved: SavedRun | None = None
    origin: Origin | None = None
    notes: tuple[str, ...] = ()  # sentences on what was chosen for the user

    @property
    def own(self) -> Own:
        return self.request.own

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.request.terms

    @property
    def extends(self) -> bool:
        """Whether its folder still holds the shorter run that it goes on from."""
        return self.saved is not None and self.config.steps > self.saved.config.steps

    @property
    def is_complete(self) -> bool:
        return self.saved is not None and self.saved.finished and not self.extends

    @cached_property
    def command(self) -> str:
        """What makes the run again."""
        return command_line(self.request, self.config, self.typed, self.origin, self.saved)

    def with_steps(self, steps: int) -> "Plan":
        """As if `--steps` had been typed, except that a schedule's fixed steps move along with the length."""
        if self.saved:
            return replace(self, typed={**self.typed, "steps": steps}).resuming(self.saved)
        config = self.config
        moved: dict[str, Any] = {"steps": steps}
        if steps != config.steps:
            scale = steps / config.steps
            moved["earlier"] = ()
            if config.drops and config.schedule == "steps" and "drops" not in self.request.settings:
                moved["drops"] = tuple(round(drop * scale) for drop in config.drops)
            if config.full_weight_from and "full_weight_from" not in self.request.settings:
                moved["full_weight_from"] = round(config.full_weight_from * scale)
        return replace(self, config=replace(config, **moved), typed={**self.typed, **moved})

    def resuming(self, saved: SavedRun) -> "Plan":
        """The plan for going on with `saved`, which is refused if the user asked for another run."""
        config = _resumed(self.request, self.typed, self.folder, saved)
        return replace(self, config=config, saved=saved)


def plan_runs(request: Request, circumstances: Circumstances | None = None) -> list[Plan]:
    circumstances = circumstances or Circumstances()
    origin = Origin.open(request.init_from, request.own) if request.init_from else None
    plans = []
    for folder, typed in runs_of(request, origin):
        if saved := saved_run(folder):
            if request.epochs or request.max_time:  # its steps are compared once those have set them
                typed = {name: value for name, value in typed.items() if name != "steps"}
            plans.append(Plan(request, _resumed(request, typed, folder, saved), folder, typed, saved, origin))
            continue
        if request.extend:
            raise UserError(f"{folder} has no run to extend. Check --out, --method and --seed, or leave out --extend.")
        check_unused(folder)
        if request.repeated:
            _check_given_again(request.repeated, request, "The run of this config")
        config, notes = new_config(request, typed, origin.config if origin else None, circumstances)
        plans.append(Plan(request, config, folder, typed, None, origin, notes))
    if not all(plan.saved for plan in plans):
        report_unused(request, [plan.config for plan in plans])
    return plans


def plan_unsaved(recipe: str, flags: Mapping[str, Any]) -> list[Plan]:
    """The runs of these flags, whatever the default folder may hold."""
    with TemporaryDirectory(prefix="icp-") as empty:
        return plan_runs(make_request(recipe, {**flags, "out": empty}))


def runs_of(request: Request, origin: Origin | None) -> list[tuple[Path, Typed]]:
    """Each run's folder, and all that the user gave of its config."""
    methods, parts = _methods(request, origin)
    common: dict[str, Any] = {
        "recipe": request.recipe,
        "task": request.task,
        "own_parts": parts,
        "terms": tuple(map(term_mark, request.terms)),
        "start": "",
        "encoder": "",
        "decoder": "",
    }
    if request.preset:
        common["preset"] = request.preset
    if origin:
        common |= origin.marks(request.task)
    common |= request.own.marks(request.task == "reconstruct")

    runs: list[tuple[Path, Typed]] = []
    for (sweep, swept), method, seed in product(request.sweep_points(), methods, request.seed or (0,)):
        typed = {**_repeated(request), **request.script_edits(method), **request.settings, **swept, **common}
        runs.append((request.root / sweep / method / f"seed-{seed}", typed | {"method": method, "seed": seed}))
    return runs


def _methods(request: Request, origin: Origin | None) -> tuple[Sequence[str], tuple[Part, ...]]:
    """Their names, and the user's own parts, if those take the place of a method's."""
    if request.method or request.parts:
        return request.method or (OWN_METHOD,), request.parts
    if origin:
        return [inheritance.method_for(origin.config, request.task)], origin.config.own_parts
    default = request.script or next(iter(presets_of(request.recipe, request.task).values()))
    return default.methods, ()


def _repeated(request: Request) -> dict[str, Any]:
    """A config.json gives every setting. An extended run is repeated stage by stage, if its length stays."""
    if request.repeated is None:
        return {}
    values = vars(request.repeated) | {"unrecorded": ()}
    if request.settings.get("steps", values["steps"]) != values["steps"]:
        values["earlier"] = ()
    return values


def _resumed(request: Request, typed: Typed, folder: Path, saved: SavedRun) -> TrainConfig:
    _check_given_again(saved.config, request, f"The run in {folder}")
    try:
        config = resumed_config(saved.config, typed, extend=request.extend, past_last_step=saved.past_last_step)
    except Conflict as conflict:
        raise UserError(f"{folder} {conflict}") from None
    if config.steps > saved.config.steps and not (folder / STATE).exists():
        raise UserError(f"{folder} has no {STATE} to go on from. Start a new run from it with --init-from.")
    return config


def _check_given_again(config: TrainConfig, request: Request, whose: str) -> None:
    """What no file holds must be given each time."""
    if config.start and not request.init_from:
        raise UserError(f"{whose} started from another model. Name that one with --init-from.")
    if lacking := request.own.lacks(config.encoder, config.decoder):
        raise UserError(f"{whose} had its trainer's own {lacking[0]}. Give it again, to icp.train.")
    if config.terms and not request.terms:
        raise UserError(f"{whose} had its trainer's own terms. Give them again, to icp.train.")

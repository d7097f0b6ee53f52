"""All that a user asked of one command, in flags, in a config file and in a recipe's script. Each value is checked."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from ..base.errors import UserError, caution
from ..base.setting import check_keys, flag, listed
from ..networks.own import Own
from ..objective.methods import METHODS
from ..objective.parts import Part, TaskName, parse_parts
from ..objective.terms.term import Term, check_terms
from .files import read_config
from .options import FLAGS, KEYS, OPTIONS, SWEPT, Execution, Runs
from .presets import recipe_of
from .presets.preset import Preset
from .schema import SETTINGS, TrainConfig

Typed = Mapping[str, Any]  # values for some of the fields of a `TrainConfig`


@dataclass(frozen=True, kw_only=True)
class Request(Runs, Execution):
    """`settings` and `sweeps` have only what the user gave. `repeated` is the run of a config.json."""

    recipe: str
    task: TaskName
    settings: Typed = field(default_factory=dict)
    sweeps: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    repeated: TrainConfig | None = None
    script: Preset | None = None  # the recipe of a script in `train/`, if the user has changed it
    parts: tuple[Part, ...] = ()
    own: Own = field(default_factory=Own)
    terms: tuple[Term, ...] = ()

    @property
    def root(self) -> Path:
        return (self.out or Path("runs", self.recipe)).expanduser()

    def sweep_points(self) -> Iterator[tuple[str, dict[str, float]]]:
        """Each combination of the swept values, with the name of its folder. That is empty if nothing varies."""
        for values in product(*self.sweeps.values()):
            point = dict(zip(self.sweeps, values, strict=True))
            words = [f"{flag(name)[2:]}-{value:.12g}" for name, value in point.items() if len(self.sweeps[name]) > 1]
            yield "_".join(words), point

    def script_edits(self, method: str) -> dict[str, Any]:
        """What the user changed in the script, for this method. It counts as typed."""
        if self.script is None:
            return {}
        edited = self.script.for_method(method)
        original = recipe_of(self.recipe).default.for_method(method)
        return {name: getattr(edited, name) for name in edited.differences(original) if not SETTINGS[name].derived}


def make_request(
    recipe: str,
    flags: Mapping[str, Any],
    *,
    parts: Sequence[Part] | None = None,
    own: Own | None = None,
    terms: Sequence[Term] = (),
    script: Preset | None = None,
) -> Request:
    """The flags over the file that `config` names. A flag of None was left out."""
    default_task = recipe_of(recipe).default_task
    check_keys(flags, KEYS)
    check_terms(terms)
    typed = _parsed(flags)
    written, repeated = read_config(typed.get("config"))
    if written.pop("recipe", recipe) != recipe:
        raise UserError(f"The config is for another recipe, and the command names {recipe}. Change one.")
    written_parts = parse_parts(written.pop("parts", None) or ())
    values = _beneath(_parsed(written), typed, default_task) | typed

    if parts is not None:
        own_parts = parse_parts(parts, allow_none=False)
        values["method"] = typed.get("method", ())
    elif "method" in typed and METHODS.keys() >= set(typed["method"]):
        own_parts = ()
    else:
        own_parts = written_parts

    task = values.pop("task", "classify" if values.get("classify") else default_task)
    settings = {name: value for name, value in values.items() if name not in OPTIONS and name not in SWEPT}
    if values.get("no_mirror"):
        settings["mirror"] = False
    request = Request(
        recipe=recipe,
        task=task,
        settings=settings,
        sweeps={name: values[name] for name in SWEPT if name in values},
        repeated=repeated,
        script=_script_in_force(script, recipe, task, values.get("preset"), repeated),
        parts=own_parts,
        own=own or Own(),
        terms=tuple(terms),
        **{name: value for name, value in values.items() if name in OPTIONS},
    )
    _check_options(request)
    _check_data(request)
    return request


def _parsed(given: Mapping[str, Any]) -> dict[str, Any]:
    values = {}
    for name, value in given.items():
        key = KEYS[name]
        if value is None and (name in FLAGS or not key.optional):
            continue
        value = tuple(map(key.parse, listed(value))) if key.sweep else key.parse(value)
        if key.sweep or (name in OPTIONS and key.is_list):
            value = tuple(dict.fromkeys(value))
            if name == "seed" and not value:
                raise UserError("--seed needs at least one number.")
            if not value:
                continue
        values[name] = value
    return values


def _beneath(written: dict[str, Any], typed: Typed, default_task: str) -> dict[str, Any]:
    """A file's values, less those that a flag of another name replaces."""
    replaced = set()
    if "task" in typed or typed.get("classify"):
        replaced |= {"task", "classify"}
    if default_task == "classify":
        replaced.add("classify")
    if "steps" in typed or "epochs" in typed:
        replaced |= {"steps", "epochs"}
    return {name: value for name, value in written.items() if name not in replaced}


def _script_in_force(
    script: Preset | None, recipe: str, task: str, preset: str | None, repeated: TrainConfig | None
) -> Preset | None:
    """A script shows the recipe's default preset, so flags that choose another one win over it."""
    known = recipe_of(recipe)
    if script is None or script.is_like(known.default):
        return None
    if repeated or task != known.default_task or preset not in (None, known.default_name):
        caution("These flags choose another recipe than the script's, so the changes in the script have no effect.")
        return None
    return script


def _check_options(request: Request) -> None:
    if request.classify and request.task != "classify":
        raise UserError(f"--classify and --task {request.task} ask for different things. Leave one out.")
    has_steps = "steps" in request.settings
    if has_steps and request.epochs:
        raise UserError("--steps and --epochs both set the length. Leave one out.")
    if request.extend and not (has_steps or request.epochs or request.script):
        raise UserError("--extend needs the length to reach. Give --steps or --epochs.")
    if request.public and not request.push_to_hub:
        raise UserError("--public is for --push-to-hub. Name a repository, or leave it out.")
    for method in request.method:
        if request.parts and (method in METHODS or not method.replace("-", "_").isidentifier()):
            raise UserError(f"With your own parts, method is a new name for their folder, so it cannot be {method!r}.")
        if not request.parts and method not in METHODS:
            raise UserError(f"There is no method {method!r}. Use one of {', '.join(METHODS)}.")
    if request.repeated and request.preset not in (None, request.repeated.preset):
        raise UserError(
            f"--preset {request.preset} has nothing left to choose: the config.json holds every setting of a run of "
            f"the {request.repeated.preset} preset. Leave out --preset or --config."
        )


def _check_data(request: Request) -> None:
    recipe = request.recipe
    if recipe_of(recipe).own_data:
        if request.data is None:
            raise UserError(f"The {recipe} recipe needs your images. Give their folder with --data.")
        return
    if not isinstance(request.data, str | os.PathLike | None):
        raise UserError(f"The data of {recipe} must be a path. Give arrays or a Dataset to the folder recipe.")
    if request.classify:
        raise UserError("--classify is for the folder recipe. Leave it out: cifar10 and cifar100 classify as they are.")
    for name in ("fit", "pixel_range", "background", "pages"):
        if name in request.settings:
            raise UserError(f"{flag(name)} is for the folder recipe. {recipe} has a framing and range of its own.")

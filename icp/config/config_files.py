"""`--config`: options and settings from TOML, from a dict, or from the config.json of a run."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from ..base.devices import processor
from ..base.errors import UserError
from ..base.setting import check_keys
from ..base.storage import check_version, read_json
from ..compat.settings import cpu_of
from ..networks.own import Own
from ..objective.methods import METHODS
from ..objective.parts import Part
from ..objective.tasks import TASKS
from .groups import SETTINGS
from .options import FLAGS, KEYS, Options
from .preset import Preset
from .recipes import recipe_of
from .settings import Settings


@dataclass(frozen=True)
class Config:
    """`options` have flags of their own, and `tuning` is laid over the preset. `run` is the run that it repeats."""

    options: Options = field(default_factory=Options)
    tuning: Mapping[str, Any] = field(default_factory=dict)
    parts: Sequence[Part] | None = None
    run: Settings | None = None
    reading: int | None = None
    recipe: object = None  # if its keys name one

    def under(
        self, recipe: str, options: Options, parts: Sequence[Part] | None
    ) -> tuple[Options, Sequence[Part] | None]:
        """`options` and `parts`, with this config's wherever they are silent."""
        own = self.options.but(classify=False) if TASKS[recipe_of(recipe).default_task].labelled else self.options
        if options.task or options.classify:
            own = own.but(task=None, classify=False)
        if parts is not None:
            return options.over(own.but(method=None)), parts
        known = options.method and all(isinstance(name, str) and name in METHODS for name in options.method)
        return options.over(own), None if known else self.parts

    def tune(self, preset: Preset, flags: Mapping[str, Any]) -> Preset:
        tuning = dict(self.tuning)
        if "full_weight_from" in tuning:
            tuning["full_weight_after"] = None
        if self.run and self.run.full_weight_from and flags.get("steps", self.run.steps) != self.run.steps:
            tuning["full_weight_after"] = self.run.full_weight_from / self.run.first_steps
        return replace(preset, **{**tuning, **flags})

    def staged(self, settings: Settings) -> Settings:
        """A run that was extended is repeated stage by stage."""
        return (
            replace(settings, earlier=self.run.earlier) if self.run and settings.steps == self.run.steps else settings
        )

    def check_given(self, has_origin: bool, own: Own, has_terms: bool) -> None:
        """What a config.json cannot hold must be given again."""
        if self.run and self.run.start and not has_origin:
            raise UserError("The run of this config started from another model. Name that one with --init-from.")
        if self.run and (lacking := own.lacks(self.run.encoder, self.run.decoder)):
            raise UserError(f"The run of this config had its trainer's own {lacking[0]}. Give it again, to icp.train.")
        if self.run and self.run.terms and not has_terms:
            raise UserError("The run of this config had its trainer's own terms. Give them again, to icp.train.")


def read_config(source: str | os.PathLike[str] | Mapping[str, Any] | None) -> Config:
    if source is None or isinstance(source, Mapping):
        return _from_keys(source or {})
    if not isinstance(source, str | os.PathLike):
        raise UserError(f"--config cannot be {source!r}.")
    path = Path(source).expanduser()
    path = path / "config.json" if path.is_dir() else path
    if not path.is_file():
        raise UserError(f"There is no file {path}. Give --config a .toml file, or a run's config.json.")
    if path.suffix.lower() == ".json":
        return _from_run(read_json(path), path)
    try:
        return _from_keys(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UserError(f"{path} is not TOML in UTF-8: {error}.") from error


def _from_keys(written: Mapping[str, Any]) -> Config:
    values = {str(key).lower().replace("-", "_"): value for key, value in written.items()}
    if len(values) < len(written):
        raise UserError("The config has one key twice, in two spellings. Keep one.")
    check_keys(values, {*KEYS, "parts", "recipe"} - {"config"})
    for key, value in values.items():
        switch = key in KEYS and KEYS[key].kind is bool
        items = value if isinstance(value, list) and not switch else [value]
        if value is not None and any(isinstance(each, bool) != switch for each in items):
            raise UserError(f"{key} {'must' if switch else 'cannot'} be true or false, and is {value!r}.")
    options = Options(**{key: value for key, value in values.items() if key in FLAGS})
    for key, value in values.items():
        if isinstance(value, Mapping) and key != "data":
            raise UserError(f"{key} cannot be a table, and is {value!r}.")
    rest = {key: value for key, value in values.items() if key in SETTINGS and key not in FLAGS}
    tuning = {key: tuple(value) if isinstance(value, list) else value for key, value in rest.items()}
    return Config(options, tuning, _parts(values.get("parts")), recipe=values.get("recipe"))


def _parts(written: Any) -> list[Part] | None:
    if written is None:
        return None
    try:
        check_keys([key for part in written for key in dict(part)], [each.name for each in fields(Part)])
        return [Part(**part) for part in written]
    except UserError:
        raise
    except (TypeError, ValueError) as error:
        raise UserError("Each of the parts is a table with a name, a width and perhaps a constraint.") from error


def _from_run(config: Any, path: Path) -> Config:
    check_version(config, path)
    try:
        check_keys(list(config["training"]), [each.name for each in fields(Settings)])
        run = Settings.from_json(config["training"])
        cpu = config["run"].get("cpu") or cpu_of(str(config["run"]["hardware"]))
        # Sums depend on the threads and the precision, so on the same processor those are repeated too.
        values = {"threads": cpu["threads"], "fp32": cpu["fp32"]} if cpu.get("processor") == processor() else {}
        reading = config["data"].get("reading", 1)
    except (KeyError, TypeError, AttributeError) as error:
        raise UserError(f"The settings in {path} are damaged ({error!r}).") from error
    tuning = {each.name: getattr(run, each.name) for each in SETTINGS.values() if each.name != "task"}
    values |= {"method": run.method, "seed": run.seed, "preset": run.preset, "task": run.task}
    values |= {name: tuning[name] for name in ("backbone", "freeze", "image_size", "channels")}
    return Config(
        Options(**values).over(widths(run)), tuning, None if run.method in METHODS else run.parts, run, reading
    )


def widths(settings: Settings) -> Options:
    """The `z_width` and `y_width` that give a run's parts, as far as it has them."""
    if settings.method not in METHODS:
        return Options()
    found = {
        kind: part.width for (_, kind, _), part in zip(METHODS[settings.method].layout, settings.parts, strict=True)
    }
    if both := found.pop("zy", 0):
        found["y"] = settings.detail or max(1, both // (16 if TASKS[settings.task].draws else 2))
        found["z"] = both - found["y"]
    z, y = ((found[kind],) if kind in found else () for kind in "zy")
    return Options(z_width=z, y_width=y)

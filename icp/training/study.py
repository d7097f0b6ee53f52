"""`icp study`: every method gets the same tuning on validation data, and then the same seeds."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from filelock import FileLock

from ..analysis.disentangling import validation_mig
from ..base.errors import UserError, check_number
from ..base.setting import flag
from ..config.config_files import read_config
from ..config.options import SWEPT, Options, PresetName
from ..config.recipes import presets
from ..config.settings import Settings
from ..data import Dataset
from ..data.progress import notify
from ..data.splits import READING
from ..data.survey import surveying
from ..model.loading import load
from ..objective.methods import METHODS
from ..objective.tasks import TASKS
from ..publishing.report.study import Trial, write_study
from .api import resolver_of, start
from .launch import open_data
from .resolving import Resolver
from .runs.folders import reading_of
from .runs.planning import plan

STUDIED = ("beta-vae", "beta-tcvae", "factor-vae", "dip-vae-i", "dip-vae-ii", "annealed-vae", "icp", "icp-tc")
PAPERS = "icp-standard"  # joins them where the preset makes `icp` another variant
PRESET: PresetName = "parted"  # where the recipe has it
SEEDS = (0, 1, 2, 3, 4)
RATIO = 2.0  # between one trial's value and the next


def study(recipe: str, options: Options, trials: int, widen: int = 0) -> str:
    """Train what is still to train, write the report, and give its Markdown."""
    check_number("--trials", trials, 1, 15, whole=True)
    check_number("--widen", widen, 0, 15, whole=True)
    config = read_config(options.config)
    asked = options.over(config.options)
    asked.check()
    if config.parts and not (options.method and set(options.method) <= METHODS.keys()):
        raise UserError("A study compares the built-in methods. For your own parts, use icp train and sweep --beta.")
    out, seeds = Path(asked.out or Path("runs", f"study-{recipe}")).expanduser(), asked.seed or SEEDS
    methods = list(dict.fromkeys(asked.method or STUDIED))
    _check(asked, methods)
    # All of a study's runs read the data alike, also if an earlier release began it.
    reading = next(filter(None, map(reading_of, sorted(out.glob("*/*/seed-*")))), config.reading or READING)
    chosen_by_model = asked.init_from and reading > 2
    if not (asked.preset or chosen_by_model) and PRESET in presets(recipe, None, "reconstruct"):
        options = options.but(preset=PRESET)
    usual = [plan(recipe, options.but(method=(name,), seed=seeds[:1]))[0].settings for name in methods]
    if not asked.method and usual[methods.index("icp")].variant != "standard" and not asked.init_from:
        methods.append(PAPERS)
        usual.append(plan(recipe, options.but(method=(PAPERS,), seed=seeds[:1]))[0].settings)
    if not TASKS[usual[0].task].draws:
        raise UserError("A study compares models that reconstruct. Use dsprites, faces3d, shapes3d, mpi3d or folder.")
    with surveying(asked.dry_run):
        data = open_data(usual[0], asked.data, reading)
    if data.factors is None or len(data.splits["validation"]) < 20:
        raise UserError(
            "A study needs data with known factors, and 20 or more validation images. A folder's factors come from "
            "its metadata.csv."
        )
    if asked.dry_run:
        resolver = resolver_of(recipe, options.but(method=methods, seed=seeds[:1], out=out), reading=reading)
        _forecast(resolver, data, trials, seeds)
        return ""

    def train(method: str, value: float, seeds: tuple[int, ...]) -> list[Path]:
        tuned = METHODS[method].tuned
        chosen = options.but(method=(method,), seed=seeds, out=out / f"{tuned}-{value:g}")
        return start(recipe, chosen.but(**{tuned: (value,)}), reading=reading)

    def trial(method: str, value: float) -> Trial:
        (folder,) = train(method, value, seeds[:1])
        return Trial(method, METHODS[method].tuned, value, validation_mig(load(folder), data) or 0.0, [folder])

    found = []
    for settings in usual:
        method = settings.method
        tried = [trial(method, value) for value in _values(settings, trials)]
        for _ in range(widen):
            if value := _beyond(tried):
                tried.append(trial(method, value))
        best = max(tried, key=lambda trial: trial.mig)
        notify(f"{method}: {best.setting} {best.value:g} is the best on validation data, with a MIG of {best.mig:.3f}.")
        whole = replace(best, chosen=True, folders=train(method, best.value, seeds))
        found += [whole if each is best else each for each in sorted(tried, key=lambda each: each.value)]
    with FileLock(out / ".report.lock"):  # the tasks of a job array may each study one method here
        return write_study(found, out / "report")


def _forecast(resolver: Resolver, data: Dataset, trials: int, seeds: Sequence[int]) -> None:
    """Which value will be the best is not known yet, so the further seeds are listed under the middle one."""
    resolver.job.opened[resolver.job.plans[0].reading or READING], plans = data, []
    for each in resolver.resolve().plans:
        method, values = each.settings.method, _values(each.settings, trials)
        tuned, out = METHODS[method].tuned, each.folder.parents[1]
        for value, seed in [*product(values, seeds[:1]), *product([values[len(values) // 2]], seeds[1:])]:
            settings = replace(each.settings, seed=seed, **dict[str, Any]({tuned: value}))
            plans.append(replace(each, settings=settings, folder=out / f"{tuned}-{value:g}/{method}/seed-{seed}"))
    resolver.forecast(plans)


def _values(settings: Settings, trials: int) -> list[float]:
    """Around the method's own default."""
    middle = getattr(settings, METHODS[settings.method].tuned)
    return list(dict.fromkeys(float(f"{middle * RATIO ** (trial - (trials - 1) / 2):.4g}") for trial in range(trials)))


def _beyond(tried: list[Trial]) -> float | None:
    """The next value to try, if the best is the lowest or the highest so far."""
    best, values = max(tried, key=lambda trial: trial.mig).value, [trial.value for trial in tried]
    if min(values) < best < max(values):
        return None
    return float(f"{best / RATIO if best == min(values) else best * RATIO:.4g}")


def _check(options: Options, methods: list[str]) -> None:
    if several := [name for name in SWEPT if len(getattr(options, name)) > 1]:
        raise UserError(f"A study does its own sweep. Give {flag(several[0])} one value, and set --trials.")
    if options.push_to_hub or options.extend:
        raise UserError("A study takes neither --push-to-hub nor --extend. Use them on one of its runs.")
    if options.max_time:
        raise UserError("A study's runs need equal steps. Set --steps or --epochs, and see the time with --dry-run.")
    for name in methods:
        if name in METHODS and not any(part.stochastic for part in METHODS[name].parts(1, 1)):
            raise UserError(f"{name} has no bottleneck, and so neither a β to tune nor a MIG. Leave it out.")

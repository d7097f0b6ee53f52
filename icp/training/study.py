"""`icp study`: every method gets the same tuning on validation data, and then the same seeds."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from filelock import FileLock

from ..analysis.disentangling import validation_mig
from ..base.errors import UserError, check_number
from ..base.setting import flag
from ..config.presets import presets_of
from ..config.request import Request, make_request
from ..config.schema import TrainConfig
from ..data.progress import notify
from ..data.survey import surveying
from ..model.loading import load
from ..objective.methods import METHODS
from ..publishing.report.study import Trial, write_study
from .dry_run import forecast
from .job import Job
from .launch import launch
from .length import set_length

STUDIED = ("beta-vae", "beta-tcvae", "factor-vae", "dip-vae-i", "dip-vae-ii", "annealed-vae", "icp", "icp-tc")
PAPERS = "icp-standard"  # joins them where the preset makes `icp` another variant
PRESET = "parted"  # where the recipe has it
SEEDS = (0, 1, 2, 3, 4)
RATIO = 2.0  # between one trial's value and the next


def study(recipe: str, flags: Mapping[str, Any], trials: int, widen: int = 0) -> str:
    """Train what is still to train, write the report, and give its Markdown."""
    check_number("--trials", trials, 1, 15, whole=True)
    check_number("--widen", widen, 0, 15, whole=True)
    request = _with_defaults(make_request(recipe, flags))
    with surveying(request.dry_run):
        job = _default_runs(request)
        data = job.data(job.plans[0])
        if data.factors is None or len(data.splits["validation"]) < 20:
            raise UserError(
                "A study needs data with known factors, and 20 or more validation images. A folder's factors come "
                "from its metadata.csv."
            )
        if request.dry_run:
            _forecast(job, trials, request.seed)
            return ""

    def trial(method: str, value: float) -> Trial:
        (folder,) = launch(_at(request, method, value, request.seed[:1]), summary=False)
        return Trial(method, METHODS[method].tuned, value, validation_mig(load(folder), data) or 0.0, [folder])

    found = []
    for plan in job.plans:
        method = plan.config.method
        tried = [trial(method, value) for value in _values(plan.config, trials)]
        for _ in range(widen):
            if value := _beyond(tried):
                tried.append(trial(method, value))
        best = max(tried, key=lambda each: each.mig)
        notify(f"{method}: {best.setting} {best.value:g} is the best on validation data, with a MIG of {best.mig:.3f}.")
        folders = launch(_at(request, method, best.value, request.seed), summary=False)
        whole = replace(best, chosen=True, folders=folders)
        found += [whole if each is best else each for each in sorted(tried, key=lambda each: each.value)]
    with FileLock(request.root / ".report.lock"):  # the tasks of a job array may each study one method here
        return write_study(found, request.root / "report")


def _with_defaults(request: Request) -> Request:
    _check(request)
    request = replace(request, out=request.out or Path("runs", f"study-{request.recipe}"), seed=request.seed or SEEDS)
    chosen = request.preset or request.init_from or request.repeated
    if not chosen and PRESET in presets_of(request.recipe, request.task):
        return replace(request, preset=PRESET)
    return request


def _default_runs(request: Request) -> Job:
    """One run of each method with its own default weights. None of these is trained."""
    methods = request.method or STUDIED
    job = Job.of(replace(request, method=methods, seed=request.seed[:1]))
    if not request.method and not request.init_from and job.plans[methods.index("icp")].config.variant != "standard":
        return Job.of(replace(job.request, method=(*methods, PAPERS)))
    return job


def _at(request: Request, method: str, value: float, seeds: tuple[int, ...]) -> Request:
    tuned = METHODS[method].tuned
    sweeps = {**request.sweeps, tuned: (value,)}
    return replace(request, method=(method,), seed=seeds, sweeps=sweeps, out=request.root / f"{tuned}-{value:g}")


def _forecast(job: Job, trials: int, seeds: tuple[int, ...]) -> None:
    """Which value will be the best is not known yet, so the further seeds are listed under the middle one."""
    plans = []
    for plan in job.plans:
        values = _values(plan.config, trials)
        middle = values[len(values) // 2]
        for value, seed in [*product(values, seeds[:1]), *product([middle], seeds[1:])]:
            plans += Job.of(_at(job.request, plan.config.method, value, (seed,))).plans
    job.plans = plans
    set_length(job)
    forecast(job)


def _values(config: TrainConfig, trials: int) -> list[float]:
    """Around the method's own default."""
    middle = getattr(config, METHODS[config.method].tuned)
    return list(dict.fromkeys(float(f"{middle * RATIO ** (trial - (trials - 1) / 2):.4g}") for trial in range(trials)))


def _beyond(tried: list[Trial]) -> float | None:
    """The next value to try, if the best is the lowest or the highest so far."""
    best, values = max(tried, key=lambda trial: trial.mig).value, [trial.value for trial in tried]
    if min(values) < best < max(values):
        return None
    return float(f"{best / RATIO if best == min(values) else best * RATIO:.4g}")


def _check(request: Request) -> None:
    if request.parts:
        raise UserError("A study compares the built-in methods. For your own parts, use icp train and sweep --beta.")
    if request.task != "reconstruct":
        raise UserError("A study compares models that reconstruct. Use dsprites, faces3d, shapes3d, mpi3d or folder.")
    for name, values in request.sweeps.items():
        if len(values) > 1:
            raise UserError(f"A study does its own sweep. Give {flag(name)} one value, and set --trials.")
    if request.push_to_hub or request.extend:
        raise UserError("A study takes neither --push-to-hub nor --extend. Use them on one of its runs.")
    if request.max_time:
        raise UserError("A study's runs need equal steps. Set --steps or --epochs, and see the time with --dry-run.")
    for name in request.method:
        if not any(part.stochastic for part in METHODS[name].parts(1, 1)):
            raise UserError(f"{name} has no bottleneck, and so neither a β to tune nor a MIG. Leave it out.")

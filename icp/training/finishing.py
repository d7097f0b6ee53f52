"""From a run that has taken all its steps to a finished model."""

from ..analysis import latents
from ..analysis.classifiers.calibrating import calibrate
from ..analysis.cost import is_costly
from ..analysis.evaluation import score
from ..analysis.passes import affordable, image_batches, spread
from ..config.recipes import recipe_of
from ..model.core import Model
from ..model.files import write_model
from ..publishing.saved import write_results
from ..publishing.tables import brief_table, scored, scores_table
from .loop.run import Run
from .prior.stage import learn_prior, learnable, prior_steps
from .runs.plans import Plan

MOST_ROWS = 8_000


def settle(run: Run) -> Model:
    """The model to deliver, with its dimensions measured and, if it classifies, its calibration."""
    model, settings = run.deliverable(), run.settings
    if model.draws:
        rows = spread(run.data.splits["train"], affordable(model, MOST_ROWS))
        model.variant.finish(settings, model.encoder, image_batches(model, run.placed, rows), settings.mirror)
        if settings.half_weights:
            model.half().float()
    bf16 = run.machine.bf16 and not model.draws and is_costly(model)  # for ranges and centres, which are no figures
    model.latents = latents.measure(model, run.placed, detailed_examples=settings.detailed_examples, bf16=bf16)
    if model.classifies:
        calibrate(model, run.placed, bf16)
    return model


def finish(run: Run, save_every: int | None = None, prior_seconds: float | None = None) -> Model:
    """Learn any prior, score the test split, and write the model's folder."""
    folder = run.plan.folder
    with run.active():
        model = settle(run)
        write_model(model, folder)
        if (steps := prior_steps(run.settings, run.data)) and (table := learnable(run.data)):
            learn_prior(model, run.placed, table, run.machine.alone, steps, folder, save_every, prior_seconds)
            write_model(model, folder)
        model.metrics = score(model, run.placed, run.data.scored_split, thrifty=True)
        write_results(model, folder)
    return model


def ending(model: Model, plan: Plan) -> str:
    """A run's last words. Who trains on their own images wants to know whether it worked, and not every metric."""
    heading = scored(model.full_name, model.metrics)
    if not recipe_of(plan.settings.recipe).own_data:
        return f"{heading}\n\n{scores_table(model.metrics)}\n"
    more = f"{plan.folder / 'README.md'} has the research metrics, and so has `icp evaluate`."
    return f"{heading}\n\n{brief_table(model.metrics)}\n\n{more}\n"

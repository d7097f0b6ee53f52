"""From a run that has taken all its steps to a finished model."""

from ..analysis import latents
from ..analysis.alignment import align
from ..analysis.classifiers.calibrating import calibrate
from ..analysis.cost import is_costly
from ..analysis.evaluation import score
from ..analysis.passes import affordable, image_batches, spread
from ..data.progress import notify
from ..model.core import Model
from ..model.files import weights_mark, write_model
from ..model.loading import load
from ..networks.residual import ResidualEncoder
from ..objective.methods import is_debiased
from ..publishing.saved import write_results
from .batches import visible_labels
from .checkpoint import Checkpoint
from .debiasing import debias, show_shortcut
from .prior_stage import PriorJob, learn_prior, prior_steps
from .run import Run

MOST_ALIGNED = 8_000  # images


def finish(run: Run, prior_seconds: float | None = None) -> Model:
    """Settle the model, learn any prior, score the test split, and write the model's folder."""
    folder, request = run.plan.folder, run.plan.request
    run.logs.close()
    if run.progress.skipped:
        notify(f"{folder} fell behind, and passed over {run.progress.skipped:,} of its steps to end on time.")
    model = _settled_earlier(run) or settle(run)
    write_model(model, folder)
    if steps := prior_steps(run.config, run.data):
        learn_prior(model, run.placed, run.machine.alone, PriorJob(folder, steps, request, prior_seconds))
        write_model(model, folder)
    notify(f"Scoring {folder}")
    model.metrics = score(model, run.placed, run.data.scored_split, thrifty=True)
    show_shortcut(model, run.placed, folder)
    write_results(model, folder)
    return model


def settle(run: Run) -> Model:
    """The model to deliver, with its dimensions measured and, if it classifies, its calibration."""
    model, config = run.deliverable(), run.config
    if config.align and model.draws and isinstance(model.encoder, ResidualEncoder):
        rows = spread(run.data.splits["train"], affordable(model, MOST_ALIGNED))
        align(model.encoder, image_batches(model, run.placed, rows), config.mirror)
    if is_debiased(config.method):
        debias(model, run.placed, visible_labels(run.data, config))
    if config.half_weights:
        model.half().float()
    bf16 = run.machine.bf16 and not model.draws and is_costly(model)  # for ranges and centres, which are no figures
    model.latents = latents.measure(model, run.placed, detailed_examples=config.detailed_examples, bf16=bf16)
    if model.classifies:
        calibrate(model, run.placed, bf16)
    return model


def _settled_earlier(run: Run) -> Model | None:
    """The model whose prior has begun. Settling it again, on another machine, might not give the very same weights."""
    folder = run.plan.folder
    begun = Checkpoint.of_prior(folder)
    if begun is None or not (folder / "config.json").exists():
        return None
    saved = load(folder, **run.plan.own.given)
    if saved.info["run"]["steps"] != run.config.steps or weights_mark(saved) != begun.record["identity"]["model"]:
        return None
    model = run.deliverable()
    model.load_state_dict(saved.state_dict())
    model.latents = saved.latents
    return model

"""From a run's pace to the seconds of each of its stages, by counting the images that pass through its networks."""

from ...analysis import probing
from ...analysis.classifiers import calibrating
from ...analysis.disentangling import FACTOR_SAMPLE, SHORT_SAMPLE
from ...analysis.evaluation import SIDE_SAMPLE
from ...analysis.latents import most_rows
from ...analysis.passes import affordable
from ...config.settings import Settings
from ...data import Dataset
from ...prior.learning import DETAIL_BATCH
from .. import finishing
from ..loop.run import check_rows
from ..prior.stage import pictures_for, tried_on
from ..runs.deadline import Stage
from .timing import Pace

# These three are allowances, and are not timed.
WRITING, FACTOR_METRICS = 4.0, 10.0  # seconds: for probes, plots and files; and for MIG, DCI and their like
EDIT = 6  # an edit of one picture takes as long as so many pictures in a step of the prior


def seconds(settings: Settings, data: Dataset, pace: Pace, done: int = 0) -> dict[Stage, float]:
    """`done` steps have been taken. Checks count with the steps, and what surrounds the prior with the scoring."""
    parts = len(settings.parts)
    rows = min(check_rows(settings, pace.model), len(data.splits["validation"]) or len(data))
    checks = min(settings.checks, settings.steps) * rows * (pace.encode + (1 + parts) * pace.answer)
    prior = settings.prior_length(settings.steps) if pace.prior else 0
    return {
        "steps": (settings.steps * pace.step + checks) * max(0, 1 - done / settings.steps),
        "prior": prior * pace.prior.step if pace.prior else 0.0,
        "scoring": _scoring(settings, data, pace) + (_around_prior(settings, data, pace, prior) if prior else 0),
    }


def prior_pictures(settings: Settings, data: Dataset, pace: Pace) -> int:
    """Those that the prior is given, with their mirror images."""
    if not (pace.prior and (steps := settings.prior_length(settings.steps))):
        return 0
    most, held_out = pictures_for(pace.prior.width, steps)
    return min(most, len(data.splits["train"])) * (1 + settings.mirror) + min(held_out, len(data.splits["validation"]))


def _scoring(settings: Settings, data: Dataset, pace: Pace) -> float:
    model, test = pace.model, len(data.splits[data.scored_split])

    def some(most: int, split: str = "train") -> int:
        return min(len(data.splits[split]), affordable(model, most, settings.steps * settings.batch_size))

    encoded = test + some(SIDE_SAMPLE) + some(most_rows(model, data))
    answered = test * (2 + len(model.parts) * (len(model.parts) > 1)) + some(SIDE_SAMPLE)
    if model.draws:
        encoded += some(finishing.MOST_ROWS) * settings.align
        answered += 2 * max(2 * model.detail.start, min(8 * model.detail.start, some(10**6) // 4))
    if model.classifies:
        encoded += some(calibrating.MOST_ROWS) + some(calibrating.MOST_ROWS, "validation")
    if data.labels is not None and some(probing.MOST_ROWS) == min(probing.MOST_ROWS, len(data.splits["train"])):
        encoded += some(probing.MOST_ROWS)
    if data.factors is not None:
        encoded += min(len(data), max(SHORT_SAMPLE, some(FACTOR_SAMPLE)))
    return encoded * pace.encode + answered * pace.answer + WRITING + FACTOR_METRICS * (data.factors is not None)


def _around_prior(settings: Settings, data: Dataset, pace: Pace, steps: int) -> float:
    """Encoding its pictures, and trying each edit both ways, under about two strengths."""
    assert pace.prior
    edits = pace.prior.edits * 4 * min(tried_on(steps), len(data.splits["validation"]) // 2)
    each = EDIT * pace.prior.step / DETAIL_BATCH + pace.answer
    return prior_pictures(settings, data, pace) * pace.encode + edits * each

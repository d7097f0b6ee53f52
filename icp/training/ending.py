"""A command's last words."""

from ..config.presets import recipe_of
from ..data.progress import notify
from ..model.loading import load
from ..publishing.tables import brief_table, scored, scores_table
from .folders import COMPLETE
from .job import Job


def conclude(job: Job) -> None:
    """Who trains on their own images wants to know whether it worked, and not every metric."""
    for plan in job.plans:
        if plan.is_complete or not (plan.folder / COMPLETE).exists():
            continue
        model = load(plan.folder, **plan.own.given)
        table = brief_table if recipe_of(plan.config.recipe).own_data else scores_table
        notify(f"{scored(model.full_name, model.metrics)}\n\n{table(model.metrics)}\n")

"""A run's data: opening it, and holding a run that resumes to the data that it began with."""

import copy
import shlex
from dataclasses import dataclass

import numpy as np

from .. import data as sources
from ..base.bit_depth import stated
from ..base.errors import UserError
from ..base.images import Preprocessing
from ..config.schema import TrainConfig
from ..data import Dataset
from ..model.core import Model
from ..model.loading import load
from ..model.records import DataRecord
from .planning import Plan

HELD_OUT = ("validation", "test")
NO_FIGURES = (
    "Its data is now split in another way than when the run began, and it kept no record of the pictures that it had "
    "learned from. So none counts as held out, and its figures are of training pictures."
)


def view_of(config: TrainConfig) -> Preprocessing:
    return Preprocessing(
        config.image_size,
        config.channels,
        config.crop,
        fit=config.fit,
        levels=stated(config.pixel_range),
        background=config.background,
        pages=config.pages,
    )


def open_data(config: TrainConfig, path: object) -> Dataset:
    return sources.load_as(config.recipe, path, view_of(config), config.labelled, True)


def check_unchanged(plan: Plan, data: Dataset) -> None:
    """Refuse other data than the saved run's, as far as its fingerprint can tell."""
    saved = plan.saved.data if plan.saved else None
    if saved and saved["fingerprint"] != data.fingerprint and saved.get("comparable", True):
        raise _changed(plan, saved, data)


@dataclass(frozen=True)
class RunData:
    """`learned_from` has the keys of all pictures that the run has trained on, if those are known."""

    data: Dataset
    record: DataRecord
    learned_from: np.ndarray | None
    note: str | None = None  # on what was taken out of the held-out splits

    @classmethod
    def of(cls, plan: Plan, data: Dataset) -> "RunData":
        """If the saved run's split cannot be had again, nothing that it trained on may count as held out."""
        check_unchanged(plan, data)
        keys = None if data.keys is None else np.unique(data.keys[data.learnable])
        if not plan.saved or plan.saved.data["fingerprint"] == data.fingerprint:
            record = DataRecord(
                name=data.name, description=data.description, terms=data.terms, fingerprint=data.fingerprint
            )
            return cls(data, record, keys)

        # The saved record stays, so that each later resume comes to this same decision.
        record = plan.saved.data
        model = load(plan.folder, **plan.own.given) if (plan.folder / "config.json").exists() else None
        if model:
            _check_classes(plan, model, data)
        narrowed = copy.copy(data)
        if model is None or model.learned_from is None or data.keys is None or keys is None:
            narrowed.splits = data.splits | {name: data.splits[name][:0] for name in HELD_OUT}
            return cls(narrowed, record, None, NO_FIGURES)

        seen = np.isin(data.keys, model.learned_from)
        if 2 * seen.sum() < len(data.learnable):
            raise _changed(plan, record, data)
        narrowed.splits = data.splits | {name: data.splits[name][~seen[data.splits[name]]] for name in HELD_OUT}
        taken = sum(len(data.splits[name]) - len(narrowed.splits[name]) for name in HELD_OUT)
        note = (
            f"Its data is now split in another way than when the run began. {taken:,} pictures that it had learned "
            "from were taken out of validation and test."
        )
        return cls(narrowed, record, np.union1d(model.learned_from, keys), note)


def _check_classes(plan: Plan, model: Model, data: Dataset) -> None:
    if model.classifies and model.labels != data.label_names:
        flags = ["--classify"] if plan.config.recipe == "folder" else []
        words = ["icp", "train", plan.config.recipe, *flags, "--data", "DATA", "--init-from", str(plan.folder)]
        raise UserError(
            f"{plan.folder} began with the classes {model.labels[:10]}, and the data now gives "
            f"{data.label_names[:10]}. To carry its weights on, run `{shlex.join(words)} --out NEW`."
        )


def _changed(plan: Plan, saved: DataRecord, data: Dataset) -> UserError:
    was = saved["description"]
    how = "its pixels, labels or splits differ" if was == data.description else f"from {was} to {data.description}"
    return UserError(
        f"{plan.folder} holds a run on other data: the data has changed ({how}). Give the data that it began with, or "
        "choose another --out."
    )

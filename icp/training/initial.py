"""The model that a run starts from."""

import torch

from ..analysis.evaluation import spread
from ..analysis.features import features
from ..base.inputs import to_float
from ..data import Dataset
from ..model.core import Model
from ..model.settings import Settings
from ..networks import pretrained, trunks
from ..networks.frozen import Frozen
from ..objective.architecture import Architecture
from ..objective.teaching.faces import teachable

STEADY_STEPS = 4_000


def build_model(settings: Settings, data: Dataset, device: torch.device | None = None) -> Model:
    """On the CPU. A frozen trunk's features are computed on `device`."""
    network = pretrained.network_name(settings.backbone) if settings.from_hub else settings.backbone
    labels = tuple(data.label_names) if settings.labelled else ()
    architecture = Architecture(
        task=settings.task,
        network=network,
        parts=settings.parts,
        competition=settings.competition,
        preprocessing=data.preprocessing,
        labels=labels,
        likelihood=settings.likelihood,
        focus=settings.focus,
        detail=settings.detail,
        edits=teachable(data) if _can_be_taught(settings) else (),
        trunk=trunks.describe(settings.backbone, settings.image_size) if settings.freeze else None,
    )
    model = Model(architecture)
    if isinstance(model.encoder, Frozen):
        model.encoder.fit(features(model.encoder.trunk, data, data.splits["train"], device or model.device))
    elif isinstance(model.encoder, pretrained.Pretrained):
        model.encoder.load_trunk(settings.backbone)
    else:
        sample = to_float(data.batch(spread(data.splits["train"], 2**22 // settings.image_size**2)))
        model.solving.initialise(architecture, model.encoder, model.solvers, sample)
    return model


def _can_be_taught(settings: Settings) -> bool:
    """Teaching upsets a sketch that has no solver of its own, and only a long run recovers."""
    return bool(settings.teaching and settings.detail and (settings.competition or settings.steps >= STEADY_STEPS))

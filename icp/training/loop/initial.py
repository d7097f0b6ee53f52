"""The model that a run starts from."""

from dataclasses import replace

import torch

from ...analysis.classifiers import colour
from ...analysis.features import features
from ...analysis.passes import spread
from ...base.inputs import to_float
from ...compat.drawn_edits import term as drawn_edits
from ...config.settings import Settings
from ...data import Dataset
from ...model.core import Model
from ...model.tasks import new_model
from ...networks import pretrained, trunks
from ...networks.frozen import Frozen
from ...networks.own import Own
from ...objective.architecture import Architecture
from ...variants.registry import VARIANTS
from .batches import is_balanced, visible_labels


def build_model(
    settings: Settings,
    data: Dataset,
    device: torch.device | None = None,
    own: Own | None = None,
    origin: Model | None = None,
) -> Model:
    """On the CPU. A frozen trunk's features are computed on `device`. `origin` will lend it weights."""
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
        trunk=_trunk(settings, data, device or torch.device("cpu"), origin) if settings.freeze else None,
        balanced=is_balanced(data, settings),
        encoder=settings.encoder,
        decoder=settings.decoder,
        variant=settings.variant,
        network_width=settings.network_width,
        network_depth=settings.network_depth,
        **(VARIANTS[settings.variant].inherited(origin.architecture) if origin else {}),
    )
    architecture = replace(
        architecture, edits=drawn_edits.attributes(settings, architecture, settings.first_steps, data)
    )
    model = new_model(architecture, own)
    if isinstance(model.encoder, Frozen):
        model.encoder.fit(features(model.encoder.trunk, data, data.learnable, device or model.device))
    elif isinstance(model.encoder, pretrained.Pretrained) and not settings.encoder:
        model.encoder.load_trunk(settings.backbone)
    else:
        sample = to_float(data.batch(spread(data.splits["train"], 2**22 // settings.image_size**2)))
        # A network that is not the task's own keeps its weights, and a spare one is started in its place.
        plain = architecture.plain
        spare = model if plain is architecture else new_model(plain)
        encoder, solvers = (
            (spare if settings.encoder else model).encoder,
            (spare if settings.decoder else model).solvers,
        )
        spare.variant.initialise(plain, model.solving, encoder, solvers, sample)
    return model


def _trunk(settings: Settings, data: Dataset, device: torch.device, origin: Model | None) -> trunks.Trunk:
    trunk = trunks.describe(settings.backbone, settings.image_size)
    if origin and origin.trunk:  # whose heads must fit
        return trunk.with_colour(origin.trunk.colour)
    return colour.suited(trunk, data, visible_labels(data, settings), device) if settings.colour else trunk

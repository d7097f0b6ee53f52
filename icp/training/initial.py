"""The model that a run starts from."""

from dataclasses import replace

import torch

from ..analysis.classifiers import colour
from ..analysis.features import features
from ..analysis.passes import spread
from ..base.images import Preprocessing
from ..base.inputs import to_float
from ..config.schema import TrainConfig
from ..data import Dataset
from ..model.core import Model
from ..model.tasks import new_model
from ..networks import pretrained, trunks
from ..networks.autoencoders import AUTOENCODERS
from ..networks.backbones import BACKBONES
from ..networks.frozen import Frozen
from ..networks.own import Own
from ..objective.architecture import Architecture
from .batches import is_balanced, visible_labels

SAMPLE_PIXELS = 2**22  # of the images from which networks take their starting statistics


def architecture_of(config: TrainConfig, view: Preprocessing, labels: tuple[str, ...]) -> Architecture:
    """All of it that does not depend on the pictures themselves."""
    return Architecture(
        task=config.task,
        network=network_of(config),
        parts=config.parts,
        competition=config.competition,
        preprocessing=view,
        labels=labels if config.labelled else (),
        likelihood=config.likelihood,
        focus=config.focus,
        detail=config.detail,
        trunk=trunk_of(config) if config.freeze else None,
        encoder=config.encoder,
        decoder=config.decoder,
        variant=config.variant,
        network_width=config.network_width,
        network_depth=config.network_depth,
    )


def network_of(config: TrainConfig) -> str:
    """The name that stands for its exact layers."""
    if config.from_hub:
        return pretrained.network_name(config.backbone)
    original = f"{config.backbone}-original"
    if config.original and original in (*AUTOENCODERS, *BACKBONES):
        return original
    return config.backbone


def trunk_of(config: TrainConfig) -> trunks.Trunk:
    return trunks.describe(config.backbone, max(config.image_size, config.trunk_size or 0))


def build_model(
    config: TrainConfig,
    data: Dataset,
    device: torch.device | None = None,
    own: Own | None = None,
    origin: Model | None = None,
) -> Model:
    """On the CPU. A frozen trunk's features are computed on `device`. It is laid out to take `origin`'s weights."""
    device = device or torch.device("cpu")
    architecture = architecture_of(config, data.preprocessing, tuple(data.label_names))
    architecture = replace(architecture, balanced=is_balanced(data, config))
    if origin and config.detail:
        architecture = replace(architecture, face_map=origin.architecture.maps_faces)
    if architecture.trunk and origin and origin.trunk:
        architecture = replace(architecture, trunk=architecture.trunk.with_colour(origin.trunk.colour))
    elif architecture.trunk and config.colour:
        trunk = colour.suited(architecture.trunk, data, visible_labels(data, config), device)
        architecture = replace(architecture, trunk=trunk)

    model = new_model(architecture, own)
    if isinstance(model.encoder, Frozen):
        model.encoder.fit(features(model.encoder.trunk, data, data.learnable, device))
    elif isinstance(model.encoder, pretrained.Pretrained) and not config.encoder:
        model.encoder.load_trunk(config.backbone)
    else:
        _initialise(model, data)
    return model


def _initialise(model: Model, data: Dataset) -> None:
    """A network that is not the task's own keeps its weights, and a spare one is started in its place."""
    architecture = model.architecture
    encoder, solvers = model.encoder, model.solvers
    if architecture.encoder or architecture.decoder:
        spare = new_model(architecture.plain)
        if architecture.encoder:
            encoder = spare.encoder
        if architecture.decoder:
            solvers = spare.solvers
    rows = spread(data.splits["train"], SAMPLE_PIXELS // data.preprocessing.size**2)
    model.solving.initialise(architecture.plain, encoder, solvers, to_float(data.batch(rows)))

"""The class of each task's models."""

from ..networks.own import Own
from ..objective.architecture import Architecture
from .autoencoder import Autoencoder
from .classifier import Classifier
from .core import Model
from .embedder import Embedder

MODELS: dict[str, type[Model]] = {"reconstruct": Autoencoder, "classify": Classifier, "embed": Embedder}


def new_model(architecture: Architecture, own: Own | None = None) -> Model:
    """An untrained model of the architecture's task."""
    return MODELS[architecture.task](architecture, own)

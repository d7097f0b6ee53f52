"""A model that learned its codes without labels, and has neither a decoder nor classes."""

from .core import Model


class Embedder(Model):
    """The model of the `embed` task. Its result is what `encode` gives."""

"""Opening a model by its folder, its Hub id or its bundled name."""

import os

from ..base.errors import UserError, caution
from ..networks.own import Network, Own
from . import hub
from .core import Model
from .files import read_model


def load(name: str | os.PathLike[str], *, encoder: Network | None = None, decoder: Network | None = None) -> Model:
    """Open the model in a folder or zip, on the Hub as USER/NAME, or installed with the package as `bundled:NAME`.

    Weights load strictly, and nothing is unpickled. A model that was trained with your own `encoder` or `decoder`
    needs the same ones here.
    """
    if not isinstance(name, str | os.PathLike):
        raise UserError(f"Give a model's folder, its Hub id or a name such as 'bundled:celeba', not {name!r}.")
    model = read_model(hub.locate(name), Own(encoder, decoder))
    if model.trunk and not model.trunk.ready:
        caution(f"This model needs {model.trunk.needs}, which is downloaded when it first reads a picture.")
    return model

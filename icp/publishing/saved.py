"""The model as users hold it: one that also draws its plots, and saves itself with them and its card."""

import os
from collections.abc import Mapping
from pathlib import Path

from PIL import Image

from ..base.errors import UserError, caution
from ..base.files import write_bytes, write_json
from ..base.images import ImageSource
from ..model import core, hub
from ..model.files import read_model, write_model
from ..networks.own import Network, Own
from ..photos.editing import Face, edit_photo
from ..photos.photo import Photo
from .card import card
from .plots import model_plots, png


class Model(core.Model):
    __doc__ = core.Model.__doc__

    def edit_photo(
        self, photo: ImageSource | Photo, change: Mapping[str, float], *, face: Face = None, variation: int = 0
    ) -> Image.Image:
        """The photo at its own size, with `change`, such as {"smiling": 1, "eyeglasses": -1}, made as by `edit`.

        `photo` is a path, a file's bytes, a PIL image or an `icp.Photo`. A face model edits the largest face, and warns
        if there are others. `face` chooses one, counted from the largest as 0, or "all". Other models edit the whole
        picture. The result's `save` keeps the photo's colour profile, and leaves out its GPS position.
        """
        return edit_photo(self, photo, change, face, variation)

    def plots(self) -> dict[str, Image.Image]:
        """Those that apply of `traversal`, `information`, `plane`, `spectrum`, `weights` and `confusion`."""
        return model_plots(self)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the model, its figures and its card to a folder that is new or empty."""
        folder = Path(folder)
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise UserError(f"{folder} already exists and is not empty. Choose another folder.")
        write_model(self, folder)
        write_results(self, folder)


def load(name: str | os.PathLike[str], *, encoder: Network | None = None, decoder: Network | None = None) -> Model:
    """Open the model in a folder or zip, on the Hub as USER/NAME, or installed with the package as `bundled:NAME`.

    Weights load strictly, and nothing is unpickled. A model that was trained with your own `encoder` or `decoder`
    needs the same ones here.
    """
    if not isinstance(name, str | os.PathLike):
        raise UserError(f"Give a model's folder, its Hub id or a name such as 'bundled:celeba', not {name!r}.")
    model = read_model(hub.locate(name), Model, Own(encoder, decoder))
    if model.trunk and not model.trunk.ready:
        caution(f"This model needs {model.trunk.needs}, which is downloaded when it first reads a picture.")
    return model


def write_results(model: core.Model, folder: Path) -> None:
    """metrics.json goes last, because it marks a run as complete."""
    plots = model_plots(model)
    for name, picture in plots.items():
        write_bytes(folder / f"{name}.png", png(picture))
    write_bytes(folder / "README.md", card(model, list(plots)).encode())
    if model.metrics:
        write_json(folder / "metrics.json", model.metrics)

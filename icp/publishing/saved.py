"""Saving a model with its plots, its card and its figures."""

from pathlib import Path

from ..base.errors import UserError
from ..base.files import write_bytes, write_json
from ..model.core import Model
from ..model.files import write_model
from .card import card
from .plots import model_plots, png


def save(model: Model, folder: Path) -> None:
    check_empty(folder)
    write_model(model, folder)
    write_results(model, folder)


def check_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} already exists and is not empty. Choose another folder.")


def write_results(model: Model, folder: Path, sampled: bool = False) -> None:
    """metrics.json goes last, because it marks a run as complete. `sampled` is as for `card`."""
    plots = model_plots(model)
    for name, picture in plots.items():
        write_bytes(folder / f"{name}.png", png(picture))
    write_bytes(folder / "README.md", card(model, list(plots), sampled).encode())
    if model.metrics:
        write_json(folder / "metrics.json", model.metrics)

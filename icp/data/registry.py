"""The one call that loads any data set by its name in `base.datasets`."""

import os
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import EllipsisType

from ..base.bit_depth import stated
from ..base.datasets import DATASETS
from ..base.errors import UserError
from ..base.images import Background, Fit, Preprocessing
from ..base.pages import Pages
from . import downloads
from .dataset import Dataset
from .overviews import overview
from .progress import notify
from .source import Source
from .sources import folder, in_memory
from .survey import Expected, Unprepared


def load(
    name: str,
    path: str | os.PathLike | None = None,
    *,
    size: int | None = None,
    channels: int | None = None,
    crop: float | EllipsisType | None = ...,
    classes: bool = False,
    strict: bool = True,
    fit: Fit | None = None,
    pixel_range: tuple[float, float] | None = None,
    background: Background | None = None,
    pages: Pages | None = None,
) -> Dataset:
    """Load celeba, dsprites, faces3d, shapes3d, mpi3d, cifar10, cifar100 or folder. It is cached on first use.

    `path` may be a Hub data set's id. Without it the data is downloaded or drawn.
    `size`, `channels` and `crop` default to the source's own;
    `crop=None` resizes the whole frame. `classes` makes a folder's subfolders its labels, and `strict=False` then
    accepts classes too few or too small to train on, for scoring a model that exists. `fit` is crop, pad or stretch,
    and `pixel_range` is black and white in a folder's pictures of more than 8 bits a value. `background` lies
    behind transparency, and `pages` is first, mean or max for stacks. A folder's pictures choose their own `fit` and
    `background`.
    """
    source = _source(name)
    preprocessing = replace(
        source.preprocessing,
        size=source.preprocessing.size if size is None else size,
        channels=source.preprocessing.channels if channels is None else channels,
        crop=source.preprocessing.crop if isinstance(crop, EllipsisType) else crop,
        fit=fit or "crop",
        levels=stated(pixel_range),
        background=background or "white",
        pages=pages or "first",
    )
    if name == "folder" and path is not None and not isinstance(path, Dataset):
        has_crop = not isinstance(crop, EllipsisType)
        chosen, line = overview(path).choose(
            preprocessing.size,
            size=preprocessing.size,
            channels=preprocessing.channels,
            fit=preprocessing.fit if has_crop else fit,
            background=background,
            pages=pages if strict else preprocessing.pages,
        )
        chosen = replace(chosen, crop=preprocessing.crop if has_crop else chosen.crop, levels=preprocessing.levels)
        if chosen != preprocessing:
            notify(line)
        preprocessing = chosen
    return load_as(name, path, preprocessing, classes, strict)


def load_as(name: str, path: object, view: Preprocessing, classes: bool, strict: bool) -> Dataset:
    """`load`, for a model or a run, which has a view of its own."""
    source = _source(name)
    preprocessing = replace(view, faces=source.preprocessing.faces)
    if not isinstance(path, str | os.PathLike | None):
        if name == "folder":
            return folder.checked(in_memory.load(path, preprocessing, classes), strict)
        raise UserError(f"The data must be given as a path, not as {type(path).__name__}.")
    location = None if path is None else downloads.locate(path, preprocessing, classes)
    if isinstance(location, Expected):
        return Unprepared(name, preprocessing, location)
    if name == "folder":
        return folder.load(location, preprocessing, classes, strict)
    return source.load(location, preprocessing)


def recognise(name: str, path: str | os.PathLike) -> bool:
    """Whether `path` is laid out as that source's data, as opposed to a plain folder of images. Decodes nothing."""
    location = Path(path).expanduser().absolute()
    return location.exists() and _source(name).recognise(location)


def _source(name: str) -> Source:
    if name not in DATASETS:
        raise UserError(f"There is no data set called {name!r}. Choose from {', '.join(DATASETS)}.")
    module, _, source = DATASETS[name].source.partition(":")
    return getattr(import_module(f".sources.{module}", __package__), source)

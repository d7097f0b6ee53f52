"""The table of sources, and the one call that loads any of them."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from types import EllipsisType

from ..base.deep import stated
from ..base.errors import UserError
from ..base.images import Fit, Preprocessing
from . import celeba, cifar, dsprites, faces3d, folder, given, grids
from .dataset import Dataset
from .splits import READING


@dataclass(frozen=True)
class Source:
    load: Callable[[Path | None, Preprocessing], Dataset]
    recognise: Callable[[Path], bool]
    preprocessing: Preprocessing


SOURCES = {
    "celeba": Source(celeba.load, celeba.recognise, Preprocessing(64, crop=148 / 178, faces=True)),
    "dsprites": Source(dsprites.load, dsprites.recognise, Preprocessing(64, channels=1)),
    "faces3d": Source(faces3d.load, faces3d.recognise, Preprocessing(64, channels=1)),
    "shapes3d": Source(grids.load_shapes, grids.recognise_shapes, Preprocessing(64)),
    "mpi3d": Source(grids.load_mpi, grids.recognise_mpi, Preprocessing(64)),
    "cifar10": Source(partial(cifar.load, cifar.TEN), partial(cifar.recognise, cifar.TEN), Preprocessing(32)),
    "cifar100": Source(partial(cifar.load, cifar.HUNDRED), partial(cifar.recognise, cifar.HUNDRED), Preprocessing(32)),
    "folder": Source(folder.load, Path.is_dir, Preprocessing(64)),
}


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
) -> Dataset:
    """Load celeba, dsprites, faces3d, shapes3d, mpi3d, cifar10, cifar100 or folder. It is cached on first use.

    Without `path` the data is downloaded or drawn. `size`, `channels` and `crop` default to the source's own;
    `crop=None` resizes the whole frame. `classes` makes a folder's subfolders its labels, and `strict=False` then
    accepts classes too few or too small to train on, for scoring a model that exists. `fit` is crop, pad or stretch,
    and `pixel_range` is black and white in a folder's pictures of more than 8 bits a value.
    """
    source = _source(name)
    preprocessing = replace(
        source.preprocessing,
        size=source.preprocessing.size if size is None else size,
        channels=source.preprocessing.channels if channels is None else channels,
        crop=source.preprocessing.crop if isinstance(crop, EllipsisType) else crop,
        fit=fit or "crop",
        levels=stated(pixel_range),
    )
    return load_as(name, path, preprocessing, classes, strict)


def load_as(
    name: str,
    path: object,
    view: Preprocessing,
    classes: bool,
    strict: bool,
    reading: int = READING,
) -> Dataset:
    """`load`, for a model or a run, which has a view of its own and may have begun under an earlier `reading`."""
    source = _source(name)
    preprocessing = replace(view, faces=source.preprocessing.faces)
    if not isinstance(path, str | os.PathLike | None):
        if name == "folder":
            return folder.checked(given.load(path, preprocessing, classes), strict)
        raise UserError(f"The data must be given as a path, not as {type(path).__name__}.")
    location = None if path is None else Path(path).expanduser().absolute()
    if location is not None and not location.exists():
        raise UserError(f"{path} does not exist. Check the path given as --data.")
    if name == "folder":
        return folder.load(location, preprocessing, classes, strict, reading)
    if name == "celeba":
        return celeba.load(location, preprocessing, reading)
    return source.load(location, preprocessing)


def recognise(name: str, path: str | os.PathLike) -> bool:
    """Whether `path` is laid out as that source's data, as opposed to a plain folder of images. Decodes nothing."""
    location = Path(path).expanduser().absolute()
    return location.exists() and _source(name).recognise(location)


def _source(name: str) -> Source:
    if name not in SOURCES:
        raise UserError(f"There is no data set called {name!r}. Choose from {', '.join(SOURCES)}.")
    return SOURCES[name]

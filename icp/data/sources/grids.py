"""Shapes3D and MPI3D, from a user's copy of the official file. Both are read a piece at a time."""

import math
import re
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

import numpy as np

from ...base.errors import UserError
from ...base.images import Preprocessing
from ..cache import Write, cached, will_write
from ..dataset import Contents, Dataset
from ..formats import archives
from ..progress import bar
from ..source import Source
from ..splits import factor_grid, held_out

PIECE = 2_048  # images
SHAPES_FACTORS = ["floor hue", "wall hue", "object hue", "scale", "shape", "orientation"]
SHAPES_TERMS = "3D Shapes is by Burgess and Kim (2018), under the Apache-2.0 licence."
MPI_FACTORS = ["colour", "shape", "size", "camera height", "background", "horizontal axis", "vertical axis"]
# The files hold only images, in the order of the grid. The complex set and the first toy set have the smaller one.
MPI_GRIDS = [(6, 6, 2, 3, 3, 40, 40), (4, 4, 2, 3, 3, 40, 40)]
MPI_NAME, COMPLEX = "mpi3d|real3d", re.compile("complex|complicated", re.IGNORECASE)
MPI_TERMS = "MPI3D is by Gondal et al. (NeurIPS 2019), under the Creative Commons Attribution 4.0 licence."


def recognise_shapes(path: Path) -> bool:
    return _find(path, (".h5", ".hdf5"), "shapes") is not None


def recognise_mpi(path: Path) -> bool:
    file = _find(path, (".npz", ".npy"), MPI_NAME)
    return file is not None and bool(re.search(MPI_NAME, file.name.lower()))


def load_shapes(path: Path | None, preprocessing: Preprocessing) -> Dataset:
    file = _required(path, (".h5", ".hdf5"), "shapes", "3dshapes.h5, from github.com/google-deepmind/3d-shapes")

    def build(write: Write) -> Contents:
        import h5py

        try:
            with h5py.File(file) as stored:
                images, labels = stored["images"], stored["labels"][:]
                _check(file, images.shape, images.dtype)
                if labels.shape != (len(images), len(SHAPES_FACTORS)) or not np.isfinite(labels).all():
                    raise UserError(f"The labels in {file} must be six numbers for each image, not {labels.shape}.")
                # A compressed chunk spans many images and few of their pixels, so whole chunks are read at once.
                step = (images.chunks or (1,))[0]
                step *= math.ceil(PIECE / step)
                _copy((images[start : start + step] for start in range(0, len(images), step)), images.shape, write)
        except (OSError, KeyError) as error:
            if getattr(error, "errno", None):  # of the disk, and not of the file's contents
                raise
            raise UserError(f"{file} is damaged, or is not the official 3dshapes.h5: {error}.") from error
        factors = np.stack([np.unique(column, return_inverse=True)[1] for column in labels.T], 1)
        return _contents("3D Shapes", SHAPES_TERMS, factors, SHAPES_FACTORS)

    return cached("shapes3d", preprocessing, build, path=file, watched=[file])


def load_mpi(path: Path | None, preprocessing: Preprocessing) -> Dataset:
    official = (
        "mpi3d_toy.npz, mpi3d_realistic.npz, mpi3d_real.npz or real3d_complicated_shapes_ordered.npz, from "
        "github.com/rr-learning/disentanglement_dataset"
    )
    file = _required(path, (".npz", ".npy"), MPI_NAME, official)

    def read(stream: IO[bytes], write: Write) -> Contents:
        newer = np.lib.format.read_magic(stream) > (1, 0)
        read_header = np.lib.format.read_array_header_2_0 if newer else np.lib.format.read_array_header_1_0
        shape, fortran, dtype = read_header(stream)
        _check(file, (math.prod(shape[:-3]), *shape[-3:]), dtype)
        grid = shape[:-3] if len(shape) == 10 else next((g for g in MPI_GRIDS if math.prod(g) == shape[0]), None)
        if fortran or grid is None:
            raise UserError(
                f"{file} has images of shape {shape}, so their factors are not known. MPI3D has 1,036,800 or 460,800 "
                "in the order of its grid. Save a part of it with seven leading axes, one for each factor."
            )
        _copy(_pieces(stream, math.prod(grid), shape[-3:]), (math.prod(grid), *shape[-3:]), write)
        return _contents(f"MPI3D{_kind(file, grid)}", MPI_TERMS, factor_grid(grid)[0], MPI_FACTORS)

    def build(write: Write) -> Contents:
        try:
            if file.suffix.lower() == ".npy":
                with file.open("rb") as stream:
                    return read(stream, write)
            with archives.reporting_damage(file), zipfile.ZipFile(file) as zipped, zipped.open("images.npy") as member:
                return read(member, write)
        except UserError:
            raise
        except (KeyError, ValueError) as error:
            raise UserError(f"{file} is damaged, or is not an official MPI3D file: {error}.") from error

    variant = "complex" if COMPLEX.search(file.name) else None  # the name alone tells it from the other real set
    return cached("mpi3d", preprocessing, build, path=file, watched=[file], variant=variant)


def _kind(file: Path, grid: tuple[int, ...]) -> str:
    """The fourth set has real objects of complex shapes, and is the only real one with the smaller grid."""
    kind = next((kind for kind in ("toy", "realistic", "real") if kind in file.name.lower()), "")
    if COMPLEX.search(file.name) or (kind == "real" and math.prod(grid) == 460_800):
        kind = "complex"
    return kind and f" ({kind})"


def _find(path: Path, suffixes: tuple[str, ...], word: str) -> Path | None:
    files = [path] if path.is_file() else sorted(file for file in path.iterdir() if re.search(word, file.name.lower()))
    files = [file for file in files if file.suffix.lower() in suffixes and not file.name.startswith(".")]
    if len(files) > 1:
        raise UserError(f"{path} holds {' and '.join(file.name for file in files)}. Name one of them with --data.")
    return next(iter(files), None)


def _required(path: Path | None, suffixes: tuple[str, ...], word: str, official: str) -> Path:
    if not (file := path and _find(path, suffixes, word)):
        raise UserError(f"This data is not downloaded for you. Give --data your copy of {official}.")
    return file


def _check(file: Path, shape: tuple[int, ...], dtype: np.dtype) -> None:
    if len(shape) != 4 or shape[0] < 2 or shape[3] != 3 or dtype != np.uint8:
        raise UserError(f"The images in {file} must be uint8 of shape N×64×64×3, not {dtype} of shape {shape}.")


def _pieces(stream: IO[bytes], count: int, shape: tuple[int, ...]) -> Iterator[np.ndarray]:
    for start in range(0, count, PIECE):
        rows = min(PIECE, count - start)
        yield np.frombuffer(stream.read(rows * math.prod(shape)), np.uint8).reshape(rows, *shape)


def _copy(pieces: Iterable[np.ndarray], shape: tuple[int, ...], write: Write) -> None:
    if not will_write(write, shape[0], math.prod(shape[1:])):
        return
    with bar("Preparing the images", shape[0]) as progress:
        for piece in pieces:
            write(piece)
            progress.update(len(piece))


def _contents(subject: str, terms: str, factors: np.ndarray, names: list[str]) -> Contents:
    """A part of the set may have one value of some factors, and those are left out."""
    contents, varied = Contents(subject, terms, held_out(len(factors)), native=True), np.flatnonzero(factors.max(0))
    if len(varied):
        contents.factors, contents.factor_names = factors[:, varied], [names[column] for column in varied]
        contents.scored_factors = list(range(len(varied)))
    return contents


SHAPES_3D = Source(load_shapes, recognise_shapes, Preprocessing(64))
MPI_3D = Source(load_mpi, recognise_mpi, Preprocessing(64))

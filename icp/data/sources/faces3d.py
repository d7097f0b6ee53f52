"""3D Faces: an open set rendered from ICT-FaceKit, or a licence holder's renders of the Basel Face Model."""

import math
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import torch

from ...base.errors import UserError
from ...base.images import Preprocessing
from ..cache import Write, cached, will_write
from ..dataset import Contents, Dataset
from ..formats import archives
from ..progress import bar, in_threads
from ..source import Source
from ..splits import factor_grid
from ..survey import Expected
from . import facekit, portraits

FACTORS = {"identity": 50, "azimuth": 21, "elevation": 11, "light": 11}
DOWNLOAD = 44 * 10**6  # bytes
BASEL_FILE = "basel_face_renders.pth"
OPEN_TERMS = (
    "Rendered from ICT-FaceKit, by the USC Institute for Creative Technologies, under the MIT licence. "
    "Figures on this open set are not those of the Basel set that the paper uses."
)
BASEL_TERMS = "Renders of the Basel Face Model, used under its holder's own licence. They may not be redistributed."


def recognise(path: Path) -> bool:
    if archives.is_archive(path):
        return facekit.NEUTRAL in archives.names(path)
    return bool(_find_basel(path) or facekit.find(path))


def load(path: Path | None, preprocessing: Preprocessing) -> Dataset:
    def expected() -> Expected:
        return Expected(_contents("3D Faces", OPEN_TERMS), 64 * 64, 0 if path else DOWNLOAD)

    prepared = partial(cached, "faces3d", preprocessing, expected=expected)
    if path is None:
        return prepared(partial(_render, None), path=None, watched=[])
    if basel := _find_basel(path):
        return prepared(partial(_copy_basel, basel), path=basel, watched=[basel])
    if meshes := facekit.find(path):
        watched = [meshes / name for name in facekit.SHA256] if meshes.is_dir() else [meshes]
        return prepared(partial(_render, meshes), path=meshes, watched=watched)
    raise UserError(
        f"Found no 3D Faces at {path}. Give an ICT-FaceKit folder or archive, or {BASEL_FILE}, "
        "or leave out --data to download the meshes."
    )


def _contents(subject: str, terms: str) -> Contents:
    factors, split = factor_grid(tuple(FACTORS.values()))
    return Contents(
        subject, terms, split, factors=factors, factor_names=list(FACTORS), scored_factors=[1, 2, 3], native=True
    )


def _render(meshes: Path | None, write: Write) -> Contents:
    will_write(write, math.prod(FACTORS.values()), 64 * 64)
    kit = facekit.read(meshes)
    elevations, lights = np.linspace(-20, 20, FACTORS["elevation"]), np.linspace(-60, 60, FACTORS["light"])
    jobs = product(portraits.identities(kit, FACTORS["identity"]), np.linspace(-50, 50, FACTORS["azimuth"]))
    with bar("Rendering 3D Faces", math.prod(FACTORS.values())) as progress:
        for images in in_threads(lambda job: portraits.render(job[0], job[1], elevations, lights), jobs):
            write(images.reshape(-1, 64, 64, 1))
            progress.update(len(elevations) * len(lights))
    return _contents(f"open 3D Faces (ICT-FaceKit, {len(kit.offsets)} identity meshes)", OPEN_TERMS)


def _find_basel(path: Path) -> Path | None:
    return next((file for file in (path, path / BASEL_FILE) if file.is_file() and file.suffix in (".pth", ".pt")), None)


def _copy_basel(file: Path, write: Write) -> Contents:
    will_write(write, count := math.prod(FACTORS.values()), 64 * 64)
    expected = f"Give {BASEL_FILE}: one tensor of {count:,} images of 64×64, from 0 to 255."
    try:
        renders = torch.load(file, map_location="cpu", weights_only=True)
    except Exception as error:  # torch's own message would advise loading it unsafely
        raise UserError(f"{file} is damaged, or holds more than plain tensors. {expected}") from error
    if not isinstance(renders, torch.Tensor) or renders.numel() != count * 64 * 64:
        raise UserError(f"{file} holds something else than the Basel renders. {expected}")
    if not (renders.min() >= 0 and 1 < renders.max() <= 255):
        raise UserError(f"The values in {file} run from {renders.min():g} to {renders.max():g}. {expected}")
    for images in renders.detach().reshape(count, 64, 64, 1).split(1024):
        write(images.float().round().to(torch.uint8).numpy())
    return _contents("3D Faces (Basel Face Model)", BASEL_TERMS)


FACES_3D = Source(load, recognise, Preprocessing(64, channels=1))

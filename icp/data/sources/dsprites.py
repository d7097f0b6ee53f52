"""dSprites at one bit a pixel: drawn from its geometry, or read from the official file."""

import math
import zipfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np

from ...base.errors import UserError
from ...base.images import Preprocessing
from ..cache import Write, cached, will_write
from ..dataset import Contents, Dataset
from ..formats import archives
from ..formats.archives import reporting_damage
from ..progress import bar, in_threads
from ..source import Source
from ..splits import factor_grid

FACTORS = {"shape": 3, "scale": 6, "orientation": 40, "x position": 32, "y position": 32}
TERMS = "dSprites is by Matthey, Higgins, Hassabis and Lerchner (2017), under the Apache-2.0 licence."
DRAWN = " These sprites are redrawn from its geometry, and differ from the originals in under 0.5% of lit pixels."


def recognise(path: Path) -> bool:
    file = _find(path)
    return file is not None and ("dsprites" in file.name.lower() or "latents_classes.npy" in archives.names(file))


def load(path: Path | None, preprocessing: Preprocessing) -> Dataset:
    file = _find(path) if path else None
    if path and not file:
        raise UserError(f"Found no dSprites .npz file at {path}. Give that file, or leave out --data to draw the set.")

    def build(write: Write) -> Contents:
        sizes = tuple(FACTORS.values())
        poses = product(*map(range, sizes[:3]))
        if will_write(write, count := math.prod(sizes), 64 * 64 // 8):
            with bar("Preparing dSprites", count) as progress:
                for sprites in _read(file, count) if file else in_threads(lambda pose: draw(*pose), poses):
                    write(sprites[..., None])
                    progress.update(len(sprites))
        factors, split = factor_grid(sizes)
        return Contents(
            "dSprites" if file else "dSprites (redrawn)",
            TERMS if file else TERMS + DRAWN,
            split,
            factors=factors,
            factor_names=list(FACTORS),
            scored_factors=[1, 2, 3, 4],
            packed=True,
            native=True,
        )

    return cached("dsprites", preprocessing, build, path=file, watched=[file] if file else [])


def draw(shape: int, scale: int, orientation: int) -> np.ndarray:
    """One sprite at all 32×32 positions, y varying fastest: 1024×64×8 uint8, eight pixels a byte."""
    # Position × pixel: the pixel centre's offset from the sprite's. No sprite reaches 14 pixels, so clipping there
    # leaves few distinct offsets, and each pair of them is tested once.
    offsets = (np.arange(64) + 0.5 - (16 + 32 * np.arange(32)[:, None] / 31)).clip(-14, 14)
    distinct, lookup = np.unique(offsets.astype(np.float32), return_inverse=True)
    angle, size = 2 * math.pi * (orientation % 39) / 39, 0.5 + 0.1 * scale
    cos, sin = math.cos(angle) / size, math.sin(angle) / size
    dx, dy = distinct[None, :], distinct[:, None]
    inside = (_square, _ellipse, _heart)[shape](dx * cos + dy * sin, dy * cos - dx * sin)
    rows = np.packbits(inside.take(lookup, axis=1), axis=2)  # dy × x position × 8
    return rows[lookup].transpose(2, 0, 1, 3).reshape(1024, 64, 8)


def _square(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    return (abs(u) < 9.6) & (abs(v) < 9.6)


def _ellipse(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    return (u / 12.8) ** 2 + (v / 7.2) ** 2 < 1


def _heart(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """Inside u = 9.6 sin³t, v = −0.6626 (13 cos t − 5 cos 2t − 2 cos 3t − cos 4t) − 1.44."""
    # Each u meets the outline at t and π − t. The terms even in cos t give the midpoint, the odd ones the reach.
    # A float32 cube root differs enough between CPUs to move pixels, and so to change the set's fingerprint.
    cos_squared = (1 - np.cbrt(u / 9.6, dtype=np.float64) ** 2).clip(min=0)
    middle = 4 - 2 * cos_squared - 8 * cos_squared**2
    reach = np.sqrt(cos_squared) * (19 - 8 * cos_squared)
    return abs((v + 1.44) / 0.6626 + middle) < reach


def _find(path: Path) -> Path | None:
    if path.is_file():
        return path if path.suffix.lower() == ".npz" else None
    return min(path.glob("dsprites*.npz"), default=None)


def _read(file: Path, count: int) -> Iterator[np.ndarray]:
    """Stream `imgs`, which is 3 GB unpacked. The file's `metadata` is a pickle, and is never opened."""
    try:
        with reporting_damage(file), zipfile.ZipFile(file) as archive, archive.open("imgs.npy") as stream:
            np.lib.format.read_magic(stream)
            shape, fortran, dtype = np.lib.format.read_array_header_1_0(stream)
            if shape != (count, 64, 64) or fortran or dtype.itemsize != 1:
                raise ValueError(f"its images are {dtype} of shape {shape}, not uint8 of shape {(count, 64, 64)}")
            for _ in range(count // 1024):
                yield np.packbits(np.frombuffer(stream.read(1024 * 64 * 64), np.uint8).reshape(1024, 64, 64), axis=2)
    except UserError:
        raise
    except (KeyError, ValueError) as error:
        raise UserError(
            f"{file} is not the official dSprites file: {error}. Leave out --data to draw the set."
        ) from error


DSPRITES = Source(load, recognise, Preprocessing(64, channels=1))

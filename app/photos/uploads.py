"""From a visitor's file to what a model sees, with nothing left behind."""

import os
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageOps
from torch import Tensor

import icp

from . import faces
from .frames import Frame
from .pictures import scaled, thumbnail

MAX_BYTES = 100 * 10**6
LIMITS = f"Up to {MAX_BYTES // 10**6} MB and 120 megapixels."
KEPT_SECONDS = 20
PREVIEW = 480
_READING = threading.Semaphore(2)  # a photo at the limit takes half a gigabyte once decoded


@dataclass(frozen=True)
class Sight:
    """`image` is the model's 1×C×H×W input, and `frame` its place in the photo, which is `size` pixels large.

    `faces` has a thumbnail of each face, largest first, or is None if none were sought. `face` is the one taken.
    """

    image: Tensor
    frame: Frame
    size: tuple[int, int]
    preview: Image.Image
    faces: list[str] | None
    face: int

    @property
    def found(self) -> bool | None:
        return None if self.faces is None else bool(self.faces)


@contextmanager
def reading(model: icp.Model, source: bytes | Image.Image) -> Iterator[Image.Image]:
    """The whole photo, which few visitors may hold at once. One that is read already has been counted."""
    if isinstance(source, Image.Image):
        yield source
    else:
        with _READING:
            yield model.preprocessing.read(source)


def see(model: icp.Model, source: bytes | Image.Image, find_face: bool, face: int = 0) -> Sight:
    with reading(model, source) as photo:
        searching = find_face and model.preprocessing.faces
        found = faces.find(photo) if searching else []
        face = face if 0 <= face < len(found) else 0
        outer = found[face] if found else Frame.of_box(0, 0, *photo.size)
        framed = faces.cut(photo, outer)
        thumbnails = [thumbnail(each.cut(photo, 128)) for each in found] if searching else None
        preview = scaled(photo, PREVIEW / max(photo.size))
        return Sight(model.prepare(framed), _taken(model, outer, framed.size), photo.size, preview, thumbnails, face)


def _taken(model: icp.Model, outer: Frame, size: tuple[int, int]) -> Frame:
    """What the model takes of `outer`, which was cut to `size` pixels."""
    inner = Frame.of_box(*model.preprocessing.box(*size))
    if model.preprocessing.fit == "pad":
        inner = Frame(inner.centre, max(size) / 2)
    unit = outer.across / (size[0] / 2)
    return Frame(outer.centre + unit * (inner.centre - complex(*size) / 2), unit * inner.across, inner.tall)


def shrink(source: bytes, side: int) -> Image.Image:
    """The centre square, as training would prepare it."""
    with _READING:
        return ImageOps.fit(icp.read_image(source), (side, side), Image.Resampling.BILINEAR)


@contextmanager
def scratch_folder() -> Iterator[None]:
    """Give Gradio a folder of its own for the HTTP API's uploads, swept as the app runs and removed when it ends.

    Gradio files an upload under its hash, so deleting one on use would take it from another visitor who sent the same
    picture. Its own `delete_cache` leaves a folder behind for each.
    """
    with tempfile.TemporaryDirectory(prefix="icp-app-") as folder:
        os.environ["GRADIO_TEMP_DIR"] = folder
        done = threading.Event()

        def sweep_often() -> None:
            while not done.wait(KEPT_SECONDS / 4):
                sweep(Path(folder))

        threading.Thread(target=sweep_often, daemon=True).start()
        try:
            yield
        finally:
            done.set()


def sweep(folder: Path) -> None:
    for path in folder.glob("*"):
        with suppress(OSError):  # an upload in progress may be moved at any moment
            if time.time() - path.stat().st_mtime < KEPT_SECONDS:
                continue
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()

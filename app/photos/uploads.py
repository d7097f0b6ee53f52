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

from .pictures import scaled, thumbnail

MAX_BYTES = 100 * 10**6
LIMITS = f"Up to {MAX_BYTES // 10**6} MB and 120 megapixels."
KEPT_SECONDS = 20
PREVIEW = 480
_READING = threading.Semaphore(2)  # a photo at the limit takes half a gigabyte once decoded


@dataclass(frozen=True)
class Sight:
    """`image` is the model's 1×C×H×W input, and `corners` (x + yi) its place in a photo of `size` pixels.

    `faces` has a thumbnail of each face, largest first, or is None if none were sought. `face` is the one taken.
    """

    image: Tensor
    corners: list[complex]
    size: tuple[int, int]
    preview: Image.Image
    faces: list[str] | None
    face: int

    @property
    def found(self) -> bool | None:
        return None if self.faces is None else bool(self.faces)


@contextmanager
def reading(model: icp.Model, source: bytes | Image.Image) -> Iterator[icp.Photo]:
    """The whole photo, which few visitors may hold at once."""
    with _READING:
        yield icp.Photo(source, model)


def chosen_face(model: icp.Model, photo: icp.Photo, find_face: bool, face: int) -> int | None:
    """What `photo.view` takes: the face asked for, or else the largest, or None if none is sought or found."""
    if not (find_face and model.preprocessing.faces and photo.faces):
        return None
    return face if 0 <= face < len(photo.faces) else 0


def see(model: icp.Model, source: bytes | Image.Image, find_face: bool, face: int = 0) -> Sight:
    with reading(model, source) as photo:
        chosen, picture = chosen_face(model, photo, find_face, face), photo.picture
        image, frame = photo.view(chosen)
        searching = find_face and model.preprocessing.faces
        thumbnails = [thumbnail(each.cut(picture, 128)) for each in photo.faces] if searching else None
        preview = scaled(picture, PREVIEW / max(picture.size))
        return Sight(image, frame.corners, picture.size, preview, thumbnails, chosen or 0)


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

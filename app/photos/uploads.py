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
from .pictures import scaled

MAX_BYTES = 100 * 10**6
LIMITS = f"Up to {MAX_BYTES // 10**6} MB and 120 megapixels."
KEPT_SECONDS = 20
PREVIEW = 480
_READING = threading.Semaphore(2)  # a photo at the limit takes half a gigabyte once decoded


@dataclass(frozen=True)
class Sight:
    """`image` is the model's 1×C×H×W input, and `box` its place in `preview`, in shares of the width and height.

    `face` says whether one was found, and is None if none was looked for.
    """

    image: Tensor
    preview: Image.Image
    box: faces.Box
    face: bool | None


def see(model: icp.Model, source: bytes | Image.Image, find_face: bool) -> Sight:
    with _READING:
        photo = model.preprocessing.read(source)
        searching = find_face and model.preprocessing.faces
        frame = faces.find_frame(photo) if searching else None
        framed = faces.cut(photo, frame) if frame else photo
        left, top, right, _ = frame or (0, 0, *photo.size)
        unit = (right - left) / framed.width
        x0, y0, x1, y1 = (edge * unit for edge in model.preprocessing.box(*framed.size))
        box = (left + x0) / photo.width, (top + y0) / photo.height, (left + x1) / photo.width, (top + y1) / photo.height
        preview = scaled(photo, PREVIEW / max(photo.size))
        return Sight(model.prepare(framed), preview, box, frame is not None if searching else None)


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

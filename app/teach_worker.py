"""Training a visitor's own classes in another process, and handing them the models. The server keeps nothing.

The models travel as a zip that the page holds. It is signed, so that the server opens only zips that it made.
"""

import hmac
import io
import multiprocessing
import os
import secrets
import shutil
import signal
import tempfile
import threading
import zipfile
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from pathlib import Path
from typing import Any

import torch

import icp

from .registry import DRAWING

METHODS = ("icp", "baseline")
MOST_WAITING = 4
_SECRET = secrets.token_bytes()
_PLACES = threading.Semaphore(MOST_WAITING)
_STARTING = threading.Lock()

Classes = dict[str, list[bytes]]


def warm_up(trunk: str) -> None:
    """Have the process load its libraries while the visitor is still choosing pictures."""
    _submit(trunk, int)


def learn(classes: Classes, trunk: str) -> tuple[bytes, str]:
    """A zip with a model's folder for each method, and its signature."""
    if not _PLACES.acquire(blocking=False):
        raise icp.UserError("Several others are training right now. Try again in a few seconds.")
    try:
        archive = _submit(trunk, _train, classes, trunk).result()
    except BrokenProcessPool as error:
        raise icp.UserError("Training stopped, perhaps for lack of memory. Try again.") from error
    finally:
        _PLACES.release()
    return archive, _sign(archive)


def pack(models: Sequence[icp.Model]) -> bytes:
    with tempfile.TemporaryDirectory(prefix="icp-teach-") as folder, DRAWING:
        for method, model in zip(METHODS, models, strict=True):
            model.save(Path(folder, "models", method))
        return Path(shutil.make_archive(f"{folder}/models", "zip", f"{folder}/models")).read_bytes()


def unpack(archive: bytes, signature: str) -> list[icp.Model]:
    if not hmac.compare_digest(_sign(archive).encode(), signature.encode()):
        raise icp.UserError("The app has restarted since these classes were learned. Press Learn again.")
    with tempfile.TemporaryDirectory(prefix="icp-teach-") as folder, zipfile.ZipFile(io.BytesIO(archive)) as zipped:
        zipped.extractall(folder)
        return [icp.load(Path(folder, method)) for method in METHODS]


def _sign(archive: bytes) -> str:
    return hmac.new(_SECRET, archive, "sha256").hexdigest()


def _submit(trunk: str, work: Callable[..., Any], *arguments: object) -> Future[Any]:
    """A process that has died, whenever that was, is replaced."""
    with _STARTING:
        try:
            return _worker(trunk).submit(work, *arguments)
        except BrokenProcessPool:
            _worker.cache_clear()
            return _worker(trunk).submit(work, *arguments)


@cache
def _worker(trunk: str) -> ProcessPoolExecutor:
    """A process of its own has its own interpreter lock and random state, so it cannot hold up a slider."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _prepare, (trunk,))


def _prepare(trunk: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the app stops it
    # A ZeroGPU Space lends its GPU only to functions that ask, so this process must neither see nor be shown one.
    if os.environ.pop("SPACES_ZERO_GPU", None):
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    threading.Thread(target=_end_with_the_app, daemon=True).start()
    torch.set_num_threads(1)
    if hasattr(os, "nice"):
        os.nice(5)
    shades = torch.linspace(0, 1, 4).view(2, 2, 1, 1, 1).expand(-1, -1, 3, 8, 8)
    icp.teach({"dark": shades[0], "light": shades[1]}, METHODS[0], trunk)


def _end_with_the_app() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(0)


def _train(classes: Classes, trunk: str) -> bytes:
    return pack(icp.teach(classes, METHODS, trunk))
